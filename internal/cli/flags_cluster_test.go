package cli

import (
	"slices"
	"testing"

	"github.com/spf13/pflag"
)

func TestProxyTakesBootstrapServersAsKafkaWritesThem(t *testing.T) {
	var f proxyFlags
	flags := pflag.NewFlagSet("proxy", pflag.ContinueOnError)
	f.add(flags)
	f.save.add(flags)
	if err := flags.Parse([]string{"-b", "PLAINTEXT://a:9092, SASL_SSL://[::1]:9093"}); err != nil {
		t.Fatal(err)
	}
	if err := f.parse(); err != nil || !slices.Equal(f.config.Bootstrap, []string{"a:9092", "[::1]:9093"}) {
		t.Errorf("%q, %v", f.config.Bootstrap, err)
	}
}
