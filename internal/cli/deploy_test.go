package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/yaml"

	"kafkatap/internal/output/metrics"
)

func repositoryFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManifestsUseRealFlags(t *testing.T) {
	type container struct {
		Image string
		Args  []string
		Env   []struct{ Name string }
	}
	paths, _ := filepath.Glob("../../deploy/*.yaml")
	var used []string
	for _, path := range paths {
		var manifest struct {
			Spec struct {
				Template struct {
					Spec struct{ InitContainers, Containers []container }
				}
			}
		}
		if err := yaml.Unmarshal([]byte(repositoryFile(t, "deploy/"+filepath.Base(path))), &manifest); err != nil {
			t.Fatal(path, err)
		}
		pod := manifest.Spec.Template.Spec
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			if !strings.HasPrefix(c.Image, "kafkatap:") {
				continue
			}
			root, _ := newRootCommand()
			cmd, args, err := root.Find(c.Args)
			if err == nil {
				err = cmd.ParseFlags(args)
			}
			used = append(used, cmd.Name())
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
			for _, variable := range c.Env {
				if name, ours := strings.CutPrefix(variable.Name, "KAFKATAP_"); ours && cmd.Flag(strings.ToLower(strings.ReplaceAll(name, "_", "-"))) == nil {
					t.Errorf("%s: %s sets no flag", path, variable.Name)
				}
			}
		}
	}
	slices.Sort(used)
	if !slices.Equal(used, []string{"live", "proxy", "proxy", "redirect"}) {
		t.Errorf("the manifests run %q", used)
	}
}

func TestRulesDashboardAndDocsUseRealMetrics(t *testing.T) {
	m := metrics.New(1)
	m.CountDrops("exchanges", func() int64 { return 0 })
	descriptions := make(chan *prometheus.Desc, 1000)
	m.Registry.Describe(descriptions)
	close(descriptions)
	metric, exists := regexp.MustCompile(`kafkatap_\w+`), map[string]bool{"kafkatap_request_duration_seconds_bucket": true}
	docs := repositoryFile(t, "docs/metrics.md")
	for description := range descriptions {
		name := metric.FindString(description.String())
		exists[name] = true
		if name != "" && !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("docs/metrics.md lacks %s", name)
		}
	}
	for _, path := range []string{"deploy/alerts.yaml", "deploy/dashboard.json", "docs/metrics.md"} {
		for _, name := range metric.FindAllString(repositoryFile(t, path), -1) {
			if !exists[name] {
				t.Errorf("%s uses %s", path, name)
			}
		}
	}
}
