// Package servertest starts throwaway servers on loopback, for the tests and
// benchmarks of the sources that read from them. .ci/services installs the servers.
package servertest

import (
	"bytes"
	"cmp"
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

// T is the part of testing.T that a server needs.
type T interface {
	Cleanup(func())
	Context() context.Context
	Fatalf(format string, args ...any)
	Helper()
	Skipf(format string, args ...any)
	TempDir() string
}

// startTimeout allows for a JVM on a crowded machine.
const startTimeout = 3 * time.Minute

// Installed returns the first file that one of the globs matches, and skips the
// test if there is none. A relative glob starts where .ci/services installs.
func Installed(t T, globs ...string) string {
	t.Helper()
	if testing.Testing() && testing.Short() {
		t.Skipf("short tests start no server")
	}
	home := cmp.Or(os.Getenv("IDEMGRAPH_TEST_SERVERS"), filepath.Join(os.Getenv("HOME"), ".cache", "idemgraph", "servers"))
	for _, glob := range globs {
		if !filepath.IsAbs(glob) {
			glob = filepath.Join(home, glob)
		}
		if found, _ := filepath.Glob(glob); len(found) > 0 {
			return found[0]
		}
	}
	t.Skipf("%s is not installed: run .ci/services", globs[0])
	return ""
}

// Java returns the start of a command that runs a small JVM with the jars that
// .ci/services installs under that name.
func Java(t T, jars string) []string {
	t.Helper()
	dir := Installed(t, jars)
	java, err := exec.LookPath("java")
	if err != nil {
		t.Skipf("java is not installed")
	}
	return []string{
		java, "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir=" + t.TempDir(), "-cp", filepath.Join(dir, "*"),
	}
}

// Port returns a port that is free on loopback.
func Port(t T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	Must(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// WriteFile writes a private file, with its folders, and returns its path.
func WriteFile(t T, path, content string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// Server is a process that ends with its test.
type Server struct {
	// Command is the program and its arguments.
	Command []string
	// Dir is its working folder.
	Dir string
	// User, if set, runs it in place of root.
	User string
	// Ready returns nil once it serves.
	Ready func(context.Context) error

	process *os.Process
	exited  chan struct{}
}

// Listening is a Server.Ready that waits for a port.
func Listening(port string) func(context.Context) error {
	return func(context.Context) error {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// Run runs a command to its end, in the server's folder and as its user.
func (s *Server) Run(t T, command ...string) {
	t.Helper()
	if output, err := s.command(t, command).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command[0], err, output)
	}
}

// Give copies a file into the server's folder, for its user alone, and returns
// the copy's name.
func (s *Server) Give(t T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	name := filepath.Base(path)
	cmd := s.command(t, []string{"sh", "-c", `umask 077; cat >"$0"`, name})
	cmd.Stdin = bytes.NewReader(content)
	Must(t, cmd.Run())
	return filepath.Join(s.Dir, name)
}

func (s *Server) command(t T, command []string) *exec.Cmd {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = s.Dir
	Must(t, confine(cmd, s.User))
	return cmd
}

// Start starts the server, again if it was killed, and waits until it is ready.
func (s *Server) Start(t T) *Server {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	Must(t, err)
	cmd := s.command(t, s.Command)
	cmd.Stdout, cmd.Stderr = log, log
	Must(t, cmd.Start())
	Must(t, log.Close())
	if s.process == nil {
		t.Cleanup(s.Kill)
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // It is killed in the end.
		close(exited)
	}()

	deadline := time.After(startTimeout)
	for {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		err := s.Ready(ctx)
		cancel()
		if err == nil {
			return s
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		case <-t.Context().Done():
		}
		output, _ := os.ReadFile(log.Name())
		t.Fatalf("%s did not start: %v\n%s", s.Command[0], err, output[max(0, len(output)-6000):])
	}
}

// Kill ends the server at once, as a crash would.
func (s *Server) Kill() {
	select {
	case <-s.exited:
	default:
		kill(s.process)
		<-s.exited
	}
}
