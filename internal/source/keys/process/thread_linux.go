package process

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// onOwnThread runs work on a thread that is not used again, so work may change it.
func onOwnThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- work()
	}()
	return <-result
}

// InNetwork runs work in a network namespace. Goroutines that it starts are outside.
func InNetwork(namespace *os.File, work func() error) error {
	return onOwnThread(func() error {
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("cannot enter the process's network namespace: %w", err)
		}
		return work()
	})
}

// User is the effective user and group of a process.
type User struct{ UID, GID int }

// User returns whom the process runs as.
func (p *Process) User() (User, error) {
	status, err := p.NewStatus()
	return User{UID: int(status.UIDs[1]), GID: int(status.GIDs[1])}, err
}

func self() User { return User{UID: os.Geteuid(), GID: os.Getegid()} }

// CanAct says what kafkatap lacks to act as the user.
func (u User) CanAct() error {
	if u == self() || HasCapability(unix.CAP_SETUID) && HasCapability(unix.CAP_SETGID) {
		return nil
	}
	return errors.New("acting as its user needs the capabilities CAP_SETUID and CAP_SETGID, which root has")
}

// Act runs work as the user, and so without kafkatap's own privileges.
func (u User) Act(work func() error) error {
	original := self()
	if u == original {
		return work()
	}
	return onOwnThread(func() error {
		// If this is the main thread it stays, and stands for the whole process.
		defer func() {
			_ = setEffective(unix.SYS_SETRESUID, original.UID)
			_ = setEffective(unix.SYS_SETRESGID, original.GID)
		}()
		if err := setEffective(unix.SYS_SETRESGID, u.GID); err != nil {
			return err
		}
		if err := setEffective(unix.SYS_SETRESUID, u.UID); err != nil {
			return err
		}
		return work()
	})
}

// setEffective changes this thread only. Go's own calls change every thread.
func setEffective(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	_, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged)
	if errno != 0 {
		return fmt.Errorf("cannot act as its user: %w", errno)
	}
	return nil
}
