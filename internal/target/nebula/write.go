package nebula

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

const (
	// deletesPerRequest is small because, with an index, storaged's time grows
	// with the square of the keys that it locks.
	deletesPerRequest = 512
	// patchesPerRequest stays under graphd's plan depth of 512, of which the
	// UPSERT of an edge takes two.
	patchesPerRequest = 200
)

// Write implements target.Target. It cuts a batch into several requests where
// graphd's limits call for that.
func (t *Target) Write(ctx context.Context, b *target.Batch) error {
	space, err := t.spaceFor(ctx, b.Label)
	if err != nil {
		return err
	}
	for i := range b.Changes {
		if err := CheckKey(space.Space, b.Changes[i].Key, b.Label.Edge); err != nil {
			return err
		}
	}
	w := writer{t, space.Space, b.Label}
	switch b.Mode {
	case target.Insert:
		return w.insert(ctx, "IGNORE_EXISTED_INDEX ", b.Changes)
	case target.Put:
		return w.insert(ctx, "", b.Changes)
	case target.Create:
		return w.create(ctx, b.Changes)
	case target.Patch:
		return w.patch(ctx, b.Changes)
	case target.Delete:
		return w.delete(ctx, b.Changes)
	default:
		return fmt.Errorf("unknown write mode %d", b.Mode)
	}
}

// writer renders and sends changes of one label, whose keys have been checked.
type writer struct {
	*Target
	ids   model.Space
	label *model.Label
}

func (w writer) noun() string {
	if w.label.Edge {
		return "EDGE"
	}
	return "VERTEX"
}

// insert replaces whole rows. Only leaving a column out selects its default, so
// rows that leave out different columns need statements of their own.
func (w writer) insert(ctx context.Context, option string, changes []target.Change) error {
	omitted := make([]byte, len(w.label.Columns))
	if !slices.ContainsFunc(w.label.Columns, func(c model.Column) bool { return c.HasDefault }) {
		return w.insertAlike(ctx, option, string(omitted), changes)
	}
	groups := map[string]*[]target.Change{}
	for _, change := range changes {
		row := change.Row
		for i, column := range w.label.Columns {
			var v model.Value
			v, row = row.Next()
			if omitted[i] = 0; v.Form == model.Unset && column.HasDefault {
				omitted[i] = 1
			}
		}
		group := groups[string(omitted)]
		if group == nil {
			group = new([]target.Change)
			groups[string(omitted)] = group
		}
		*group = append(*group, change)
	}
	for omitted, group := range groups {
		if err := w.insertAlike(ctx, option, omitted, *group); err != nil {
			return err
		}
	}
	return nil
}

// insertAlike lists the columns whose byte in omitted is 0.
func (w writer) insertAlike(ctx context.Context, option, omitted string, changes []target.Change) error {
	var names []string
	for i, column := range w.label.Columns {
		if omitted[i] == 0 {
			names = append(names, QuoteName(column.Name))
		}
	}
	head := fmt.Sprintf("INSERT %s %s%s(%s) VALUES ", w.noun(), option, QuoteName(w.label.Name), strings.Join(names, ","))
	return w.runList(ctx, list{head: head, separator: ",", writes: true}, len(changes), func(b []byte, i int) ([]byte, error) {
		return w.appendRow(b, &changes[i], omitted)
	})
}

func (w writer) appendRow(b []byte, change *target.Change, omitted string) ([]byte, error) {
	b = append(appendKey(b, w.ids, change.Key, w.label.Edge), ":("...)
	row, start := change.Row, len(b)
	for i := range w.label.Columns {
		var v model.Value
		if v, row = row.Next(); omitted[i] != 0 {
			continue
		}
		column := &w.label.Columns[i]
		if err := checkValue(column, v); err != nil {
			return nil, err
		}
		if len(b) > start {
			b = append(b, ',')
		}
		b = appendValue(b, column.Type.Kind, v)
	}
	return append(b, ')'), nil
}

func (w writer) delete(ctx context.Context, changes []target.Change) error {
	// DELETE VERTEX would take the other tags along.
	head := "DELETE TAG " + QuoteName(w.label.Name) + " FROM "
	if w.label.Edge {
		head = "DELETE EDGE " + QuoteName(w.label.Name) + " "
	}
	l := list{head: head, separator: ",", maxItems: deletesPerRequest, writes: true}
	return w.runList(ctx, l, len(changes), func(b []byte, i int) ([]byte, error) {
		return appendKey(b, w.ids, changes[i].Key, w.label.Edge), nil
	})
}
