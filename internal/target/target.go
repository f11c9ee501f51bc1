// Package target defines the driver that a graph database implements. Batching,
// retry and ordering stand above it; package targettest is its contract.
package target

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
)

// Target is one graph. Its methods may be called concurrently. They try once,
// and say through Error whether another try can help.
//
// A label passed to a read or a write exists, and its columns are a prefix of
// those that the target holds. Keys and rows passed to a callback are valid
// only during that call, and the callbacks of one call never overlap.
type Target interface {
	// Describe returns what exists now. It creates nothing, not even a file.
	Describe(ctx context.Context) (*model.Schema, error)

	// Prepare creates the space, the labels and the columns that are missing,
	// and returns once all of them can be written. It drops and retypes nothing.
	Prepare(ctx context.Context, space model.Space, labels []*model.Label) error

	// Traits says how the target likes to be written. The space need not exist.
	Traits(space model.Space) Traits

	// Write applies b. After an error any part of b may be applied. No key is in
	// two batches at once, or twice in one.
	Write(ctx context.Context, b *Batch) error

	// Get visits the rows that exist among at most ReadKeys distinct keys, in
	// any order.
	Get(ctx context.Context, label *model.Label, keys []model.Key, visit Visit) error

	// Edges visits the edges that leave (Out) or reach (In) at most ReadKeys
	// distinct vertices, as stored on that side. Keys keep their direction.
	Edges(ctx context.Context, label *model.Label, ids []model.ID, side Side, visit Visit) error

	// Scan visits all of a label's rows, in any order. A label that it cannot
	// list whole is refused, perhaps after some visits.
	Scan(ctx context.Context, label *model.Label, visit Visit) error

	// Empty reports whether the label has no rows. Unlike Scan it is cheap for a
	// label of any size, and refuses none.
	Empty(ctx context.Context, label *model.Label) (bool, error)

	Close() error
}

// Visit receives one stored row. An error ends the read and is returned by it.
type Visit func(model.Key, model.Row) error

// ReadKeys is the most keys that one read names.
const ReadKeys = 2048

// Side is an end of an edge.
type Side uint8

// An edge leaves its Out side and reaches its In side.
const (
	Out Side = iota
	In
)

// Traits are the facts about a target that shape a run.
type Traits struct {
	// Partition maps an id to [0, Partitions). Writes are grouped by it, and
	// the marker has a row in each partition.
	Partitions int
	Partition  func(model.ID) int
	// The best size of a batch, and how many to have in flight.
	BatchRows, BatchBytes, Workers int
	// QuickScan is true if listing a label costs far less than getting its rows.
	QuickScan bool
	// Sorts is true for a Stager, whose rows need only be grouped by partition.
	Sorts bool
	// FlushRows is about how many rows to flush at a time, which bounds what a killed
	// run sends again. With 0, flushes are as few as can be.
	FlushRows int64
	// LateWindow is how long a request that got no answer may still land.
	LateWindow time.Duration
	// Halves is true when the two sides of an edge are stored separately, so
	// that a fault can leave one without the other.
	Halves bool
}

// Mode says what a Batch does to its keys.
type Mode uint8

// Every mode can be repeated without harm.
const (
	// Insert is Put for keys known to be absent: indexes need no look-up.
	Insert Mode = iota
	// Put replaces the whole row. Unset columns take their default, else null.
	Put
	// Create is Put for the keys that are absent, and leaves the others alone.
	Create
	// Patch sets the columns that are not Unset, atomically for each row, and
	// keeps the others. With Expect, a row changes only if it equals Expect in each
	// column that is not Unset there. An absent key is created, unless the change
	// NeedsRow.
	Patch
	// Delete removes the row: one tag of a vertex, or both sides of an edge.
	Delete
)

// Change is one row of a Batch.
type Change struct {
	Key    model.Key
	Row    model.Row
	Expect model.Row
}

// NeedsRow reports whether the change expects a value, which an absent row lacks.
func (c *Change) NeedsRow() bool {
	for expect := c.Expect; len(expect) > 0; {
		var v model.Value
		if v, expect = expect.Next(); v.Given() {
			return true
		}
	}
	return false
}

// Batch is changes of one label and mode. The target keeps none of its memory.
type Batch struct {
	Label   *model.Label
	Mode    Mode
	Changes []Change
}

// Stager is a Target on which a Write may only be staged. Nothing counts as
// written until a Flush of all its partitions has succeeded.
type Stager interface {
	// Stage is Write, but may hold b back, in pool, until Flush. What is still held
	// in another pool belongs to a run that failed, and is dropped.
	Stage(ctx context.Context, pool *extsort.Pool, b *Batch) error
	// Flush writes at least what is held for the first so many partitions.
	Flush(ctx context.Context, partitions int) error
}

// AllPartitions has Flush write everything.
const AllPartitions = math.MaxInt

// HalfLister is a Target with Halves that can list edges as they arrive.
type HalfLister interface {
	// Arrivals is Scan for the In side. If it is not whole, it left out some edges
	// whose source is no vertex.
	Arrivals(ctx context.Context, label *model.Label, visit Visit) (whole bool, err error)
}

// Counter is a Target that can count its rows without listing them.
type Counter interface {
	// Count returns fresh figures for each label, by name.
	Count(ctx context.Context, labels []*model.Label) (map[string]int64, error)
}

// IndexChecker is a Target whose indexes can disagree with its rows.
type IndexChecker interface {
	// CheckIndexes reports each entry of the label's indexes that is stale or
	// missing, after mending what it can if repair is set.
	CheckIndexes(ctx context.Context, label *model.Label, repair bool, report func(IndexFault)) error
}

// ErrUncheckable is the answer of CheckIndexes for a label that is too large.
var ErrUncheckable = errors.New("the indexes were not checked")

// IndexFault is an index entry that disagrees with its row.
type IndexFault struct {
	Index string
	Key   model.Key
	// Problem says what is wrong and, unless it was Mended, the cure.
	Problem string
	Mended  bool
}

// Scripter is a Target that runs statements in its own language, for hooks.
type Scripter interface {
	// Script opens a session with no space chosen, and passes use a function
	// that runs one request on it.
	Script(ctx context.Context, use func(run func(statement string) error) error) error
}
