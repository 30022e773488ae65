package lab

import (
	"context"
	_ "embed" // the script travels in the test binary, wherever that runs
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed kafka-lab
var script []byte

// control runs a kafka-lab command where the brokers live.
func (c *Cluster) control(args ...string) error {
	argv := append([]string{"bash", c.Path("kafka-lab")}, args...)
	_, err := output("kafka-lab "+args[0], c.command(context.Background(), c.BrokerNamespace, argv))
	return err
}

func (c *Cluster) command(ctx context.Context, namespace string, argv []string) *exec.Cmd {
	if namespace != "" {
		argv = append([]string{"ip", "netns", "exec", namespace}, argv...)
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(),
		"NET="+c.prefix,
		"KAFKA_VERSION="+c.opts.Version,
		"BROKERS="+strconv.Itoa(c.opts.Brokers),
		"PROPERTIES="+strings.Join(c.opts.Properties, "\n"),
		"SECURE="+valueOrOff(c.opts.Secure, "on"),
		"REQUEST_LOG="+valueOrOff(c.opts.RequestLog, "debug"),
	)
	return cmd
}

func valueOrOff(on bool, value string) string {
	if on {
		return value
	}
	return "off"
}

func output(what string, cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", what, err, out, stderr.String())
	}
	return string(out), err
}

// janitorScript cleans up once its stdin closes, which also happens when the
// test panics, times out or is interrupted.
const janitorScript = `
trap '' INT TERM HUP
read -r _
bash "$1/kafka-lab" down "$1" || exit
[ ! -e "/run/netns/$2-brokers" ] || bash "$1/kafka-lab" unlink "$2"
rm -rf "$1"`

func (c *Cluster) startJanitor() (err error) {
	cmd := exec.Command("bash", "-c", janitorScript, "janitor", c.dir, filepath.Base(c.dir))
	if c.leash, err = cmd.StdinPipe(); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.janitor = cmd
	return nil
}
