package audit

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/target"
)

const (
	maxHubs = 5
	// largeDegree is where NebulaGraph's manual starts to speak of super vertices.
	largeDegree = 10_000
)

// hub is a vertex with many edges of one type on one side.
type hub struct {
	id    model.ID
	label *mapping.Label
	side  target.Side
	edges int64
	// key is filled in when the records are read again.
	key string
}

func compareHubs(a, b hub) int {
	return cmp.Or(cmp.Compare(b.edges, a.edges), cmp.Compare(a.label.Index, b.label.Index), cmp.Compare(a.side, b.side), bytes.Compare(a.id, b.id))
}

// hubs returns the highest degrees above one, in descending order.
func (c *check) hubs(ctx context.Context) ([]hub, error) {
	ends := c.pool.NewSorter()
	if err := c.collectEnds(ctx, ends.NewWriter()); err != nil {
		return nil, err
	}
	var top []hub
	var end []byte
	var edges int64
	rank := func() {
		if edges < 2 {
			return
		}
		index, rest := model.CutUvarint(end)
		h := hub{id: rest[:len(rest)-1], label: c.program.Labels[index], side: target.Side(rest[len(rest)-1]), edges: edges}
		if at, _ := slices.BinarySearchFunc(top, h, compareHubs); at < maxHubs {
			h.id = slices.Clone(h.id)
			top = slices.Insert(top[:min(len(top), maxHubs-1)], at, h)
		}
	}
	err := ends.Each(func(r *extsort.Record) error {
		if !bytes.Equal(r.Key, end) {
			rank()
			end, edges = append(end[:0], r.Key...), 0
		}
		edges++
		return nil
	})
	rank()
	return top, err
}

// collectEnds adds the label, id and side of both ends of every edge.
func (c *check) collectEnds(ctx context.Context, w *extsort.Writer) error {
	var entry []byte
	for _, l := range c.program.Labels {
		if !l.Edge {
			continue
		}
		add := func(id model.ID, side target.Side) error {
			entry = append(append(binary.AppendUvarint(entry[:0], uint64(l.Index)), id...), byte(side))
			return addGrouped(w, entry, nil)
		}
		if err := c.Target.Scan(ctx, &l.Label, func(key model.Key, _ model.Row) error {
			return cmp.Or(add(key.Src, target.Out), add(key.Dst, target.In))
		}); err != nil {
			return err
		}
	}
	return w.Flush()
}

// nameHubs gives its key to any hub that has the id.
func nameHubs(hubs []hub, id model.ID, key []byte) {
	for i := range hubs {
		if h := &hubs[i]; h.key == "" && bytes.Equal(h.id, id) {
			h.key = string(key)
		}
	}
}

func (c *check) reportHubs(hubs []hub) {
	for _, h := range hubs {
		d := report.Degree{VID: c.program.Space.FormatID(h.id), Key: h.key, Edge: h.label.Name, Direction: "out", Edges: h.edges}
		if h.side == target.In {
			d.Direction = "in"
		}
		c.report.Degrees = append(c.report.Degrees, d)
		if d.Edges >= largeDegree {
			c.warn(fmt.Sprintf("vertex %q has a large degree, %d %s edges %s: queries that pass through it will be slow, and its key may be a placeholder that belongs under `nulls`",
				cmp.Or(d.Key, d.VID), d.Edges, d.Edge, d.Direction))
		}
	}
}
