package faults

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/report"
)

// killed is the exit code of a process that a signal ended.
const killed = -1

// process is one run of the command.
type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	ended chan struct{}
	// stdout and stderr may be read once the process has ended.
	stdout, stderr strings.Builder
}

// start runs the command in dir. It is killed if it outlasts patience or the test.
func start(t *testing.T, dir string, env []string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, *binary, args...), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = dir, &p.stdout, &p.stderr
	// What a killed run leaves in its temporary folder goes with the test's.
	p.cmd.Env = append(append(os.Environ(), "TMPDIR="+dir), env...)
	t.Cleanup(cancel)
	must(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // The exit code says how it went.
		close(p.ended)
	}()
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// signal does nothing to a process that has ended.
func (p *process) signal(sig os.Signal) { _ = p.cmd.Process.Signal(sig) }

func (p *process) wait() (code int) {
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}

// exits waits for the process, which must end with code and mention each text.
func (p *process) exits(code int, mentions ...string) *process {
	p.t.Helper()
	if got := p.wait(); got != code {
		p.t.Fatalf("%q exits with %d, want %d:\n%s", p.cmd.Args[1:], got, code, p.output())
	}
	for _, mention := range mentions {
		if !strings.Contains(p.output(), mention) {
			p.t.Fatalf("%q does not mention %q:\n%s", p.cmd.Args[1:], mention, p.output())
		}
	}
	return p
}

func (p *process) output() string { return p.stdout.String() + p.stderr.String() }

// report returns what a run with --json printed.
func (p *process) report() (r report.Report) {
	p.t.Helper()
	p.wait()
	must(p.t, json.Unmarshal([]byte(p.stdout.String()), &r))
	return r
}
