package jvm

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"kafkatap/internal/source/keys/process"
)

// ErrStarting says that a JVM cannot be attached to yet.
var ErrStarting = errors.New("its JVM has not finished starting")

var (
	errAttachDisabled = errors.New("its JVM runs with -XX:+DisableAttachMechanism")
	errAgentsDisabled = errors.New("its JVM runs with -XX:-EnableDynamicAgentLoading")
)

// JVM is a process that has loaded a Java virtual machine.
type JVM struct {
	process *process.Process
	library process.Code
}

// Find returns nil for a process without a JVM.
func Find(p *process.Process, loaded []process.Code) *JVM {
	i := slices.IndexFunc(loaded, func(code process.Code) bool { return path.Base(code.Path) == "libjvm.so" })
	if i < 0 {
		return nil
	}
	return &JVM{process: p, library: loaded[i]}
}

// Obstacle says what stands in the way of attaching, as far as that shows
// without reading the JVM's memory.
func (j *JVM) Obstacle() error {
	arguments, _ := j.process.CmdLine()
	switch {
	case slices.Contains(arguments, "-XX:+DisableAttachMechanism"):
		return errAttachDisabled
	case slices.Contains(arguments, "-XX:-EnableDynamicAgentLoading"):
		return errAgentsDisabled
	}
	home := path.Dir(path.Dir(j.library.Path))
	_, homeErr := os.Stat(j.process.Path("root" + home))
	_, err := os.Stat(j.process.Path("root" + home + "/libinstrument.so"))
	if homeErr == nil && errors.Is(err, fs.ErrNotExist) {
		return errors.New("its Java runtime lacks the module java.instrument")
	}
	user, err := j.process.User()
	if err != nil {
		return err
	}
	return user.CanAct()
}

// Check reports whether attaching is safe. It changes nothing.
func (j *JVM) Check() error {
	if err := j.Obstacle(); err != nil {
		return err
	}
	// HotSpot starts this thread after it is ready for signals.
	if !j.hasThread("Service Thread") {
		return ErrStarting
	}
	// Flags also come from files, the environment and programs that embed a JVM.
	flags, err := j.readFlags("DisableAttachMechanism", "EnableDynamicAgentLoading", "AsyncDeflationInterval", "UseNotificationThread")
	if err != nil {
		return err
	}
	disabled, known := flags["DisableAttachMechanism"]
	agents, canForbidAgents := flags["EnableDynamicAgentLoading"]
	switch {
	case !known:
		return errNotHotSpot
	case disabled:
		return errAttachDisabled
	case canForbidAgents && !agents:
		return errAgentsDisabled
	case startsNotificationThread(flags) && !j.hasThread("Notification Th"):
		return ErrStarting
	}
	return nil
}

// startsNotificationThread is true from Java 15 on. There an agent fails to load
// until the modules are set up, and that thread is the first to come afterwards.
func startsNotificationThread(flags map[string]bool) bool {
	_, isRecent := flags["AsyncDeflationInterval"]
	wanted, isOptional := flags["UseNotificationThread"]
	return isRecent && (wanted || !isOptional)
}

// hasThread takes up to 15 bytes of a name, which is all that Linux keeps.
func (j *JVM) hasThread(prefix string) bool {
	tasks, _ := os.ReadDir(j.process.Path("task"))
	return slices.ContainsFunc(tasks, func(task fs.DirEntry) bool {
		name, _ := os.ReadFile(j.process.Path("task/" + task.Name() + "/comm"))
		return strings.HasPrefix(string(name), prefix)
	})
}

// checkSignal must pass before SIGQUIT is sent, which ends a process that does not catch it.
func (j *JVM) checkSignal() error {
	flags, err := j.readFlags("ReduceSignalUsage")
	if err != nil {
		return err
	}
	if flags["ReduceSignalUsage"] || !j.process.Catches(syscall.SIGQUIT) {
		return errors.New("its JVM has no attach socket in /tmp, and does not handle SIGQUIT, which asks for one")
	}
	return nil
}
