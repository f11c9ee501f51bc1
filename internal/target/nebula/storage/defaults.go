package storage

import (
	"encoding/binary"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// columnDefault gives the value of a column that a row leaves unset, or Unset
// if only the server can work it out.
type columnDefault func(now time.Time) model.Value

// clocks are the functions that need nothing but the time.
var clocks = map[string]columnDefault{
	"now":       func(now time.Time) model.Value { return model.IntValue(now.Unix()) },
	"timestamp": func(now time.Time) model.Value { return model.IntValue(now.Unix()) },
	"date":      func(now time.Time) model.Value { return model.IntValue(now.Unix() / daySeconds) },
	"time":      func(now time.Time) model.Value { return model.IntValue(now.UnixMicro() % dayMicros) },
	"datetime":  func(now time.Time) model.Value { return model.IntValue(now.UnixMicro()) },
}

// parseDefault reads an expression as metad stores it: a byte for its kind, then
// for a constant its Value, and for a call its name and number of arguments.
// graphd has folded whatever can be folded into a constant.
func parseDefault(expression []byte) columnDefault {
	const constantKind = 0
	var constant model.Value
	switch {
	case len(expression) == 0:
		constant = model.NullValue()
	case expression[0] == constantKind:
		r := wire.NewReader(expression[1:])
		if v := readValue(&r); r.Err() == nil {
			constant = v
		}
	default:
		for name, clock := range clocks {
			call := append(binary.LittleEndian.AppendUint64(nil, uint64(len(name))), name...)
			if string(expression[1:]) == string(binary.LittleEndian.AppendUint64(call, 0)) {
				return clock
			}
		}
	}
	return func(time.Time) model.Value { return constant }
}
