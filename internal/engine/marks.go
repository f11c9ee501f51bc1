package engine

import (
	"context"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
)

// marks is what the graph's markers say of the job.
type marks struct {
	// store is nil if the run has no marker.
	store *marker.Store
	// own is the job's record, which has no Run if the job has never run.
	own    *marker.Job
	others []*marker.Job
	tokens []marker.Token
	// broken is true if the last run did not end, or a partition lost writes.
	broken bool
	// until is the Unix second up to which an earlier run may still write.
	until int64

	// claims is what the job's record is to say after this run.
	claims map[string]*marker.Claim
	// rekeyed has the labels whose old ids this run deletes.
	rekeyed map[string]bool
}

// noticeWindow is how long a run that is still alive may write before a
// checkpoint shows it that another has begun.
const noticeWindow = 5 * time.Second

func (r *run) readMarks(ctx context.Context) error {
	m := &r.marks
	m.own = &marker.Job{Name: r.Job.Name}
	space := r.program.Space
	if r.schema.Space.IDBytes == 0 && !r.schema.Space.IntIDs && !space.IntIDs && r.traits.Partitions == 1 {
		// This target takes any length, and all its jobs must look in one place.
		space.IDBytes = max(space.IDBytes, marker.IDBytes)
	}
	switch {
	case r.Remember == Nothing:
	case !marker.Fits(space):
		r.warn("the space's ids are too short for a marker, so every run reads the graph")
	default:
		m.store = marker.NewStore(r.graph, space, r.Job.Name)
		if err := r.readJobs(ctx); err != nil {
			return err
		}
	}
	if m.store == nil && slices.ContainsFunc(r.program.Rules, buries) {
		return model.Refusef("`delete` with `latest` keeps tombstones among the markers, and this run can have none")
	}
	if err := r.closeDroppedAccess(); err != nil {
		return err
	}
	return r.checkClaims()
}

func buries(rule *mapping.Rule) bool { return rule.Deletes && len(rule.Latest) > 0 }

func (r *run) readJobs(ctx context.Context) (err error) {
	m := &r.marks
	var jobs map[string]*marker.Job
	if r.schema.Label(model.MarkerTag) != nil {
		if jobs, err = m.store.Jobs(ctx); err != nil {
			return err
		}
		if m.tokens, err = m.store.Tokens(ctx); err != nil {
			return err
		}
	}
	for _, job := range jobs {
		if job.Name == r.Job.Name {
			m.own = job
		} else {
			m.others = append(m.others, job)
		}
	}
	if m.own.ID == nil {
		m.own.ID = m.store.FreeID(jobs)
	}
	m.broken = m.own.Running || slices.ContainsFunc(m.tokens, func(token marker.Token) bool { return token != m.own.Token })
	m.until = m.own.Until
	return nil
}

// lateUntil is the last Unix second at which a request sent by now may land, or
// 0 if the target has no such requests.
func (r *run) lateUntil() int64 {
	if r.traits.LateWindow == 0 {
		return 0
	}
	return r.now().Add(r.traits.LateWindow).Unix() + 1
}
