package idemgraph

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/engine"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/open"
)

// Job is a connector: what a graph is to hold. Name and Sources are required.
type Job struct {
	// Name is the job's identity in the graph.
	Name string
	// Target is the path of a SQLite file, by default Name + ".db", or a URL such
	// as nebula://user@host:9669/space or curiosity://host.
	Target string
	// Password, or Curiosity's token, serves if the URL holds none. The default is
	// the environment variable IDEMGRAPH_PASSWORD.
	Password string
	// VID is how keys become ids.
	VID VID
	// Space shapes a NebulaGraph space that has to be created.
	Space Space
	// Sources may link to each other in any order.
	Sources []Source
}

// Space shapes a NebulaGraph space. Zero values leave the choice to the target.
type Space struct {
	Partitions, Replicas int
	// VIDType is INT64 or FIXED_STRING(N).
	VIDType string
}

// Options tune a run. The zero value is right, and so is a nil pointer.
type Options struct {
	// StateDir holds the cursors, the rejects file and a cache of the graph. The
	// default is .idemgraph in the working directory. Losing it only costs time.
	StateDir string

	// AllowDeletes lifts the guard on how much a mirror may delete.
	AllowDeletes bool
	// MaxRejects, if set, replaces the guard on how many rejects are too many.
	MaxRejects *int64
	// Rekey lets a job change how its ids are made, and replaces the old ones.
	Rekey bool
	// Adopt lets a first run add to a tag that has rows with other ids, and a job
	// stop covering access that it gave.
	Adopt bool
	// Full sends everything again, and starts cursors from the beginning.
	Full bool
	// Repair makes Verify mend what it finds.
	Repair bool

	// MemoryBytes is the budget beyond which a run sorts on disk, by default
	// 512 MiB. The garbage collector's limit is left to the program.
	MemoryBytes int64
	// Workers and BatchRows replace the target's own choice of how many writes
	// are in flight, and of their size.
	Workers, BatchRows int
	// Rate caps the rows written each second.
	Rate float64
	// Timeout is how long a failing request is retried, by default two minutes.
	Timeout time.Duration

	// OnProgress is called often, from any goroutine, also concurrently.
	OnProgress func(Progress)
	// OnReject is called once for each rejected record, in the sources' order.
	OnReject func(Reject)
	// Logger hears of retries and of state that was dropped. Nil is silent.
	Logger *slog.Logger
}

type (
	// Report is the outcome of a run, and its JSON is what the command prints.
	// Read, Loaded, Duplicates and Rejected count records. Created, Updated,
	// Unchanged and Deleted count vertices and edges, and Labels has the same for
	// each tag and edge type. Changes returns the number written or deleted.
	Report = report.Report
	// Reject is a record that was left out, wholly or in part. Source is its tag
	// or edge type, Line its number from 1, Reason the cause, and Text its tagged
	// fields as JSON.
	Reject = report.Reject
	// Progress is how far a run has come: Done of Total, which is 0 if unknown, in
	// the Stage "reading", "listing", "comparing", "preparing" or "writing", after
	// that many Records.
	Progress = report.Progress
)

// Apply makes the graph hold what the sources say, and sends only what changed.
//
// The report is never nil. A [*RejectError] means that all else was done. After
// an error that matches [ErrRefused], something has to change first. After any
// other, running again continues.
func (j Job) Apply(ctx context.Context, opts *Options) (*Report, error) {
	return j.run(ctx, opts, engine.Apply)
}

// Plan reports what Apply would do, and changes neither graph nor state. The
// guards that would stop Apply are in the report, and are no error.
func (j Job) Plan(ctx context.Context, opts *Options) (*Report, error) {
	return j.run(ctx, opts, engine.Plan)
}

// Verify reads the graph back and compares it with all the sources' records. It
// returns [ErrDifferent] if differences remain; the report has examples.
func (j Job) Verify(ctx context.Context, opts *Options) (*Report, error) {
	return j.run(ctx, opts, engine.Verify)
}

func (j Job) run(ctx context.Context, opts *Options, operation func(context.Context, *engine.Task) (*Report, error)) (*Report, error) {
	task, err := j.task(cmp.Or(opts, &Options{}))
	if err == nil {
		task.Target, err = j.open(ctx, task)
	}
	if err != nil {
		return &Report{Job: j.Name}, err
	}
	result, err := operation(ctx, task)
	return result, outcome(result, errors.Join(err, task.Target.Close()))
}

func (j Job) task(opts *Options) (*engine.Task, error) {
	if j.VID != "" && !slices.Contains(job.VID("").Choices(), string(j.VID)) {
		return nil, model.Refusef("job %s: VID cannot be %q", j.Name, j.VID)
	}
	if min(opts.MemoryBytes, int64(opts.Workers), int64(opts.BatchRows), int64(opts.Timeout)) < 0 || opts.Rate < 0 {
		return nil, model.Refusef("job %s: MemoryBytes, Workers, BatchRows, Rate and Timeout cannot be negative", j.Name)
	}
	task := &engine.Task{
		Job: &job.Job{
			Name: j.Name, VID: job.VID(j.VID),
			Space: job.Space{Partitions: j.Space.Partitions, Replicas: j.Space.Replicas, VIDType: j.Space.VIDType},
		},
		Options: engine.Options{
			StateDir:     cmp.Or(opts.StateDir, job.StateFolder),
			AllowDeletes: opts.AllowDeletes, MaxRejects: opts.MaxRejects, Rekey: opts.Rekey, Adopt: opts.Adopt, Full: opts.Full, Repair: opts.Repair,
			MemoryBytes: opts.MemoryBytes, Workers: opts.Workers, BatchRows: opts.BatchRows, Rate: opts.Rate, Patience: opts.Timeout,
			OnProgress: opts.OnProgress, OnReject: opts.OnReject, Logger: opts.Logger,
		},
	}
	for _, s := range j.Sources {
		if err := s.validate(); err != nil {
			return nil, err
		}
		task.Job.Sources, task.Sources = append(task.Job.Sources, s.spec()), append(task.Sources, driver{s})
	}
	return task, task.Job.Validate()
}

func (j Job) open(ctx context.Context, task *engine.Task) (t target.Target, err error) {
	config := open.Config{
		Address: cmp.Or(j.Target, j.Name+".db"), Password: cmp.Or(j.Password, os.Getenv(job.PasswordVariable)),
		Patience: task.Patience, Logger: task.Logger, Job: task.Job,
	}
	_, err = target.Retry{Patience: task.Patience, Logger: task.Logger}.Do(ctx, func() error {
		t, err = open.Target(ctx, config)
		return err
	})
	return t, err
}
