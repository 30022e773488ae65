package decode

const (
	speaksKafka   = "kafka"
	speaksTLS     = "tls"
	speaksHTTP    = "http"
	speaksSASL    = "sasl"
	speaksUnknown = "unknown"

	speaksZooKeeper = "zookeeper"
	speaksQuorum    = "zookeeper_quorum"
	speaksElection  = "zookeeper_election"
)

var httpStarts = []string{"GET ", "HEAD", "POST", "PUT ", "DELE", "OPTI", "PATC", "CONN", "PRI ", "HTTP"}

// sniff names the protocols that people send to Kafka ports by mistake.
func sniff(first []byte) string {
	const tlsAlert, tlsHandshake = 21, 22
	switch {
	case len(first) < 4:
	case (first[0] == tlsAlert || first[0] == tlsHandshake) && first[1] == 3:
		return speaksTLS
	case first[0] == 0 && len(first) > 4 && first[4] == gssapiTag:
		// Clients of Kafka 0.9 open with a Kerberos token and no handshake.
		return speaksSASL
	case first[0] >= 'A':
		for _, start := range httpStarts {
			if string(first[:4]) == start {
				return speaksHTTP
			}
		}
	}
	return speaksUnknown
}
