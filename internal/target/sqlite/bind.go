package sqlite

import (
	"bytes"
	"math"
	"strconv"
	"unsafe"

	"github.com/ncruces/go-sqlite3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// A binder fills a statement's parameters from left to right. What SQLite has no
// type for is stored as dump spells it.
type binder struct {
	table *table
	stmt  *sqlite3.Stmt
	last  int
	err   error
	text  []byte
}

func (b *binder) start(stmt *sqlite3.Stmt) { b.stmt, b.last = stmt, 0 }

// exec runs the statement, unless a parameter could not be bound.
func (b *binder) exec() error {
	if b.err != nil {
		return b.err
	}
	return b.stmt.Exec()
}

// query is exec for a statement with result rows.
func (b *binder) query(each func(*sqlite3.Stmt) error) error {
	if b.err != nil {
		return b.err
	}
	return step(b.stmt, each)
}

func (b *binder) next() int {
	b.last++
	return b.last
}

func (b *binder) keep(err error) {
	if err != nil {
		b.err = err
	}
}

func (b *binder) bindText(text []byte) {
	// BindText copies the string before it returns. BindRawText would allocate
	// for long text, and take empty text for null.
	b.keep(b.stmt.BindText(b.next(), unsafe.String(unsafe.SliceData(text), len(text))))
}

func (b *binder) bindID(id model.ID) {
	if b.table.intIDs {
		b.keep(b.stmt.BindInt64(b.next(), id.Int()))
	} else {
		b.bindText(id)
	}
}

func (b *binder) bindKey(key model.Key) {
	b.bindID(key.Src)
	if b.table.Edge {
		b.bindID(key.Dst)
		b.keep(b.stmt.BindInt64(b.next(), key.Rank))
	}
}

// bindRow binds those of the first width columns that are not Unset.
func (b *binder) bindRow(row model.Row, width int) {
	for column := range width {
		var v model.Value
		if v, row = row.Next(); v.Form != model.Unset {
			b.bindValue(column, v)
		}
	}
}

func (b *binder) bindValue(column int, v model.Value) {
	typ := b.table.Columns[column].Type
	switch {
	case v.Form == model.Null:
		b.keep(b.stmt.BindNull(b.next()))
	case b.table.coerces[column] && spoiltByCoercion(v):
		// Only columns that users declared do this, and only a blob escapes it.
		b.text = value.Append(b.text[:0], typ, v)
		b.keep(b.stmt.BindBlob(b.next(), b.text))
	case v.Form == model.Bytes:
		b.bindText(v.Text)
	case v.Form == model.Integer && !storedAsText(typ.Kind):
		b.keep(b.stmt.BindInt64(b.next(), v.Int))
	case v.Form == model.Real && !math.IsNaN(v.Float()): // SQLite would store NaN as null.
		b.keep(b.stmt.BindFloat(b.next(), b.readable(typ.Kind, v.Float())))
	default:
		b.text = value.Append(b.text[:0], typ, v)
		b.bindText(b.text)
	}
}

func storedAsText(kind model.Kind) bool {
	return kind == model.Date || kind == model.Time || kind == model.DateTime
}

// spoiltByCoercion is true for -0.0, and for text that may be taken for a number.
func spoiltByCoercion(v model.Value) bool {
	if v.Form == model.Real {
		return v.Float() == 0 && math.Signbit(v.Float())
	}
	return len(v.Text) > 0 && len(bytes.Trim(v.Text, "0123456789+-.eE \t\n\v\f\r")) == 0
}

// readable turns the 32-bit 0.1 into the double 0.1, so that queries find it.
func (b *binder) readable(kind model.Kind, f float64) float64 {
	if kind != model.Float {
		return f
	}
	b.text = strconv.AppendFloat(b.text[:0], f, 'g', -1, 32)
	if short, err := strconv.ParseFloat(string(b.text), 64); err == nil && float32(short) == float32(f) {
		return short
	}
	return f
}
