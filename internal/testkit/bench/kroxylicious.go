//go:build linux

package main

import (
	"embed"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

//go:embed kroxylicious
var kroxyliciousFiles embed.FS

// It has no filters, so it only forwards and rewrites addresses.
const kroxyliciousConfig = `virtualClusters:
  - name: bench
    targetCluster: {bootstrapServers: "%s"}
    gateways:
      - name: bench
        portIdentifiesNode:
          bootstrapAddress: "%s"
          nodeStartPort: %s
          nodeIdRanges: [{name: brokers, start: 0, end: 0}]
`

// kroxylicious fetches the jars with Maven, and compiles the launcher.
func (b *bench) kroxylicious() (*contender, error) {
	if err := os.CopyFS(b.dir, kroxyliciousFiles); err != nil {
		return nil, err
	}
	source := filepath.Join(b.dir, "kroxylicious")
	jars := filepath.Join(source, "jars")
	classpath := source + ":" + jars + "/*"
	if err := command("mvn", "-q", "-B", "-f", source, "dependency:copy-dependencies", "-DoutputDirectory="+jars); err != nil {
		return nil, err
	}
	if err := command("javac", "-proc:none", "-cp", classpath, filepath.Join(source, "Launcher.java")); err != nil {
		return nil, err
	}
	words := func(listen, target string) ([]string, error) {
		spare, err := freeAddr()
		if err != nil {
			return nil, err
		}
		_, nodePort, err := net.SplitHostPort(spare)
		return []string{"java", "-cp", classpath, "Launcher", fmt.Sprintf(kroxyliciousConfig, target, listen, nodePort)}, err
	}
	return &contender{name: "Kroxylicious", words: words, warmUp: 20 * time.Second}, nil
}
