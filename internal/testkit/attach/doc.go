// Package attach tests 'live --pid' and 'run' on real applications that it starts
// itself, against real Kafka. It needs root and the build tag integration.
//
// With -full it also tries every runtime with both versions of TLS, attaches a
// hundred times, and can measure the cost. That needs Python 3, Node, and the
// homes of more JDKs:
//
//	go test -tags integration -timeout 1h ./internal/testkit/attach -full -jdks /opt/jdk8,/opt/jdk25 -v
//	go test -tags integration -timeout 1h ./internal/testkit/attach -full -run '^$' -bench Cost -benchtime 9x
//
// The applications in testdata take BOOTSTRAP, CA, TOPIC and CLIENT_ID from the
// environment, and answer each line of input with "done":
//
//	send N   writes the next N numbers to the topic, and waits until they are stored
//	visit    asks for metadata on a new connection, and closes that at once
package attach
