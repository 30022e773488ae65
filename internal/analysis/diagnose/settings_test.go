//go:build integration

package diagnose_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	"kafkatap/internal/analysis/diagnose"
	"kafkatap/internal/analysis/identity"
	"kafkatap/internal/testkit/lab"
)

func checkSettings(t *testing.T, of identity.Library, exists func(name string) bool) {
	t.Helper()
	for _, names := range diagnose.SettingNames(of) {
		for name := range strings.SplitSeq(names, " and ") {
			if !exists(name) {
				t.Errorf("there is no setting %q", name)
			}
		}
	}
	if exists("no.such.setting") {
		t.Error("the check cannot fail")
	}
}

func TestAdviceNamesSettingsThatJavaAndTheBrokerHave(t *testing.T) {
	program, _ := filepath.Abs("testdata/Settings.java")
	listed, err := lab.New(t, lab.Options{Brokers: 1}).RunTool(t.Context(), program)
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(listed, "\n")
	checkSettings(t, identity.Java, func(name string) bool { return slices.Contains(lines, "client "+name) })

	// A client's settings come from the table, so any other name must be the broker's.
	before4 := []string{"zookeeper.session.timeout.ms", "message.format.version", "zookeeper.connect"}
	// Only the Scala consumer, which Kafka 2.0 removed, keeps its group in ZooKeeper.
	scalaConsumer := []string{"consumer.id", "dual.commit.enabled", "offsets.storage", "rebalance.backoff.ms", "rebalance.max.retries"}
	for name, file := range settingsInSentences(t) {
		ofZooKeeperClient := strings.HasPrefix(file, "zookeeper_") && (slices.Contains(scalaConsumer, name) || slices.Contains(lines, "client "+name))
		if !slices.Contains(lines, "server "+name) && !slices.Contains(before4, name) && !ofZooKeeperClient {
			t.Errorf("%s names %s, which no broker, topic or group has", file, name)
		}
	}
}

// settingsInSentences finds the dotted names in the detectors' strings.
func settingsInSentences(t *testing.T) map[string]string {
	dotted := regexp.MustCompile(` ([a-z]+(?:\.[a-z]+)+)(?:[ ,:)=]|\. )`)
	found := map[string]string{}
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") || path == "settings.go" {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				for _, match := range dotted.FindAllStringSubmatch(strings.NewReplacer(`"`, "  ", "(", " ").Replace(literal.Value), -1) {
					found[match[1]] = path
				}
			}
		}
	}
	if len(found) == 0 {
		t.Error("no setting was found")
	}
	return found
}

func TestAdviceNamesSettingsThatLibrdkafkaHas(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "kcat", "-X", "list").Output()
	if err != nil {
		t.Fatal(err)
	}
	checkSettings(t, identity.Librdkafka, func(name string) bool { return strings.Contains(string(listed), "\n"+name+" ") })
}

func TestAdviceNamesSettingsThatTheGoLibrariesHave(t *testing.T) {
	checkSettings(t, identity.Sarama, func(name string) bool {
		part := reflect.TypeFor[sarama.Config]()
		for step := range strings.SplitSeq(name, ".") {
			field, exists := part.FieldByName(step)
			if !exists {
				return false
			}
			part = field.Type
		}
		return true
	})
	manual, err := exec.CommandContext(t.Context(), "go", "doc", "-all", "github.com/twmb/franz-go/pkg/kgo").Output()
	if err != nil {
		t.Fatal(err)
	}
	checkSettings(t, identity.FranzGo, func(name string) bool { return strings.Contains(string(manual), "\nfunc "+name+"(") })
}
