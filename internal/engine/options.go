// Package engine runs a job: it reads the sources, reconciles them with what
// the graph has, and writes the difference. Every front end goes through it.
package engine

import (
	"log/slog"
	"time"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Task is a job with its sources and target open. The caller closes them.
type Task struct {
	Job *job.Job
	// Sources has an entry for each of the job's sources.
	Sources []source.Source
	Target  target.Target
	Options
}

// Memory says what a run leaves behind for the next one.
type Memory uint8

// The kinds of memory.
const (
	// Ledger keeps a ledger in StateDir and a marker in the graph.
	Ledger Memory = iota
	// MarkerOnly keeps recipes and tombstones in the graph, and no ledger, so
	// that several processes can run the job at once.
	MarkerOnly
	// Nothing adds no marker and keeps no state. Rows that need nothing from the
	// graph are sent without looking at it.
	Nothing
)

// Options tune a run. The zero value is right, except that Ledger needs StateDir.
type Options struct {
	StateDir string
	Remember Memory
	// RejectsFile defaults to a file in the job's state folder, if it has one.
	RejectsFile string

	// MemoryBytes is the budget of the whole process.
	MemoryBytes int64
	// Workers and BatchRows override the target's traits.
	Workers, BatchRows int
	// Rate caps the rows written each second.
	Rate float64
	// Patience is how long a failing request is retried.
	Patience time.Duration

	// MaxRejects, if set, replaces the guard on rejects.
	MaxRejects   *int64
	AllowDeletes bool
	Full         bool
	Rekey, Adopt bool
	// Repair and Counts apply to Verify.
	Repair, Counts bool

	// OnProgress is called often, from any goroutine. OnReject is called once
	// for each rejected record, in the sources' order.
	OnProgress func(report.Progress)
	OnReject   func(report.Reject)
	Logger     *slog.Logger
	// Now replaces the clock, for tests.
	Now func() time.Time
}
