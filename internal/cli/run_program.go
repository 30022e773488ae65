package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"

	"github.com/spf13/cobra"

	"kafkatap/internal/source/keys"
)

// The exit codes that a shell gives.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitBySignal  = 128
)

type runFlags struct {
	liveFlags
	eventsPath string
}

func init() { commands = append(commands, newRunCommand) }

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Start a program, and print its events, with TLS decrypted (Linux)",
		Long: `Start a program, and print the events of its connections and its children's,
with TLS decrypted. The program keeps standard input and output, so events go to
standard error or to --events. Signals are passed on, and the exit code is the
program's. This needs Linux and, as a rule, root: see docs/tls.md.`,
		Example: `  sudo kafkatap run -- java -jar app.jar
  sudo kafkatap run -v -o json --events events.json -- python3 consumer.py`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return usageErrorf("name a program, as in: kafkatap run -- java -jar app.jar")
			}
			return nil
		},
		RunE: f.run,
	}
	f.add(cmd)
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&f.eventsPath, "events", "", "write the events to this `file`, rather than to standard error")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	if _, err := exec.LookPath(args[0]); err != nil {
		return cannotRun(args[0], err)
	}
	program := exec.Command(args[0], args[1:]...)
	program.Stdin = cmd.InOrStdin()
	program.Stdout = cmd.OutOrStdout()
	program.Stderr = cmd.ErrOrStderr()
	watcher, closeAll, err := newWatcher(cmd, f.saveKeys)
	if err != nil {
		return err
	}
	defer closeAll()
	cmd.SetOut(cmd.ErrOrStderr())
	if f.eventsPath != "" {
		events, err := os.OpenFile(f.eventsPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return fmt.Errorf("cannot write events: %w", err)
		}
		defer events.Close()
		cmd.SetOut(events)
	}
	return f.follow(cmd, watcher, program)
}

// follow captures for as long as the program runs. Whatever happens to the
// capture or the output, the program runs to its end.
func (f *runFlags) follow(cmd *cobra.Command, watcher *keys.Watcher, program *exec.Cmd) error {
	passSignals, stopSignals := keys.PassSignals(program)
	defer stopSignals()
	ctx, stopCapture := context.WithCancel(context.WithoutCancel(cmd.Context()))
	defer stopCapture()
	cmd.SetContext(ctx)
	var startErr error
	exitCode := make(chan int, 1)
	captureErr := f.capture(cmd, neverStops, watcher, func() {
		var ended <-chan syscall.WaitStatus
		ended, startErr = watcher.Start(program)
		if startErr != nil {
			stopCapture()
			return
		}
		passSignals()
		go func() {
			status := <-ended
			watcher.Close()
			stopCapture()
			exitCode <- exitCodeOf(status)
		}()
	})
	switch {
	case startErr != nil:
		return cannotRun(program.Args[0], startErr)
	case program.Process == nil:
		return captureErr
	case captureErr != nil:
		say(cmd.ErrOrStderr(), captureErr.Error())
		watcher.Close()
	}
	return programExit(<-exitCode)
}

func cannotRun(name string, err error) error {
	code := exitCannotRun
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		code = exitNotFound
	}
	if errors.Is(err, syscall.EPERM) {
		err = fmt.Errorf("%w: to hold it at its start, kafkatap must be allowed to use ptrace", err)
	}
	return exitError{code, fmt.Errorf("cannot run %s: %w", name, err)}
}

func exitCodeOf(status syscall.WaitStatus) int {
	if status.Signaled() {
		return exitBySignal + int(status.Signal())
	}
	return status.ExitStatus()
}

// programExit is the exit code of a program that has spoken for itself.
type programExit int

func (e programExit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }
