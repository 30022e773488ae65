// Package process reads what Linux's /proc says of a process.
package process
