package sqlite

import (
	"context"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// A reader runs queries of one label, whose results all go to one visit.
type reader struct {
	*session
	binder
	width int
	emit  func(*sqlite3.Stmt) error
}

func newReader(s *session, label *model.Label, visit target.Visit) (*reader, error) {
	t, err := tableOf(s, label)
	if err != nil {
		return nil, err
	}
	width := len(label.Columns)
	return &reader{session: s, binder: binder{table: t}, width: width, emit: newDecoder(t, width).into(visit)}, nil
}

// run binds and runs a query n times.
func (r *reader) run(sql string, n int, bind func(i int)) error {
	stmt, err := r.prepare(sql)
	for i := 0; i < n && err == nil; i++ {
		r.start(stmt)
		bind(i)
		err = r.binder.query(r.emit)
	}
	return err
}

// where is the query of the rows that meet a condition.
func (r *reader) where(condition string) string {
	return r.table.selecting(r.width) + r.table.ref() + " t WHERE " + condition
}

func (t *Target) read(ctx context.Context, label *model.Label, visit target.Visit, read func(*reader) error) error {
	return t.view(ctx, func(s *session) error {
		r, err := newReader(s, label, visit)
		if err != nil {
			return err
		}
		return read(r)
	})
}

// Get implements target.Target.
func (t *Target) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	return t.read(ctx, label, visit, func(r *reader) error {
		return r.run(r.where(r.table.byKey()), len(keys), func(i int) { r.bindKey(keys[i]) })
	})
}

// Edges implements target.Target.
func (t *Target) Edges(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	if side == target.In {
		return t.edgesIn(ctx, label, ids, visit)
	}
	return t.read(ctx, label, visit, func(r *reader) error {
		return r.run(r.where("_src = ?"), len(ids), func(i int) { r.bindID(ids[i]) })
	})
}

// Scan implements target.Target.
func (t *Target) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	return t.read(ctx, label, visit, func(r *reader) error { return r.session.query(r.where("1"), r.emit) })
}

// Empty implements target.Target.
func (t *Target) Empty(ctx context.Context, label *model.Label) (bool, error) {
	return target.EmptyByScan(ctx, t, label)
}

// Count implements target.Counter.
func (t *Target) Count(ctx context.Context, labels []*model.Label) (map[string]int64, error) {
	counts := map[string]int64{}
	err := t.view(ctx, func(s *session) (err error) {
		for _, l := range labels {
			if counts[l.Name], err = s.number("SELECT count(*) FROM " + quote(l.Name)); err != nil {
				return err
			}
		}
		return nil
	})
	return counts, err
}
