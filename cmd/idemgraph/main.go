// Command idemgraph makes a graph database hold what its sources say.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/idemgraph/idemgraph/internal/cli"
)

func main() {
	os.Exit(cli.Run(interruptible(), os.Args[1:], os.Stdout, os.Stderr))
}

// interruptible returns a context that the first interrupt cancels. The second
// ends the process, which is safe at any moment.
func interruptible() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		<-signals
		os.Exit(cli.ExitInterrupted)
	}()
	return ctx
}
