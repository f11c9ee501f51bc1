package storage

import (
	"context"
	"fmt"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// getNeighbors cannot page, so it is asked for few edges of each vertex. The edges
// of a vertex that has more are scanned.
const neighborEdges = 100

// projection asks for a label's keys and columns, and decodes what comes back.
type projection struct {
	*Table
	// label is the tag's id, or the edge type of the halves to read.
	label   int32
	columns []model.Column

	src, dst model.ID
	row      model.Row
}

func (t *Target) project(ctx context.Context, label *model.Label, side target.Side) (*projection, error) {
	table, err := t.table(ctx, label)
	if err != nil {
		return nil, err
	}
	p := &projection{Table: table, label: table.ID, columns: label.Columns}
	if side == target.In {
		p.label = -p.label
	}
	return p, nil
}

// appendWanted appends a list of one VertexProp or EdgeProp.
func (p *projection) appendWanted(b wire.Buffer) wire.Buffer {
	// A vertex's id comes unasked, even if only another tag has it. Asking again
	// shows whether this one does.
	names := []string{"_vid"}
	if p.Edge {
		names = []string{"_src", "_rank", "_dst"}
	}
	b = b.List(1, wire.Struct).Field(1, wire.I32).Int(int64(p.label))
	return b.Field(1, wire.List).Strings(append(names, columnNames(p.columns)...)).End()
}

// readRow reads a Row or an NList, and visits it unless it stands for an absent row.
func (p *projection) readRow(r *wire.Reader, visit target.Visit) error {
	n, _ := nextField(r).List()
	first := readValue(r)
	var key model.Key
	if p.Edge {
		key.Rank = readValue(r).Int
		key.Src, key.Dst = p.id(&p.src, first), p.id(&p.dst, readValue(r))
		n -= 3
	} else {
		first = readValue(r)
		key.Src = p.id(&p.src, first)
		n -= 2
	}
	if p.label < 0 {
		key.Src, key.Dst = key.Dst, key.Src
	}
	if n != len(p.columns) {
		r.Fail()
	}
	p.row = p.row[:0]
	for range p.columns {
		p.row = p.row.Append(readValue(r))
	}
	if r.End(); r.Err() != nil || first.Form == model.Unset {
		return p.failure(r)
	}
	return visit(key, p.row)
}

func (p *projection) id(buffer *model.ID, v model.Value) model.ID {
	if v.Form != model.Integer {
		return v.Text
	}
	*buffer = model.AppendIntID((*buffer)[:0], v.Int)
	return *buffer
}

func (p *projection) failure(r *wire.Reader) error {
	if err := r.Err(); err != nil {
		return fmt.Errorf("read %s from storaged: %w", p.Name, err)
	}
	return nil
}

// readDataSet calls readRow for each Row of the DataSet that is a reply's second field.
func (p *projection) readDataSet(r *wire.Reader, readRow func() error) error {
	if id, _ := r.Field(1); id != 2 || !r.Find(2) {
		r.Fail()
	}
	n, _ := r.List()
	for range n {
		if err := readRow(); err != nil {
			return err
		}
	}
	r.End()
	return p.failure(r)
}

// Get implements target.Target.
func (t *Target) Get(ctx context.Context, label *model.Label, keys []model.Key, visit target.Visit) error {
	p, err := t.project(ctx, label, target.Out)
	if err != nil {
		return err
	}
	s := p.Space
	rows := newParcel(s)
	defer rows.release()
	for _, key := range keys {
		if p.checkKey(key) != nil {
			continue // No row can have that key.
		}
		b := rows.encoded.Field(1, wire.List)
		if p.Edge {
			b = s.appendIDValue(b.List(4, wire.Struct), key.Src)
			b = b.Field(intValue, wire.I64).Int(int64(p.ID)).End().Field(intValue, wire.I64).Int(key.Rank).End()
			b = s.appendIDValue(b, key.Dst)
		} else {
			b = s.appendIDValue(b.List(1, wire.Struct), key.Src)
		}
		rows.add(s.Part(key.Src), b.End())
	}
	const vertexProps, edgeProps = 3, 4
	field := vertexProps
	if p.Edge {
		field = edgeProps
	}
	req := rows.request("getProps", p.appendWanted(wire.Buffer{}.FarField(field, wire.List)))
	req.read = func(r *wire.Reader) error {
		return p.readDataSet(r, func() error { return p.readRow(r, visit) })
	}
	return t.send(ctx, s, req)
}

// Edges implements target.Target.
func (t *Target) Edges(ctx context.Context, label *model.Label, ids []model.ID, side target.Side, visit target.Visit) error {
	p, err := t.project(ctx, label, side)
	if err != nil {
		return err
	}
	hubs, err := t.neighbors(ctx, p, ids, visit)
	for i := 0; i < len(hubs) && err == nil; i++ {
		err = t.scanHub(ctx, p, hubs[i], visit)
	}
	return err
}

// neighbors visits the edges of the vertices that have few, and returns the others.
func (t *Target) neighbors(ctx context.Context, p *projection, ids []model.ID, visit target.Visit) (hubs []model.ID, err error) {
	s := p.Space
	vertices := newParcel(s)
	defer vertices.release()
	for _, id := range ids {
		if p.checkKey(model.Key{Src: id, Dst: id}) == nil {
			vertices.add(s.Part(id), s.appendIDValue(vertices.encoded, id))
		}
	}
	const edgeProps, limit = 6, 10
	spec := wire.Buffer{}.Field(1, wire.Struct).Field(1, wire.List).List(1, wire.I32).Int(int64(p.label))
	spec = p.appendWanted(spec.FarField(edgeProps, wire.List)).FarField(limit, wire.I64).Int(neighborEdges).End()
	req := vertices.request("getNeighbors", spec)
	req.step = 2
	req.read = func(r *wire.Reader) error {
		return p.readDataSet(r, func() error {
			hub, err := p.readNeighbors(r, visit)
			if hub != nil {
				hubs = append(hubs, hub)
			}
			return err
		})
	}
	err = t.send(ctx, s, req)
	return hubs, err
}

// readNeighbors reads a Row of an id, statistics, edges and expressions. It
// returns the id instead of visiting the edges if they may have been cut short.
func (p *projection) readNeighbors(r *wire.Reader, visit target.Visit) (hub model.ID, err error) {
	if n, _ := nextField(r).List(); n != 4 {
		r.Fail()
	}
	id := readValue(r)
	r.Skip(wire.Struct)
	if r.Find(listValue) {
		n, _ := nextField(r).List()
		if n >= neighborEdges {
			hub = append(model.ID{}, p.id(&p.src, id)...)
		}
		for range n {
			if hub == nil {
				err = p.readRow(nextField(r), visit)
			}
			if err != nil {
				return nil, err
			}
			r.End()
		}
		r.End()
		r.End()
	}
	r.Skip(wire.Struct)
	r.End()
	return hub, p.failure(r)
}
