//go:build !linux

package startup

// ReleasePages does nothing: only Linux says which pages are safe to unmap.
func ReleasePages() {}

func releaseZeros(_, _ uintptr) {}
