package sqlite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

const (
	// maxRowBytes keeps a row, which SQLite copies several times, within the
	// 256 MiB that a connection may use.
	maxRowBytes = 32 << 20

	// A statement of many rows takes half the time of as many statements.
	rowsPerStatement = 64
	maxParameters    = 32766
)

// Write implements target.Target. It applies all of b or nothing.
func (t *Target) Write(ctx context.Context, b *target.Batch) error {
	size := 0
	for i := range b.Changes {
		size = max(size, len(b.Changes[i].Row))
	}
	if size > maxRowBytes {
		return &target.Error{Class: target.BadRow, Err: fmt.Errorf("the row has %d bytes, and the SQLite target takes at most %d", size, maxRowBytes)}
	}
	return t.update(ctx, 0, func(s *session) error {
		w := &writer{mode: b.Mode, forms: map[string]*form{}}
		var err error
		if w.reader, err = newReader(s, b.Label, w.compare); err != nil {
			return err
		}
		switch b.Mode {
		case target.Delete:
			return w.run("DELETE FROM "+w.table.ref()+" WHERE "+w.table.byKey(), len(b.Changes), func(i int) { w.bindKey(b.Changes[i].Key) })
		case target.Patch:
			return w.patch(b.Changes)
		default:
			return w.put(b.Changes)
		}
	})
}

// A writer applies one batch.
type writer struct {
	*reader
	mode  target.Mode
	forms map[string]*form
	mask  []byte

	// What the row being patched should hold, and what compare found.
	expect        model.Row
	exists, meets bool
}

// A form holds the statements for rows that set the same columns. Leaving the
// others out lets SQLite give them their defaults.
type form struct {
	columns []string
	// group is how many rows insertGroup takes.
	group                       int
	insert, insertGroup, update *sqlite3.Stmt
}

func (w *writer) formOf(row model.Row) *form {
	w.mask = w.mask[:0]
	for range w.width {
		var v model.Value
		v, row = row.Next()
		w.mask = append(w.mask, byte(min(v.Form, model.Null)))
	}
	f := w.forms[string(w.mask)]
	if f == nil {
		f = &form{}
		for i, set := range w.mask {
			if model.Form(set) != model.Unset {
				f.columns = append(f.columns, quote(w.table.Columns[i].Name))
			}
		}
		f.group = min(rowsPerStatement, maxParameters/(len(w.table.key())+len(f.columns)))
		w.forms[string(w.mask)] = f
	}
	return f
}

// put writes whole rows, in groups wherever enough in a row have one form.
func (w *writer) put(changes []target.Change) error {
	for len(changes) > 0 {
		f, n := w.formOf(changes[0].Row), 1
		for n < min(f.group, len(changes)) && w.formOf(changes[n].Row) == f {
			n++
		}
		slot, size := &f.insert, 1
		if n == f.group {
			slot, size = &f.insertGroup, n
		}
		for i := 0; i < n; i += size {
			if err := w.insert(slot, f, changes[i:i+size]); err != nil {
				return err
			}
		}
		changes = changes[n:]
	}
	return nil
}

func (w *writer) insert(slot **sqlite3.Stmt, f *form, changes []target.Change) (err error) {
	if *slot == nil {
		if *slot, err = w.prepare(w.insertSQL(f, len(changes))); err != nil {
			return w.explain(err)
		}
	}
	w.start(*slot)
	for i := range changes {
		w.bindKey(changes[i].Key)
		w.bindRow(changes[i].Row, w.width)
	}
	return w.exec()
}

// insertSQL avoids OR REPLACE, which would delete other rows to satisfy a unique
// index of the user's. OR FAIL spares SQLite a journal for each statement.
func (w *writer) insertSQL(f *form, rows int) string {
	var resets []string
	for _, c := range w.table.Columns {
		resets = append(resets, fmt.Sprintf("%[1]s = excluded.%[1]s", quote(c.Name)))
	}
	action := "UPDATE SET " + strings.Join(resets, ", ")
	if w.mode == target.Create || len(resets) == 0 {
		action = "NOTHING"
	}
	columns := slices.Concat(w.table.key(), f.columns)
	// The alias keeps a table named excluded from hiding the new row.
	return fmt.Sprintf("INSERT OR FAIL INTO %s AS t (%s) VALUES %s ON CONFLICT (%s) DO %s", w.table.ref(), strings.Join(columns, ", "),
		repeat("("+repeat("?", len(columns))+")", rows), strings.Join(w.table.key(), ", "), action)
}

// explain names the cure for a table that a user made without a key.
func (w *writer) explain(err error) error {
	if !errors.Is(err, sqlite3.ERROR) || !strings.Contains(err.Error(), "ON CONFLICT clause does not match") {
		return err
	}
	return model.Refusef("table %q has no key; add one with: CREATE UNIQUE INDEX %s ON %s (%s)",
		w.table.Name, quote(w.table.Name+"_key"), quote(w.table.Name), strings.Join(w.table.key(), ", "))
}

// patch reads each row first, within the batch's transaction. That compares
// values as Get gives them, however they are spelt in the file.
func (w *writer) patch(changes []target.Change) error {
	lookup := w.where(w.table.byKey())
	for i, c := range changes {
		w.expect, w.exists = c.Expect, false
		err := w.run(lookup, 1, func(int) { w.bindKey(c.Key) })
		switch f := w.formOf(c.Row); {
		case err != nil, !w.exists && c.NeedsRow():
		case !w.exists:
			err = w.insert(&f.insert, f, changes[i:i+1])
		case w.meets && len(f.columns) > 0:
			err = w.update(f, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// compare is the visit of a patch's read.
func (w *writer) compare(_ model.Key, stored model.Row) error {
	w.exists, w.meets = true, true
	for expect := w.expect; len(expect) > 0; {
		var want, have model.Value
		want, expect = expect.Next()
		have, stored = stored.Next()
		w.meets = w.meets && (want.Form == model.Unset || want.Equal(have))
	}
	return nil
}

func (w *writer) update(f *form, c target.Change) (err error) {
	if f.update == nil {
		f.update, err = w.prepare(fmt.Sprintf("UPDATE %s SET %s = ? WHERE %s", w.table.ref(), strings.Join(f.columns, " = ?, "), w.table.byKey()))
		if err != nil {
			return err
		}
	}
	w.start(f.update)
	w.bindRow(c.Row, w.width)
	w.bindKey(c.Key)
	return w.exec()
}
