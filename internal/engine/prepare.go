package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

// earlyBytes is the input from which a run gains by preparing while it reads.
const earlyBytes = 16 << 20

// readiness is the result of preparing the target.
type readiness struct {
	err error
	// noMarker says why the marker's tag could not be created.
	noMarker error
}

// prepareEarly prepares the target while a large input is still being read, if
// that adds nothing to the graph but the marker's empty tag.
func (r *run) prepareEarly(ctx context.Context, read int64) {
	if read >= earlyBytes && r.ready == nil && r.writes && !slices.ContainsFunc(r.program.Labels, incomplete) {
		r.startPreparing(ctx)
	}
}

func incomplete(l *mapping.Label) bool {
	return l.Written && (!l.Exists || l.StoredColumns < len(l.Columns))
}

func (r *run) startPreparing(ctx context.Context) {
	ready := make(chan readiness, 1)
	r.ready = ready
	go func() {
		defer close(ready)
		ready <- r.createMissing(ctx)
	}()
}

// prepare creates what is missing. A role that may not create the marker's tag
// can still load, with no state.
func (r *run) prepare(ctx context.Context) error {
	if r.ready == nil {
		r.startPreparing(ctx)
	}
	r.progress(report.Preparing, 0, 0)
	result := <-r.ready
	if result.err == nil && result.noMarker != nil {
		r.warn("no marker can be written, so every run reads the graph: " + result.noMarker.Error())
		r.marks.store = nil
	}
	return result.err
}

func (r *run) createMissing(ctx context.Context) readiness {
	var labels []*model.Label
	for _, l := range r.program.Labels {
		if l.Written {
			labels = append(labels, &l.Label)
		}
	}
	needsMarker := r.marks.store != nil && r.schema.Label(model.MarkerTag) == nil
	lacking := slices.ContainsFunc(r.program.Labels, incomplete)
	// A stager has more to make sure of than the schema.
	if _, stages := r.Target.(target.Stager); !lacking && !stages {
		labels = nil
	}

	var result readiness
	if needsMarker {
		err := r.graph.Prepare(ctx, r.program.Space, append(labels, marker.Label))
		if lacking || !errors.Is(err, model.ErrRefused) || slices.ContainsFunc(r.program.Rules, buries) {
			return readiness{err: err}
		}
		result.noMarker = err
	}
	if len(labels) > 0 {
		result.err = r.graph.Prepare(ctx, r.program.Space, labels)
	}
	return result
}
