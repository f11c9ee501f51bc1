package storage

import (
	"context"
	"slices"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// deleteRows bounds a request: in a space with indexes, storaged's time to
// delete grows with the square of a partition's share.
const deleteRows = 512

// Write implements target.Target. A Patch needs graphd's expressions, and
// storaged alone would get some kinds of Create wrong.
func (t *Target) Write(ctx context.Context, b *target.Batch) error {
	if len(b.Changes) == 0 {
		return nil
	}
	table, err := t.WritableTable(ctx, b.Label)
	switch {
	case err != nil:
		return err
	case b.Mode == target.Patch, b.Mode == target.Create && nebula.CreateNeedsRead(b.Label):
		return t.Target.Write(ctx, b)
	case b.Mode == target.Delete:
		return t.delete(ctx, table, b.Changes)
	default:
		return t.insert(ctx, table, b)
	}
}

func (t *Target) insert(ctx context.Context, table *Table, b *target.Batch) error {
	p := newParcel(table.Space)
	defer p.release()
	var props wire.Buffer
	err := t.Complete(ctx, table, b, func(key *model.Key, values []model.Value) {
		props = appendProps(props[:0], table.Columns, values)
		if !table.Edge {
			p.addVertex(table.Space.Part(key.Src), key.Src, table.ID, props)
			return
		}
		for _, h := range table.halves(*key) {
			p.addHalf(table.Space.Part(h.at), h, props)
		}
	})
	if err != nil {
		return err
	}
	mode := b.Mode
	if mode == target.Insert && slices.ContainsFunc(table.Columns, func(c model.Column) bool { return c.HasDefault }) {
		// A second try may work out another default, and must replace the index entries.
		mode = target.Put
	}
	return t.send(ctx, table.Space, table.insertRequest(p, mode, columnNames(table.Columns)))
}

// insertRequest takes the names of the columns. With none, storaged does less work, but
// goes by the order of the columns that it has heard of.
func (t *Table) insertRequest(p *parcel, mode target.Mode, names []string) *request {
	method, tail := "addEdges", wire.Buffer{}.Field(1, wire.List)
	if !t.Edge {
		method, tail = "addVertices", wire.Buffer{}.Field(1, wire.Map).Map(1, wire.I32, wire.List).Int(int64(t.ID))
	}
	skipOldRow := mode == target.Insert
	tail = tail.Strings(names).BoolField(1, mode == target.Create).BoolField(1, skipOldRow)
	return p.request(method, tail)
}

func columnNames(columns []model.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func (t *Target) delete(ctx context.Context, table *Table, changes []target.Change) error {
	s, method := table.Space, "deleteTags"
	if table.Edge {
		method = "deleteEdges"
	}
	p := newParcel(s)
	defer p.release()
	for chunk := range slices.Chunk(changes, deleteRows) {
		p.reset()
		for _, change := range chunk {
			if err := table.checkKey(change.Key); err != nil {
				return err
			}
			if !table.Edge {
				p.addVertexKey(change.Key.Src, table.ID)
				continue
			}
			for _, h := range table.halves(change.Key) {
				p.add(s.Part(h.at), s.appendEdgeKey(p.encoded, h))
			}
		}
		if err := t.send(ctx, s, p.request(method, nil)); err != nil {
			return err
		}
	}
	return nil
}
