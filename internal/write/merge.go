package write

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// maxRounds bounds the wait for a row that another writer keeps changing.
const maxRounds = 100

// merge applies ops to rows that others write too. Each round reads the rows,
// and patches them on condition that they are still as read, until a read shows
// nothing left to do. So a replay or a lost reply changes nothing twice, and a
// concurrent write is never overwritten.
func (s *sender) merge(ctx context.Context, b *batch) (unanswered bool, err error) {
	pending := b.Changes
	for round := range maxRounds {
		stored, err := s.read(ctx, b.Label, pending)
		if err != nil {
			return unanswered, err
		}
		patch := target.Batch{Label: b.Label, Mode: target.Patch}
		var left []target.Change
		for _, op := range pending {
			change, needed, err := s.plan.merger(b.label, op.Row, stored[string(model.AppendKey(nil, op.Key))])
			if err != nil {
				return unanswered, &target.Error{Class: target.BadRow, Err: err}
			}
			if change.Key = op.Key; needed {
				patch.Changes = append(patch.Changes, change)
			}
			// No read will ever show a row that has expired.
			if needed && !b.Label.Expired(change.Row, time.Now()) {
				left = append(left, op)
			}
		}
		if pending = left; len(patch.Changes) == 0 {
			return unanswered, nil
		}
		lost, err := s.Retry.Do(ctx, func() error { return s.Target.Write(s.inFlight, &patch) })
		if unanswered = unanswered || lost; err != nil || len(pending) == 0 {
			return unanswered, err
		}
		if round > 2 {
			time.Sleep(rand.N(time.Duration(round) * time.Millisecond))
		}
	}
	return unanswered, fmt.Errorf("another writer keeps changing %s; running again continues", s.Space.FormatKey(pending[0].Key))
}

func (s *sender) read(ctx context.Context, label *model.Label, changes []target.Change) (map[string]model.Row, error) {
	keys := make([]model.Key, len(changes))
	for i := range changes {
		keys[i] = changes[i].Key
	}
	rows := map[string]model.Row{}
	err := target.WithRetry(s.Target, s.Retry).Get(ctx, label, keys, func(key model.Key, row model.Row) error {
		rows[string(model.AppendKey(nil, key))] = append(model.Row{}, row...)
		return nil
	})
	return rows, err
}
