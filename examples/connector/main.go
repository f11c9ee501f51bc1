// Command connector loads a help desk's cases, with their messages and who may
// see them, into a graph, and prints the report as JSON.
//
//	connector helpdesk.db
//	connector nebula://root@127.0.0.1:9669/helpdesk
package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"os"
	"os/signal"

	"github.com/idemgraph/idemgraph"
)

// sample stands in for the help desk's API.
//
//go:embed sample.json
var sample []byte

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: connector TARGET, which is a SQLite file or a URL")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(target string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	var desk Desk
	if err := json.Unmarshal(sample, &desk); err != nil {
		return err
	}
	job := connect(desk)
	job.Target = target
	report, err := job.Apply(ctx, &idemgraph.Options{Logger: slog.Default()})
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(report))
}
