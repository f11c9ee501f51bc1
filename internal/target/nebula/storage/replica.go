package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// ErrLagging marks a replica that has yet to catch up with metad or its leader.
var ErrLagging = errors.New("has yet to catch up")

// Replica is one host's copy of a partition.
type Replica struct {
	Addr string
	Part int
}

// Receipt is a key, one in each of some partitions, that shows which replicas a
// change has reached. It is half an edge of a type that does not exist: no query
// returns it, and compaction drops one that is left behind. It sorts after the
// partition's edges.
type Receipt struct {
	Space *Space
	Parts []int
	half  half
}

// NewReceipt returns a receipt that no replica holds.
func NewReceipt(s *Space, parts []int) *Receipt {
	id := model.ID(bytes.Repeat([]byte{0xFF}, s.IDBytes))
	if s.IntIDs {
		id = model.AppendIntID(nil, -1)
	}
	return &Receipt{s, parts, half{at: id, other: id, edgeType: math.MaxInt32, rank: rand.Int64()}}
}

// Key returns the receipt's stored key in a partition.
func (r *Receipt) Key(part int) []byte {
	return r.Space.appendHalf(AppendPrefix(nil, EdgeKeys, part), &r.half)
}

// Find asks every replica for the receipt, and returns those that hold it and
// those that do not. A scan for no rows says which key it would start at.
func (t *Target) Find(ctx context.Context, r *Receipt) (holding, lacking []Replica, err error) {
	req := scanRequest(true, wire.Buffer{}.List(0, wire.Struct), 0, true)
	err = t.askReplicas(ctx, r.Space, req, r.Parts, r.Key, func(addr string, shares []share, reply *wire.Reader) error {
		nextField(reply).Skip(wire.Struct)
		cursors := readCursors(reply)
		for _, sh := range shares {
			if bytes.Equal(cursors[sh.part], r.Key(sh.part)) {
				holding = append(holding, Replica{addr, sh.part})
			} else {
				lacking = append(lacking, Replica{addr, sh.part})
			}
		}
		return reply.Err()
	})
	return holding, lacking, err
}

// Revoke deletes a receipt through raft. A follower applies a write only when it
// hears of the next, so revoking again hurries the followers along.
func (t *Target) Revoke(ctx context.Context, r *Receipt) error {
	req := &request{method: "deleteEdges", step: 1, shareType: wire.List}
	key := r.Space.appendEdgeKey(nil, r.half)
	for _, part := range r.Parts {
		req.shares = append(req.shares, share{part: part, count: 1, body: key})
	}
	switch err := t.send(ctx, r.Space, req); {
	case target.Classify(err) == target.Unanswered:
		// It does no harm if it lands late.
		return &target.Error{Class: target.Transient, Err: err}
	case target.Classify(err) == target.Transient && !errors.Is(err, wire.ErrUnsent):
		// A new space, for one, has no leaders yet.
		return lagging(err)
	default:
		return err
	}
}

// CheckReplicas fails with ErrLagging unless every replica is open and knows
// exactly the table's columns.
func (t *Target) CheckReplicas(ctx context.Context, table *Table) error {
	// When no column is named, the reply names all that the server knows.
	wanted, names := wire.Buffer{}.List(1, wire.Struct).Field(1, wire.I32).Int(int64(table.ID)), columnNames(table.Columns)
	var want []string
	if !table.Edge {
		want = append(want, "_vid")
	}
	if !table.Edge && len(names) == 0 {
		// That would not tell this tag from an unknown one.
		names = []string{"_vid"}
		wanted = wanted.Field(1, wire.List).Strings(names)
	}
	for _, name := range names {
		want = append(want, table.Name+"."+name)
	}
	req := scanRequest(table.Edge, wanted.End(), 0, true)
	start := func(int) []byte { return nil }
	return t.askReplicas(ctx, table.Space, req, table.Space.Parts(), start, func(addr string, _ []share, reply *wire.Reader) error {
		got, err := headings(*reply)
		if err == nil && !slices.Equal(got, want) {
			return lagging(fmt.Errorf("storaged %s has other columns in %s than metad", addr, table.Name))
		}
		return err
	})
}

func lagging(err error) error {
	return &target.Error{Class: target.Transient, Err: fmt.Errorf("%w: a replica %w", err, ErrLagging)}
}

// askReplicas sends a scan to each host that has any of the partitions.
func (t *Target) askReplicas(ctx context.Context, s *Space, req *request, parts []int, cursor func(part int) []byte,
	read func(addr string, shares []share, reply *wire.Reader) error,
) error {
	hosts := map[string][]share{}
	for _, part := range parts {
		for _, addr := range s.Peers[part] {
			hosts[addr] = append(hosts[addr], cursorShare(part, cursor(part)))
		}
	}
	for _, addr := range slices.Sorted(maps.Keys(hosts)) {
		c := &call{addr: addr, shares: hosts[addr], buffers: new(buffers)}
		if t.exchange(ctx, s, req, c); c.err != nil {
			return unreachable(target.Transient, "storaged", addr, c.err)
		}
		if failures := readFailures(&c.reply); len(failures) > 0 {
			err := failures[0].describe(req, addr)
			if outdated(failures[0].code) {
				return lagging(err)
			}
			return err
		}
		if err := read(addr, c.shares, &c.reply); err != nil {
			return err
		}
	}
	return nil
}
