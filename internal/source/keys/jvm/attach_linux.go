package jvm

import (
	"context"
	"crypto/rand"
	_ "embed" // the agent travels in the binary
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"kafkatap/internal/source/keys/process"
)

//go:embed agent.jar
var agentJar []byte

// answerWait allows for a long pause of the garbage collector.
const answerWait = 30 * time.Second

// visit is one use of HotSpot's attach protocol. All of it is done as the JVM's
// own user: Java 8 demands that, and its /tmp cannot be trusted with more.
type visit struct {
	*JVM
	// tmp is the JVM's /tmp, and tmpDir the same as a file.
	tmp    *os.Root
	tmpDir *os.File
	// id is the process's id in its own namespace.
	id string
	// dir is the folder in tmp that holds the jar and the pipe for a moment.
	dir string
}

// Attach loads the agent. Check must have passed. The agent leaves when the
// Session is closed, or kafkatap ends in any way.
func (j *JVM) Attach(ctx context.Context) (*Session, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	user, err := j.process.User()
	if err != nil {
		return nil, err
	}
	v, err := j.newVisit()
	if err != nil {
		return nil, err
	}
	defer v.tmp.Close()
	defer v.tmpDir.Close()
	signalErr := j.checkSignal()
	var session *Session
	err = user.Act(func() (err error) {
		session, err = v.run(ctx, signalErr)
		return err
	})
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return nil, errors.New("attaching was interrupted")
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, fmt.Errorf("its JVM did not answer within %v", answerWait)
	}
	return session, err
}

func (j *JVM) newVisit() (*visit, error) {
	status, err := j.process.NewStatus()
	if err != nil {
		return nil, err
	}
	v := &visit{JVM: j, id: strconv.Itoa(j.process.PID), dir: "kafkatap-" + rand.Text()}
	if ids := status.NSpids; len(ids) > 0 {
		v.id = strconv.FormatUint(ids[len(ids)-1], 10)
	}
	root, err := os.OpenRoot(j.process.Path("root"))
	if err != nil {
		return nil, process.Explain(err)
	}
	defer root.Close()
	v.tmp, err = root.OpenRoot("tmp")
	if err != nil {
		return nil, noRoom(err)
	}
	v.tmpDir, err = v.tmp.Open(".")
	if err != nil {
		v.tmp.Close()
		return nil, noRoom(err)
	}
	return v, nil
}

func noRoom(err error) error {
	return fmt.Errorf("its JVM needs a /tmp that it can write to (%w)", err)
}

// run takes the reason, if any, why the JVM must not be signalled.
func (v *visit) run(ctx context.Context, signalErr error) (*Session, error) {
	defer func() { _ = v.tmp.RemoveAll(v.dir) }()
	pipe, err := v.placeFiles()
	if err != nil {
		return nil, noRoom(err)
	}
	session := newSession(pipe)
	socket, err := v.dial()
	if err != nil && signalErr != nil {
		err = signalErr
	} else if err != nil {
		socket, err = v.askForSocket(ctx)
	}
	if err == nil {
		err = v.load(ctx, socket)
	}
	if err == nil {
		err = session.awaitReady(ctx)
	}
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// placeFiles returns the pipe that the agent will write to. Keys do not go over
// TCP, where a capture would see them.
func (v *visit) placeFiles() (*os.File, error) {
	if err := v.tmp.Mkdir(v.dir, 0o700); err != nil {
		return nil, err
	}
	if err := v.tmp.WriteFile(v.dir+"/agent.jar", agentJar, 0o600); err != nil {
		return nil, err
	}
	if err := unix.Mkfifoat(int(v.tmpDir.Fd()), v.dir+"/pipe", 0o600); err != nil {
		return nil, err
	}
	// With both ends, opening does not wait for the agent.
	return v.tmp.OpenFile(v.dir+"/pipe", os.O_RDWR, 0)
}

// dial connects to the JVM's attach socket, and to nobody else's.
func (v *visit) dial() (*net.UnixConn, error) {
	name := fmt.Sprintf("/proc/self/fd/%d/.java_pid%s", v.tmpDir.Fd(), v.id)
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: name})
	if err != nil {
		return nil, err
	}
	if peerOf(socket) != v.process.PID {
		socket.Close()
		return nil, errors.New("the attach socket is another process's")
	}
	return socket, nil
}

func peerOf(socket *net.UnixConn) (pid int) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0
	}
	_ = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		if err == nil {
			pid = int(peer.Pid)
		}
	})
	return pid
}

// askForSocket sends SIGQUIT. While the file .attach_pid is there, HotSpot
// answers it by opening the socket rather than by printing its threads.
func (v *visit) askForSocket(ctx context.Context) (*net.UnixConn, error) {
	trigger := ".attach_pid" + v.id
	file, err := v.tmp.OpenFile(trigger, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		file.Close()
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, noRoom(err)
	}
	defer func() { _ = v.tmp.Remove(trigger) }()
	if err := v.process.Signal(syscall.SIGQUIT); err != nil {
		return nil, fmt.Errorf("cannot signal its JVM: %w", err)
	}
	// Even after an interrupt, the file must stay until the JVM has seen it.
	for deadline, _ := ctx.Deadline(); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		socket, err := v.dial()
		if err == nil {
			return socket, nil
		}
		if !v.process.Alive() {
			return nil, os.ErrProcessDone
		}
	}
	return nil, context.DeadlineExceeded
}

func (v *visit) load(ctx context.Context, socket *net.UnixConn) error {
	defer socket.Close()
	deadline, _ := ctx.Deadline()
	if err := socket.SetDeadline(deadline); err != nil {
		return err
	}
	dir := "/tmp/" + v.dir
	const version, isAbsolutePath = "1", "false"
	request := []string{version, "load", "instrument", isAbsolutePath, dir + "/agent.jar=" + dir + "/pipe", ""}
	if _, err := io.WriteString(socket, strings.Join(request, "\x00")); err != nil {
		return err
	}
	reply, err := io.ReadAll(io.LimitReader(socket, 4096))
	if err != nil {
		return err
	}
	// The first line is 0 even for some refusals.
	words := strings.Join(strings.Fields(string(reply)), " ")
	if words != "0 0" && words != "0 return code: 0" {
		return fmt.Errorf("its JVM refused the agent with %q", words)
	}
	return nil
}
