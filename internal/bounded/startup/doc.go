// Package startup gives back memory that only the start of the program needed.
package startup
