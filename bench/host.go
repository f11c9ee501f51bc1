package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

// host is the servertest.T of a trial.
type host struct {
	*trial
	cleanups []func()
}

// hosted makes a scenario of a function that starts servers. As in a test, a
// failure or a skip ends the function, and the servers end with it.
func hosted(name string, run func(*host)) scenario {
	return scenario{name, func(t *trial) {
		h := &host{trial: t}
		untilExit(func() { run(h) })
		for i := len(h.cleanups) - 1; i >= 0; i-- {
			untilExit(h.cleanups[i])
		}
	}}
}

// untilExit runs a function that may call runtime.Goexit.
func untilExit(run func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		run()
	}()
	<-done
}

func (h *host) Cleanup(f func())         { h.cleanups = append(h.cleanups, f) }
func (h *host) Context() context.Context { return h.ctx }
func (h *host) Helper()                  {}

func (h *host) Fatalf(format string, args ...any) {
	h.err = errors.Join(h.err, fmt.Errorf(format, args...))
	runtime.Goexit()
}

func (h *host) Skipf(format string, args ...any) {
	log.Printf("skipped: "+format, args...)
	runtime.Goexit()
}

func (h *host) TempDir() string {
	dir, err := os.MkdirTemp("", "idemgraph-bench-")
	servertest.Must(h, err)
	h.Cleanup(func() { servertest.Must(h, os.RemoveAll(dir)) })
	return dir
}
