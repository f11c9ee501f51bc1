package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

const (
	scanners = 4
	// Pages start small, since rows may be large, and grow to about pageBytes.
	firstPageRows = 128
	pageBytes     = 1 << 20
)

// errEnough ends a scan that has seen all that it needs.
var errEnough = errors.New("enough rows")

// Scan implements target.Target. It pages with storaged's cursors, so a label
// may be of any size.
func (t *Target) Scan(ctx context.Context, label *model.Label, visit target.Visit) error {
	return t.scan(ctx, label, target.Out, visit)
}

// Arrivals implements target.HalfLister.
func (t *Target) Arrivals(ctx context.Context, label *model.Label, visit target.Visit) (whole bool, err error) {
	return true, t.scan(ctx, label, target.In, visit)
}

// CheckIndexes implements target.IndexChecker.
func (t *Target) CheckIndexes(ctx context.Context, label *model.Label, repair bool, report func(target.IndexFault)) error {
	return t.CheckIndexesAgainst(ctx, t, label, repair, report)
}

func (t *Target) scan(ctx context.Context, label *model.Label, side target.Side, visit target.Visit) error {
	p, err := t.project(ctx, label, side)
	if err != nil {
		return err
	}
	// The scanners fetch pages at the same time, and take turns to decode them.
	var turn sync.Mutex
	var stopped error
	untilStopped := func(key model.Key, row model.Row) error {
		if stopped == nil {
			stopped = visit(key, row)
		}
		return stopped
	}
	var lastPart atomic.Int64
	var failed atomic.Bool
	var group errgroup.Group
	for range scanners {
		group.Go(func() error {
			pages := pager{projection: p, turn: &turn, rows: firstPageRows, visit: untilStopped}
			for part := int(lastPart.Add(1)); part <= p.Space.Partitions && !failed.Load(); part = int(lastPart.Add(1)) {
				if err := t.page(ctx, &pages, part, nil); err != nil {
					failed.Store(true)
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Empty implements target.Target.
func (t *Target) Empty(ctx context.Context, label *model.Label) (bool, error) {
	return target.EmptyByScan(ctx, t, label)
}

// HasEdges reports whether a partition holds a half of any type.
func (t *Target) HasEdges(ctx context.Context, s *Space, part int) (found bool, err error) {
	req := scanRequest(true, wire.Buffer{}.List(0, wire.Struct), 0, false)
	req.shares = []share{cursorShare(part, nil)}
	req.read = func(r *wire.Reader) error {
		nextField(r).Skip(wire.Struct)
		found = len(readCursors(r)[part]) > 0
		return r.Err()
	}
	err = t.send(ctx, s, req)
	return found, err
}

// scanHub visits the halves at one vertex, which lie together in its partition.
func (t *Target) scanHub(ctx context.Context, p *projection, hub model.ID, visit target.Visit) error {
	part := p.Space.Part(hub)
	start := p.Space.appendOwner(AppendPrefix(nil, EdgeKeys, part), hub, p.label)
	pages := pager{projection: p, turn: new(sync.Mutex), rows: 2 * neighborEdges}
	pages.visit = func(key model.Key, row model.Row) error {
		at := key.Src
		if p.label < 0 {
			at = key.Dst
		}
		if !bytes.Equal(at, hub) {
			return errEnough
		}
		return visit(key, row)
	}
	if err := t.page(ctx, &pages, part, start); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

type pager struct {
	*projection
	turn  *sync.Mutex
	rows  int
	visit target.Visit
}

// page visits a partition's rows from the stored key cursor, or from its start.
func (t *Target) page(ctx context.Context, p *pager, part int, cursor []byte) error {
	wanted := p.appendWanted(nil)
	read := func(r *wire.Reader) error {
		if !p.Edge {
			names, err := headings(*r)
			if err != nil {
				return fmt.Errorf("read %s from storaged: %w", p.Name, err)
			}
			if !slices.Contains(names, p.Name+"._vid") {
				return lagging(fmt.Errorf("storaged does not know all the columns of %s", p.Name))
			}
		}
		p.turn.Lock()
		defer p.turn.Unlock()
		size, rows := len(r.Rest()), 0
		err := p.readDataSet(r, func() error {
			rows++
			return p.readRow(r, p.visit)
		})
		if err != nil {
			return err
		}
		if rows == p.rows {
			p.rows = max(1, min(2*rows, int(int64(rows)*pageBytes/int64(size))))
		}
		cursor = bytes.Clone(readCursors(r)[part])
		return p.failure(r)
	}
	for {
		req := scanRequest(p.Edge, wanted, p.rows, false)
		req.shares, req.read = []share{cursorShare(part, cursor)}, read
		if err := t.send(ctx, p.Space, req); err != nil || len(cursor) == 0 {
			return err
		}
	}
}

// headings returns the column names of a scan's reply. Only they show that storaged does
// not know a tag or its column, since it then finds no rows and reports success.
func headings(reply wire.Reader) (names []string, err error) {
	for n, _ := nextField(nextField(&reply)).List(); n > 0 && reply.Err() == nil; n-- {
		names = append(names, string(reply.Binary()))
	}
	return names, reply.Err()
}

func scanRequest(edges bool, wanted wire.Buffer, rows int, fromFollower bool) *request {
	req := &request{method: "scanVertex", step: 1, shareType: wire.Struct}
	if edges {
		req.method = "scanEdge"
	}
	req.tail = wire.Buffer{}.Field(1, wire.List).Raw(wanted).Field(1, wire.I64).Int(int64(rows)).BoolField(5, fromFollower)
	return req
}

func cursorShare(part int, cursor []byte) share {
	return share{part: part, body: wire.Buffer{}.Field(1, wire.Binary).Binary(cursor).End()}
}

// readCursors reads the field after a scan's rows: the next key of each
// partition that has one.
func readCursors(r *wire.Reader) map[int][]byte {
	n, _, _ := nextField(r).Map()
	cursors := make(map[int][]byte, n)
	for range n {
		if part := int(r.Int()); r.Find(1) {
			cursors[part] = r.Binary()
			r.End()
		}
	}
	return cursors
}
