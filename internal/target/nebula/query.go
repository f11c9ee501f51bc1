package nebula

import (
	"context"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/model"
)

// defaultMaxRequest is the max_allowed_query_size that graphd ships with.
const defaultMaxRequest = 4 << 20

// Query runs one request in the space, and returns its rows: strings as Bytes,
// numbers and bools as in a model.Row, and the server's "empty" as Unset.
func (t *Target) Query(ctx context.Context, statement string) ([][]model.Value, error) {
	r, rows := collect(statement)
	err := t.run(ctx, anyHost, r)
	return *rows, err
}

// queryCluster is Query for statements that need no space.
func (t *Target) queryCluster(ctx context.Context, statement string) ([][]model.Value, error) {
	s, err := t.pool.take(ctx, anyHost)
	if err != nil {
		return nil, err
	}
	defer t.pool.release(s)
	return s.query(ctx, statement)
}

// awaitQuery is Query, repeated for as long as time may cure its failure.
func (t *Target) awaitQuery(ctx context.Context, statement string) (rows [][]model.Value, err error) {
	err = await(ctx, func() error {
		rows, err = t.Query(ctx, statement)
		return err
	})
	return rows, err
}

func (s *session) query(ctx context.Context, statement string) ([][]model.Value, error) {
	r, rows := collect(statement)
	err := s.execute(ctx, r)
	return *rows, err
}

func collect(statement string) (*request, *[][]model.Value) {
	rows := new([][]model.Value)
	return &request{text: []byte(statement), row: func(row []model.Value) error {
		*rows = append(*rows, slices.Clone(row))
		return nil
	}}, rows
}

// run sends r once, in the space, to host or to anyHost.
func (t *Target) run(ctx context.Context, host string, r *request) error {
	space, err := t.Space(ctx)
	if err != nil {
		return err
	}
	s, err := t.pool.take(ctx, host)
	if err != nil {
		return err
	}
	defer t.pool.release(s)
	// A session keeps the id that it saw, even when the space has been made anew.
	if s.spaceID != space.ID {
		if err := s.execute(ctx, &request{text: []byte("USE " + QuoteName(t.config.Space))}); err != nil {
			return err
		}
		s.spaceID = space.ID
	}
	return s.execute(ctx, r)
}

// list is a statement made of many like items: head, the items with separator
// between them, tail.
type list struct {
	head, separator, tail string
	// maxItems, unless 0, is the most that one request may hold.
	maxItems int
	writes   bool
	row      func([]model.Value) error
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// runList sends count items in as few requests as graphd's limits allow. item
// appends the one with index i.
func (t *Target) runList(ctx context.Context, l list, count int, item func(b []byte, i int) ([]byte, error)) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	for first := 0; first < count; {
		room := int(t.maxRequest.Load()) - len(l.tail)
		text, next := append((*buffer)[:0], l.head...), first
		for ; next < count && (l.maxItems == 0 || next-first < l.maxItems); next++ {
			longer := text
			if next > first {
				longer = append(longer, l.separator...)
			}
			longer, err := item(longer, next)
			if err != nil {
				return err
			}
			if len(longer) > room && next == first {
				return badRow("the row takes %d bytes in nGQL, but a request to graphd holds at most %d", len(longer), t.maxRequest.Load())
			}
			if len(longer) > room {
				break
			}
			text = longer
		}
		*buffer = append(text, l.tail...)
		err := t.run(ctx, anyHost, &request{text: *buffer, writes: l.writes, row: l.row})
		if limit, ok := advertisedLimit(err); ok && limit < int64(len(*buffer)) {
			// This graphd has a lower limit, and has run nothing. Cut the rest to fit.
			t.maxRequest.Store(limit)
			continue
		}
		if err != nil {
			return err
		}
		first = next
	}
	return nil
}
