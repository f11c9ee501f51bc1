package nebulatest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
)

// Daemon is one server process. Its methods must not be called concurrently.
type Daemon struct {
	// Kind is "metad", "storaged" or "graphd".
	Kind string
	// Addr is the host and port that it serves.
	Addr string
	// Dir holds its logs.
	Dir string
	// DataPath is the data_path of a storaged or metad.
	DataPath string

	args    []string
	process *os.Process
	exited  context.Context
}

func newDaemon(kind, root string, port int, flags []string) *Daemon {
	d := &Daemon{Kind: kind, Addr: loopback(port), Dir: filepath.Join(root, fmt.Sprintf("%s-%d", kind, port))}
	d.args = []string{
		"--flagfile=" + filepath.Join(Home(), "etc", "nebula-"+kind+".conf.default"),
		"--port=" + strconv.Itoa(port), "--log_dir=" + d.Dir, "--pid_file=" + filepath.Join(d.Dir, "pid"),
	}
	if kind != "graphd" {
		d.DataPath = filepath.Join(d.Dir, "data")
		d.args = append(d.args, "--data_path="+d.DataPath)
	}
	if kind == "storaged" {
		d.args = append(d.args, "--cluster_id_path="+filepath.Join(d.Dir, "cluster.id"))
	}
	d.args = append(d.args, flags...)
	return d
}

// PID returns the process id, or 0 after Kill.
func (d *Daemon) PID() int {
	if d.process == nil {
		return 0
	}
	return d.process.Pid
}

// Kill ends the process as kill -9 does, and waits until it is gone.
func (d *Daemon) Kill() {
	if d.process == nil {
		return
	}
	_ = d.process.Kill() // It fails only if the process has ended already.
	<-d.exited.Done()
	d.process = nil
}

// Restart is Kill, then Start.
func (d *Daemon) Restart(ctx context.Context) error {
	d.Kill()
	return d.Start(ctx)
}

// Start runs a killed daemon again, on the same port and data, and returns once
// it takes connections.
func (d *Daemon) Start(ctx context.Context) error {
	if d.process != nil {
		return fmt.Errorf("%s at %s is running already", d.Kind, d.Addr)
	}
	if err := d.spawn(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.exited, cancel)()
	err := poll(ctx, func() error {
		conn, err := net.Dial("tcp", d.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(d.Dir, d.Kind+"-stderr.log")) // It may have died before logging.
		return fmt.Errorf("start %s: %w\n%s", d.Kind, errors.Join(err, context.Cause(d.exited)), log)
	}
	return nil
}

func (d *Daemon) spawn() error {
	if err := os.MkdirAll(d.Dir, 0o700); err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(Home(), "bin", "nebula-"+d.Kind), d.args...)
	cmd.Dir = d.Dir
	cmd.SysProcAttr = dieWithParent()
	exited, exit := context.WithCancelCause(context.Background())
	started := make(chan error)
	go func() {
		// The child dies with the thread that made it, so that thread must last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			err = cmd.Wait()
		}
		exit(err)
	}()
	if err := <-started; err != nil {
		return err
	}
	d.process, d.exited = cmd.Process, exited
	return nil
}
