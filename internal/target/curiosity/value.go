package curiosity

import (
	"encoding/json"
	"math"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

func quoted(text []byte) json.RawMessage { return value.AppendQuoted(nil, text) }

// encodeValue spells a value that is not null as the official client does.
func encodeValue(column model.Column, v model.Value) (json.RawMessage, error) {
	switch kind := column.Type.Kind; {
	case v.Form == model.Real && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return nil, badRowf("%s is %v, which JSON cannot carry", column.Name, v.Float())
	case value.IsTemporal(kind):
		moment, layout := value.TimeOf(kind, v), "2006-01-02T15:04:05.000000-07:00"
		if moment.Year() < 1 || moment.Year() > 9999 {
			return nil, badRowf("%s is outside the years 1 to 9999", column.Name)
		}
		if moment.Nanosecond() == 0 {
			layout = "2006-01-02T15:04:05-07:00"
		}
		return quoted(moment.AppendFormat(nil, layout)), nil
	default:
		return value.AppendJSON(nil, column.Type, v), nil
	}
}

// decodeValue reads a field. What is not of its column's kind is null, and so
// differs from any value that it should have.
func decodeValue(kind model.Kind, field json.RawMessage) model.Value {
	text, origin := []byte(field), value.Number
	var unquoted *string
	if json.Unmarshal(field, &unquoted) == nil && unquoted != nil {
		text, origin = []byte(*unquoted), value.Text
	}
	if value.IsText(kind) {
		if kind = model.String; origin != value.Text {
			return model.NullValue()
		}
	}
	v, err := value.Plain(kind).Parse(text, origin)
	if err != nil {
		return model.NullValue()
	}
	return v
}
