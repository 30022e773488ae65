// Package fault makes a cluster misbehave on purpose, for the clients of a proxy.
//
// An [Injector] is one of the proxy's hooks. Faults are added and removed while
// the proxy runs:
//
//	faults := fault.New()
//	config := proxy.Config{Bootstrap: brokers, Hooks: []proxy.Hook{faults.Hook}}
//	// ... start the proxy ...
//	remove, err := faults.Add("delay=2s,api=Produce,topic=orders")
//	defer remove()
//
// A fault is written as one of these:
//
//	error=NAME           answer with this error; the broker does not do the work
//	delay=TIME           hold the response back
//	throttle=TIME        answer as a broker does when a quota is exceeded
//	drop-response        let the broker do the work, and hang up instead of answering
//	disconnect           hang up before the broker gets the request
//	max-version=RELEASE  advertise the versions of an older Kafka
//
// It is followed by any of these, joined by commas:
//
//	api=  topic=  partition=  client-id=  broker=   which requests
//	rate=  count=  after=  for=  seed=              how many of them, and when
//
// docs/faults.md describes each.
package fault
