package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/idemgraph/idemgraph/internal/report"
)

// trial is one scenario's new space and state folder. After a failure its
// methods do nothing, and err says why.
type trial struct {
	*bench
	ctx          context.Context
	space, state string
	target       string
	err          error
}

func (b *bench) runScenario(ctx context.Context, s scenario) error {
	state, err := os.MkdirTemp(b.dir, "state-")
	if err != nil {
		return err
	}
	t := &trial{bench: b, ctx: ctx, space: b.cluster.SpaceName(), state: state}
	t.target = b.cluster.URL(t.space)
	s.run(t)
	_, err = b.cluster.Query("", "DROP SPACE IF EXISTS "+t.space)
	// Let the server finish with the old space before the next is timed.
	time.Sleep(2 * time.Second)
	return errors.Join(t.err, err, os.RemoveAll(state))
}

// job writes a job file beside an input, and creates its schema by loading a tiny
// input of the same kind, which is then cleared away.
func (t *trial) job(in input, text string) string {
	path, tiny := t.file(in.dir(t), "job.yaml", text), t.file(in.tiny(t), "job.yaml", text)
	t.idemgraph("", "apply", tiny)
	if t.target == t.cluster.URL(t.space) {
		t.query("CLEAR SPACE " + t.space)
	} else if t.err == nil {
		t.err = os.Remove(t.target)
	}
	return path
}

func (t *trial) file(dir, name, text string) string {
	path := filepath.Join(dir, name)
	if t.err == nil {
		t.err = os.WriteFile(path, []byte(text), 0o600)
	}
	return path
}

func (t *trial) query(statement string) {
	if t.err == nil {
		_, t.err = t.cluster.Query(t.space, statement)
	}
}

// idemgraph runs a command of ours, and records it unless name is empty.
func (t *trial) idemgraph(name string, args ...string) {
	t.time(name, filepath.Join(t.dir, "idemgraph"), append(args, "--target", t.target, "--state", t.state, "--json")...)
}

// check verifies the graph, by the quickest way that the target has.
func (t *trial) check(job string) {
	if t.verify && t.target == t.cluster.URL(t.space) {
		t.idemgraph("verify --via storage", "verify", job, "--via", "storage")
	} else if t.verify {
		t.idemgraph("verify, SQLite", "verify", job)
	}
}

// time runs a program, which must succeed.
func (t *trial) time(name, program string, args ...string) {
	if t.err != nil {
		return
	}
	var stdout lastLine
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	serverBefore, start := t.serverCPU(), time.Now()
	err := cmd.Start()
	if err != nil {
		t.err = err
		return
	}
	peak := watchMemory(cmd.Process.Pid)
	err = cmd.Wait()
	s := sample{wall: time.Since(start), peakBytes: peak(), serverCPU: t.serverCPU() - serverBefore}
	if err != nil {
		t.err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(program), args[0], err, stderr.Bytes(), stdout.line)
		return
	}
	if name == "" {
		return
	}
	var ours report.Report
	if json.Unmarshal(stdout.line, &ours) == nil {
		s.changes = ours.Changes()
	}
	s.clientCPU = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	t.results.add(name, s)
	log.Printf("%s: %.2f s (CPU %.1f s, server %.1f s), %d MiB", name, s.wall.Seconds(), s.clientCPU.Seconds(), s.serverCPU.Seconds(), s.peakBytes>>20)
}

// lastLine keeps the last line written to it.
type lastLine struct{ line []byte }

func (l *lastLine) Write(p []byte) (int, error) {
	l.line = append(l.line, p...)
	end := bytes.LastIndexByte(bytes.TrimSuffix(l.line, []byte("\n")), '\n')
	l.line = append(l.line[:0], l.line[end+1:]...)
	return len(p), nil
}
