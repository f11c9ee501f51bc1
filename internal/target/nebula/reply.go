package nebula

import (
	"errors"

	"github.com/vesoft-inc/fbthrift/thrift/lib/go/thrift"
	ngtypes "github.com/vesoft-inc/nebula-go/v3/nebula"
	"github.com/vesoft-inc/nebula-go/v3/nebula/graph"

	"github.com/idemgraph/idemgraph/internal/model"
)

// The Thrift field numbers of ExecutionResponse, DataSet and Row.
const (
	fieldResult    = 0
	fieldErrorCode = 1
	fieldData      = 3
	fieldErrorText = 5
	fieldPlan      = 6
	fieldRows      = 2
	fieldValues    = 1
)

// The Thrift field numbers of the union Value.
const (
	valueBool      = 2
	valueInt       = 3
	valueFloat     = 4
	valueString    = 5
	valueDate      = 6
	valueTime      = 7
	valueDateTime  = 8
	valueGeography = 16
	valueDuration  = 17
)

// reply decodes graphd's answer as it arrives. The generated decoder would hold
// the whole result, at some two hundred bytes a value.
type reply struct {
	*request
	status ServerError
	rowErr error
	values []model.Value
}

// Read implements thrift.IResponse.
func (r *reply) Read(p thrift.Protocol) error {
	answered := false
	err := readField(p, fieldResult, func() error {
		answered = true
		return r.readResponse(p)
	})
	if err == nil && !answered {
		return errors.New("the answer is empty")
	}
	return err
}

func (r *reply) readResponse(p thrift.Protocol) error {
	return readStruct(p, func(field int16, kind thrift.Type) (err error) {
		switch {
		case field == fieldErrorCode:
			var code int32
			code, err = p.ReadI32()
			r.status.Code = ngtypes.ErrorCode(code)
		case field == fieldErrorText:
			r.status.Message, err = p.ReadString()
		case field == fieldData && r.row != nil && r.status.Code == ngtypes.ErrorCode_SUCCEEDED:
			err = readListField(p, fieldRows, func() error { return r.readRow(p) })
		case field == fieldPlan:
			r.plan = graph.NewPlanDescription()
			err = r.plan.Read(p)
		default:
			err = p.Skip(kind)
		}
		return err
	})
}

func (r *reply) readRow(p thrift.Protocol) error {
	r.values = r.values[:0]
	err := readListField(p, fieldValues, func() error {
		var v model.Value // The server's "empty" has no field, and stays Unset.
		err := readStruct(p, func(field int16, kind thrift.Type) (err error) {
			v, err = readValue(p, field, kind)
			return err
		})
		r.values = append(r.values, v)
		return err
	})
	// After an error the rest is still read, which keeps the session usable.
	if err == nil && r.rowErr == nil {
		r.rowErr = r.row(r.values)
	}
	return err
}

// readValue reads one member of the union Value. What no column can hold, such
// as a list, reads as null.
func readValue(p thrift.Protocol, field int16, kind thrift.Type) (model.Value, error) {
	switch field {
	case valueBool:
		b, err := p.ReadBool()
		return model.BoolValue(b), err
	case valueInt:
		n, err := p.ReadI64()
		return model.IntValue(n), err
	case valueFloat:
		f, err := p.ReadDouble()
		return model.FloatValue(f), err
	case valueString:
		text, err := p.ReadBinary()
		return model.TextValue(text), err
	case valueDate:
		var d ngtypes.Date
		err := d.Read(p)
		return DateValue(d), err
	case valueTime:
		var t ngtypes.Time
		err := t.Read(p)
		return TimeValue(t), err
	case valueDateTime:
		var t ngtypes.DateTime
		err := t.Read(p)
		return DateTimeValue(t), err
	case valueDuration:
		var d ngtypes.Duration
		err := d.Read(p)
		return model.SpanValue(d.Months, d.Seconds*microsPerSecond+int64(d.Microseconds)), err
	case valueGeography:
		var g ngtypes.Geography
		if err := g.Read(p); err != nil {
			return model.Value{}, err
		}
		return GeographyValue(&g), nil
	default:
		return model.NullValue(), p.Skip(kind)
	}
}

// readStruct calls read for each field, which must consume it.
func readStruct(p thrift.Protocol, read func(field int16, kind thrift.Type) error) error {
	if _, err := p.ReadStructBegin(); err != nil {
		return err
	}
	for {
		_, kind, field, err := p.ReadFieldBegin()
		if err != nil {
			return err
		}
		if kind == thrift.STOP {
			return p.ReadStructEnd()
		}
		if err := read(field, kind); err != nil {
			return err
		}
	}
}

// readField reads one field of a struct and skips the others.
func readField(p thrift.Protocol, want int16, read func() error) error {
	return readStruct(p, func(field int16, kind thrift.Type) error {
		if field != want {
			return p.Skip(kind)
		}
		return read()
	})
}

// readListField is readField for a list, and calls read for each element.
func readListField(p thrift.Protocol, want int16, read func() error) error {
	return readField(p, want, func() error {
		_, size, err := p.ReadListBegin()
		for ; err == nil && size > 0; size-- {
			err = read()
		}
		return err
	})
}
