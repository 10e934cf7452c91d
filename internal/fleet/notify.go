package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/run"
)

const notifyTimeout = 30 * time.Second

// Notify runs the user's command, if there is one, for a job that has ended or parked. The job's
// JSON is its input. What a task or a model wrote reaches it there and in variables, never as code.
func Notify(ctx context.Context, command string, s run.Summary, whole any) error {
	if command == "" {
		return nil
	}
	input, err := json.Marshal(whole)
	if err != nil {
		return err
	}
	message := fmt.Sprintf("%s is %s: %s", s.ID, s.Status, text.Line(s.Task, 100))
	if s.Gate != nil {
		message = fmt.Sprintf("%s waits for an answer (%s): %s", s.ID, s.Gate.Kind, text.Line(s.Task, 100))
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Env = append(os.Environ(), "BELAY_RUN="+s.ID, "BELAY_STATUS="+string(s.Status), "BELAY_MESSAGE="+message)
	cmd.Stdin, cmd.WaitDelay, cmd.SysProcAttr = bytes.NewReader(input), time.Second, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the notify command failed (%w): %s", err, text.Line(string(out), 200))
	}
	return nil
}
