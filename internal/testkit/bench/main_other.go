//go:build !linux

// Command bench needs Linux, where it reads each process's cost from /proc.
package main

import "log"

func main() { log.Fatal("the benchmark needs Linux") }
