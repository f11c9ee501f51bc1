// Package reconcile works out the changes that make a graph hold what its
// sources say. Plan, apply, verify and recovery are all this one merge of what
// is wanted with what is had, which the ledger knows or else the graph.
//
// Facts are sorted by the vertex they start from, and merged in passes, each of
// which feeds the later ones:
//
//  1. Records' vertices. Duplicates are settled, and only winners are expanded
//     into their links, children and grants.
//  2. For each depth, the edges that own children, and then the children. A
//     removed edge takes its child along.
//  3. All other edges, whose ends are known by now.
//  4. Stubs for the ends that are missing, and then the edges that make no stubs
//     but may end at one.
//
// Within a pass, buckets are merged in parallel.
package reconcile

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/account"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/ledger"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/write"
)

// Config is what a run needs before it reads its sources.
type Config struct {
	Program *mapping.Program
	// Target does its own retrying.
	Target target.Target
	Traits target.Traits
	// Arrivals is that of a target.HalfLister, retried, or nil.
	Arrivals func(context.Context, *model.Label, target.Visit) (whole bool, err error)
	Pool     *extsort.Pool
	Book     *account.Book
	// Progress is told how many facts have been compared.
	Progress func(done, total int64)
}

// Terms are what a run knows once it has read its sources.
type Terms struct {
	// Labels has an entry for each of the program's.
	Labels []Standing
	Ledger *ledger.Ledger
	// Delta receives the entries that change. It may be nil.
	Delta *ledger.Delta
	// Markers is nil if the graph has none.
	Markers *marker.Store
	Now     time.Time

	// Blind sends rows that need nothing from the graph without looking at it.
	Blind bool
	// Resend sends unchanged rows too.
	Resend bool
	// Verify names changes as differences, and takes expired rows for stored.
	Verify bool
	// Unsettled is true if a request of an earlier run may still land.
	Unsettled bool
	// Lingering is true if the ledger may have doubts that no record will settle.
	Lingering bool
}

// Standing is what is known of one label, and what may be done to it.
type Standing struct {
	// Empty is true if the graph has no row of it.
	Empty bool
	// FirstSweep is true if it may have rows from before the job, and was never swept.
	FirstSweep bool
	// Fresh is true if the ledger has no entry, and Complete if it has one for
	// every row.
	Fresh, Complete bool
	// Sweep deletes the rows that no record accounts for.
	Sweep bool
	Hold  Hold
	// Tombstones is true if the graph may have some.
	Tombstones bool
	Halves     HalfCheck
	// Strays are vertices that an earlier run deleted while it could not be sure
	// that they would stay deleted.
	Strays []model.ID
	// Withheld are the sorted ids of rows that an unfinished run made private.
	Withheld []model.ID
	// Watch lists columns whose stored values are counted when they are blanked.
	Watch []int
}

// HalfCheck says which edges have their two stored sides compared.
type HalfCheck uint8

// The checks.
const (
	CheckNone HalfCheck = iota
	// CheckRead covers the edges that the ledger does not vouch for.
	CheckRead
	// CheckAll covers every edge, and looks for edges that only arrive.
	CheckAll
)

// Hold says why a mirror may not delete.
type Hold uint8

// The holds.
const (
	NoHold Hold = iota
	// HoldDeletes keeps absent records, but not their grants.
	HoldDeletes
	// HoldAll leaves absent records alone: the source did not get to speak.
	HoldAll
)

// Run is one reconciliation. Facts come in through Collectors, and Finish turns
// them into a plan.
type Run struct {
	Config
	Terms
	labels []*label
	rules  []rule
	// halved are the labels with a HalfCheck.
	halved []*label
	// depth is that of the deepest child, and tags how many the job writes.
	depth, tags int

	streams []*extsort.Sorter
	workers []*worker
	plan    *write.Plan

	vertices vertexSet
	aliases  aliasTable
	ends     endCache
	ops      atomic.Uint64
	facts    int64
	compared atomic.Int64

	mu      sync.Mutex
	outcome Outcome
}

// New begins a run.
func New(config Config) *Run {
	r := &Run{Config: config}
	r.describe()
	r.streams = make([]*extsort.Sorter, r.streamCount())
	for i := range r.streams {
		r.streams[i] = config.Pool.NewSorter()
	}
	for range config.Pool.Cursors() {
		r.workers = append(r.workers, newWorker(r))
	}
	return r
}

// Finish merges the collected facts with what the graph has.
func (r *Run) Finish(ctx context.Context, terms Terms) (*write.Plan, *Outcome, error) {
	r.begin(terms)
	stages := []func(context.Context) error{r.listLabels, r.listHalves, r.emitStrays, r.vertexPass(0)}
	for depth := 1; depth <= r.depth; depth++ {
		stages = append(stages, r.edgePass(depth), r.vertexPass(depth))
	}
	stages = append(stages, r.resolveAliases, r.findDeparted, r.listEdgesOfGone, r.edgePass(0), r.stubPass, r.waitPass, r.checkHalves, r.checkNewIDs)
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return nil, nil, err
		}
		for _, w := range r.workers {
			if err := w.ops.Flush(); err != nil {
				return nil, nil, err
			}
		}
	}
	outcome := r.sum()
	// The plan keeps the run alive, but needs only its rules.
	r.workers, r.vertices, r.aliases.ids, r.ends.found = nil, vertexSet{}, nil, nil
	return r.plan, outcome, nil
}

func (r *Run) begin(terms Terms) {
	r.Terms = terms
	labels := make([]write.Label, 0, len(r.labels)+1)
	for i, l := range r.labels {
		if l.stand(terms.Labels[i]); l.Halves != CheckNone {
			r.halved = append(r.halved, l)
		}
		labels = append(labels, write.Label{Whole: &l.Label.Label, Stored: l.readable})
	}
	r.plan = write.NewPlan(r.Pool, r.Traits, append(labels, write.Label{Whole: marker.Label}), r.merge, r.depth, r.sharedPrefix())
	for _, w := range r.workers {
		w.ops, w.entries = r.plan.NewAdder(), terms.Delta.NewWriter()
	}
	var vertices int64
	for i, l := range r.labels {
		l.facts = r.Facts(i)
		if r.facts += l.facts; !l.Edge && l.tracked {
			vertices += l.facts
		}
	}
	r.Pool.Lend(r.vertices.expect(vertices))
}

// eachBucket shares the buckets among the workers.
func (r *Run) eachBucket(ctx context.Context, do func(ctx context.Context, w *worker, bucket int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int32
	for _, w := range r.workers {
		group.Go(func() error {
			for {
				bucket := int(next.Add(1)) - 1
				if bucket >= ledger.Buckets || ctx.Err() != nil {
					return context.Cause(ctx)
				}
				if err := do(ctx, w, bucket); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}
