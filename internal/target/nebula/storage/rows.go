package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// errNeedsGraphd marks a row that graphd has to complete or check.
var errNeedsGraphd = errors.New("the row needs graphd")

// Complete passes each row of an Insert, Put or Create to direct, with a value
// for every column of the table, checked as the server would check it. Defaults
// are filled in, so that both halves of an edge get the same, and a point is
// given as WKB. The values are valid only during the call.
//
// Rows that only graphd can complete or check are written through it instead:
// those with a line or a polygon, or that take a default such as rand32().
func (t *Target) Complete(ctx context.Context, table *Table, b *target.Batch, direct func(*model.Key, []model.Value)) error {
	c := newCompleter(table, len(b.Label.Columns))
	var others []target.Change
	for i := range b.Changes {
		change := &b.Changes[i]
		switch err := c.complete(change); {
		case err == nil:
			direct(&change.Key, c.values)
		case errors.Is(err, errNeedsGraphd):
			others = append(others, *change)
		default:
			return &target.Error{Class: target.BadRow, Err: err}
		}
	}
	if len(others) == 0 {
		return nil
	}
	return t.Target.Write(ctx, &target.Batch{Label: b.Label, Mode: b.Mode, Changes: others})
}

type completer struct {
	table            *Table
	given            int
	defaults, values []model.Value
	// anyOf has, for each column, the form of which it takes every value, if any.
	anyOf  []model.Form
	points []byte
}

func newCompleter(table *Table, given int) *completer {
	c := &completer{table: table, given: given, values: make([]model.Value, len(table.Columns)), anyOf: make([]model.Form, len(table.Columns))}
	now := time.Now()
	for _, columnDefault := range table.defaults {
		c.defaults = append(c.defaults, columnDefault(now))
	}
	for i, column := range table.Columns {
		if kind := column.Type.Kind; kind == model.String || kind == model.Int64 || kind == model.Double {
			c.anyOf[i] = rules[kind].form
		}
	}
	return c
}

func (c *completer) complete(change *target.Change) error {
	if err := c.table.checkKey(change.Key); err != nil {
		return err
	}
	c.points = c.points[:0]
	row := change.Row
	for i := range c.values {
		v := &c.values[i]
		if v.Form = model.Unset; i < c.given {
			row = row.Cut(v)
		}
		if v.Form == model.Unset {
			*v = c.defaults[i]
		} else if v.Form == c.anyOf[i] {
			continue
		}
		if err := c.check(&c.table.Columns[i], v); err != nil {
			return fmt.Errorf("%s: %w", c.table.Columns[i].Name, err)
		}
	}
	return nil
}

const (
	maxTimestamp = 9223372036
	// The days since 1970 on which a year fits in 16 bits.
	minDay, maxDay = -12687428, 11248737
)

// rules holds the form of each kind's values, and the range of the integers.
var rules = [...]struct {
	form     model.Form
	min, max int64
}{
	model.String:      {form: model.Bytes},
	model.FixedString: {form: model.Bytes},
	model.Bool:        {model.Integer, 0, 1},
	model.Int8:        {model.Integer, math.MinInt8, math.MaxInt8},
	model.Int16:       {model.Integer, math.MinInt16, math.MaxInt16},
	model.Int32:       {model.Integer, math.MinInt32, math.MaxInt32},
	model.Int64:       {model.Integer, math.MinInt64, math.MaxInt64},
	model.Float:       {form: model.Real},
	model.Double:      {form: model.Real},
	model.Date:        {model.Integer, minDay, maxDay},
	model.Time:        {model.Integer, 0, dayMicros - 1},
	model.DateTime:    {model.Integer, minDay * dayMicros, (maxDay+1)*dayMicros - 1},
	model.Timestamp:   {model.Integer, 0, maxTimestamp},
	model.Duration:    {form: model.Span},
	model.Geography:   {form: model.Bytes},
	model.Point:       {form: model.Bytes},
	model.LineString:  {form: model.Bytes},
	model.Polygon:     {form: model.Bytes},
}

func (c *completer) check(column *model.Column, v *model.Value) error {
	kind := column.Type.Kind
	rule := &rules[kind]
	switch {
	case v.Form == model.Unset:
		return errNeedsGraphd
	case v.Form == model.Null && column.NotNull:
		return errors.New("the column is NOT NULL, and the row has no value for it")
	case v.Form == model.Null:
		return nil
	case v.Form != rule.form:
		return fmt.Errorf("the value is not of type %v", column.Type)
	case v.Form == model.Integer && (v.Int < rule.min || v.Int > rule.max),
		kind == model.Float && math.Abs(v.Float()) > math.MaxFloat32:
		return fmt.Errorf("the value is out of range for %v", column.Type)
	case kind == model.FixedString && (len(v.Text) > column.Type.Size || bytes.IndexByte(v.Text, 0) >= 0):
		return fmt.Errorf("%v would cut the text, which is too long or holds a NUL", column.Type)
	case kind == model.LineString, kind == model.Polygon:
		return errNeedsGraphd
	case kind == model.Geography, kind == model.Point:
		start := len(c.points)
		var ok bool
		if c.points, ok = appendPointWKB(c.points, v.Text); !ok {
			return errNeedsGraphd
		}
		v.Text = c.points[start:]
	}
	return nil
}
