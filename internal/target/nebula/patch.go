package nebula

import (
	"context"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// testsPerGroup keeps the condition on a wide row within graphd's depth of 512,
// of which each AND in a row takes one.
const testsPerGroup = 64

// patch sends one statement for each row, which is some forty times slower than
// an INSERT but is the only atomic way to keep the other columns.
func (w writer) patch(ctx context.Context, changes []target.Change) error {
	// A statement must set something. A row that sets nothing only has to exist.
	var setting, blank []target.Change
	for _, change := range changes {
		if w.setsAny(change.Row) {
			setting = append(setting, change)
		} else if !change.NeedsRow() {
			blank = append(blank, change)
		}
	}
	if len(blank) > 0 {
		if err := w.create(ctx, blank); err != nil {
			return err
		}
	}
	return w.set(ctx, setting)
}

// set patches rows. An UPDATE that finds no row ends its request, so the changes
// are then sent again in halves, until that one stands alone.
func (w writer) set(ctx context.Context, changes []target.Change) error {
	err := w.trySet(ctx, changes)
	if !says(err, rowAbsent) {
		return err
	}
	half := len(changes) / 2
	if half == 0 {
		return nil
	}
	if err := w.set(ctx, changes[:half]); err != nil {
		return err
	}
	return w.set(ctx, changes[half:])
}

func (w writer) trySet(ctx context.Context, changes []target.Change) error {
	subject := w.noun() + " ON " + QuoteName(w.label.Name) + " "
	names := make([]string, len(w.label.Columns))
	for i, column := range w.label.Columns {
		names[i] = QuoteName(column.Name)
	}
	l := list{separator: ";", maxItems: patchesPerRequest, writes: true}
	return w.runList(ctx, l, len(changes), func(b []byte, i int) ([]byte, error) {
		change, verb := &changes[i], "UPSERT "
		if change.NeedsRow() {
			verb = "UPDATE "
		}
		b = appendKey(append(append(b, verb...), subject...), w.ids, change.Key, w.label.Edge)
		b, err := w.appendSet(b, names, change.Row)
		return w.appendWhen(b, names, change.Expect), err
	})
}

func (w writer) setsAny(row model.Row) bool {
	for range w.label.Columns {
		var v model.Value
		if v, row = row.Next(); v.Form != model.Unset {
			return true
		}
	}
	return false
}

func (w writer) appendSet(b []byte, names []string, row model.Row) ([]byte, error) {
	joint := " SET "
	for i, name := range names {
		var v model.Value
		if v, row = row.Next(); v.Form == model.Unset {
			continue
		}
		column := &w.label.Columns[i]
		if err := checkValue(column, v); err != nil {
			return nil, err
		}
		b = appendValue(append(append(append(b, joint...), name...), '='), column.Type.Kind, v)
		joint = ","
	}
	return b, nil
}

func (w writer) appendWhen(b []byte, names []string, expect model.Row) []byte {
	if len(expect) == 0 {
		return b
	}
	tests := 0
	for i, name := range names {
		var v model.Value
		if v, expect = expect.Next(); v.Form == model.Unset {
			continue
		}
		joint := " AND "
		if tests == 0 {
			joint = " WHEN ("
		} else if tests%testsPerGroup == 0 {
			joint = ") AND ("
		}
		b = appendEquals(append(b, joint...), name, w.label.Columns[i].Type.Kind, v)
		tests++
	}
	if tests > 0 {
		b = append(b, ')')
	}
	return b
}

// appendEquals spells a test that is true only if the column holds exactly v.
func appendEquals(b []byte, name string, kind model.Kind, v model.Value) []byte {
	switch v.Form {
	case model.Null:
		return append(append(b, name...), " IS NULL"...)
	case model.Real:
		// == would allow a difference of 1e-8, and never match NaN.
		b = append(append(append(b, "hash("...), name...), ")==hash("...)
		return append(appendValue(b, kind, v), ')')
	default:
		return appendValue(append(append(b, name...), "=="...), kind, v)
	}
}
