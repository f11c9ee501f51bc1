package typed

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strconv"
	"time"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/value"
)

// An encoder adds one value, which is addressable, to a batch. All that can be
// known from the value's type was decided when the encoder was made.
type encoder func(*batch, reflect.Value)

// Layout says how the structs of one type become records.
type Layout struct{ members []member }

type member struct {
	name []byte
	// opening is the JSON before the value.
	opening string
	index   []int
	encode  encoder
}

func (l *Layout) add(f *field, encode encoder) {
	opening := string(value.AppendQuoted(nil, []byte(f.name))) + ":"
	if len(l.members) > 0 {
		opening = "," + opening
	}
	l.members = append(l.members, member{[]byte(f.name), opening, f.Index, encode})
}

func (l *Layout) encode(b *batch, v reflect.Value) {
	b.open(source.Object, len(l.members), '{')
	b.layouts = append(b.layouts, l)
	for i := range l.members {
		m := &l.members[i]
		b.text = append(b.text, m.opening...)
		m.encode(b, v.FieldByIndex(m.index))
	}
	b.text = append(b.text, '}')
}

// asItem encodes a struct for `each`. One that is not among many is a list of one.
func (l *Layout) asItem(t reflect.Type, many bool) encoder {
	encode := throughPointer(t, l.encode)
	if many {
		return encode
	}
	return func(b *batch, v reflect.Value) {
		b.open(source.List, 1, '[')
		encode(b, v)
		b.text = append(b.text, ']')
	}
}

// itemOf returns the type of a slice's items, or else t.
func itemOf(t reflect.Type) (item reflect.Type, many bool) {
	if t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 {
		return t.Elem(), true
	}
	return t, false
}

// repeated turns the encoder of itemOf(t) into that of t.
func repeated(t reflect.Type, encode encoder) encoder {
	if _, many := itemOf(t); !many {
		return encode
	}
	return func(b *batch, v reflect.Value) {
		b.open(source.List, v.Len(), '[')
		for i := range v.Len() {
			if i > 0 {
				b.text = append(b.text, ',')
			}
			encode(b, v.Index(i))
		}
		b.text = append(b.text, ']')
	}
}

// throughPointer turns the encoder of pointee(t) into that of t.
func throughPointer(t reflect.Type, encode encoder) encoder {
	if t.Kind() != reflect.Pointer {
		return encode
	}
	return nullIfZero(func(b *batch, v reflect.Value) { encode(b, v.Elem()) })
}

func nullIfZero(encode encoder) encoder {
	return func(b *batch, v reflect.Value) {
		if v.IsZero() {
			b.null()
		} else {
			encode(b, v)
		}
	}
}

// scalar reads a single value of the type t: the field itself, or an item of it.
func (c *compiler) scalar(f *field, t reflect.Type) (job.Value, encoder) {
	declared, known := model.ParseType(cmp.Or(f.options["type"], "string"))
	if !known {
		c.refuseField(f, "unknown type %q%s", f.options["type"], suggest.Hint(f.options["type"], model.KindNames))
	}
	natural, encode := scalarEncoder(pointee(t), declared.Kind, f.name)
	if encode == nil {
		c.refuseField(f, "%s is not a single value; use a string, bool, number, time or encoding.TextMarshaler, or add type=json, link=TYPE or child=TYPE", t)
	}
	if encode = throughPointer(t, encode); f.has("omitzero") {
		encode = nullIfZero(encode)
	}
	return job.Value{Field: f.name, Type: cmp.Or(f.options["type"], model.KindNames[natural]), Truncate: f.has("truncate")}, encode
}

// numberKinds has the narrowest column for each kind of Go number. The largest
// uint64 values fit none, and are rejects.
var numberKinds = map[reflect.Kind]model.Kind{
	reflect.Int8: model.Int8, reflect.Int16: model.Int16, reflect.Int32: model.Int32, reflect.Int64: model.Int64, reflect.Int: model.Int64,
	reflect.Uint8: model.Int16, reflect.Uint16: model.Int32, reflect.Uint32: model.Int64, reflect.Uint64: model.Int64, reflect.Uint: model.Int64,
	reflect.Float32: model.Float, reflect.Float64: model.Double,
}

// scalarEncoder returns the column that suits t, and a nil encoder if none does.
func scalarEncoder(t reflect.Type, declared model.Kind, name string) (model.Kind, encoder) {
	number, isNumber := numberKinds[t.Kind()]
	switch zero := reflect.Zero(t); {
	case declared == model.JSON && t.Kind() != reflect.String:
		return model.JSON, nullIfZeroReference(t, marshalled(name, func(v reflect.Value) ([]byte, error) { return json.Marshal(v.Addr().Interface()) }))
	case t == reflect.TypeFor[time.Time]():
		return model.DateTime, timeEncoder(declared)
	case t == reflect.TypeFor[time.Duration]():
		return model.Duration, func(b *batch, v reflect.Value) { b.string(name, time.Duration(v.Int()).String()) }
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return model.String, marshalled(name, func(v reflect.Value) ([]byte, error) {
			return v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
		})
	case t.Kind() == reflect.String:
		return model.String, func(b *batch, v reflect.Value) { b.string(name, v.String()) }
	case t.Kind() == reflect.Bool:
		return model.Bool, func(b *batch, v reflect.Value) { b.literal(source.Bool, strconv.AppendBool(b.text, v.Bool())) }
	case !isNumber:
		return 0, nil
	case zero.CanInt():
		return number, func(b *batch, v reflect.Value) { b.literal(source.Number, strconv.AppendInt(b.text, v.Int(), 10)) }
	case zero.CanUint():
		return number, func(b *batch, v reflect.Value) { b.literal(source.Number, strconv.AppendUint(b.text, v.Uint(), 10)) }
	default:
		bits := t.Bits()
		return number, func(b *batch, v reflect.Value) { b.literal(source.Number, rows.AppendFloat(b.text, v.Float(), bits)) }
	}
}

// nullIfZeroReference makes a nil map, slice or interface null, not the text "null".
func nullIfZeroReference(t reflect.Type, encode encoder) encoder {
	if kind := t.Kind(); kind == reflect.Map || kind == reflect.Slice || kind == reflect.Interface {
		return nullIfZero(encode)
	}
	return encode
}

func marshalled(name string, marshal func(reflect.Value) ([]byte, error)) encoder {
	return func(b *batch, v reflect.Value) {
		if text, err := marshal(v); err != nil {
			b.unreadable(name, err)
		} else {
			b.string(name, string(text))
		}
	}
}

func timeEncoder(declared model.Kind) encoder {
	return func(b *batch, v reflect.Value) {
		t, _ := reflect.TypeAssert[time.Time](v)
		if t.IsZero() {
			b.null()
			return
		}
		// A date is the one on the calendar of the time's own zone.
		if declared != model.Date {
			t = t.UTC()
		}
		b.text = append(b.text, '"')
		b.literal(source.String, t.AppendFormat(b.text, time.RFC3339Nano))
		b.text = append(b.text, '"')
	}
}
