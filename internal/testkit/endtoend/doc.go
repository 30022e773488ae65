// Package endtoend drives the kafkatap binary as a user would, against real
// Kafka and real clients. It holds only tests, behind the build tag integration.
// They need root, for network namespaces, and kcat, tcpdump and nft besides
// what package lab needs. The benchmarks need none of these.
package endtoend
