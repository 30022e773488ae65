// Package uprobe takes TLS keys from OpenSSL and from Go's crypto/tls. It needs
// Linux on x86-64.
//
// Probes at the entries of a few functions learn where a connection's state is.
// That state is then copied, and whatever looks like a key is offered: the right
// one proves itself on a captured record. Nothing is written to the process but
// the kernel's breakpoints, which go when kafkatap's descriptors close.
//
//	probe    fires                        costs
//	start    as a handshake begins        once a connection
//	end      as a connection is closed    once a connection; it copies the state
//	use      at each read and write       much more, so it is on only while keys are missing
package uprobe
