package expression

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// ErrTextAndNumber is the error of a comparison that could only ever be false.
var ErrTextAndNumber = errors.New("compares text with a number; quote the number, convert the text with int() or float(), or read the field in a prop of a number type")

var comparisons = map[string]func(a, b any) (bool, error){
	"==": equal,
	"!=": func(a, b any) (bool, error) {
		same, err := equal(a, b)
		return !same, err
	},
	"<":  ordering(runtime.Less),
	"<=": ordering(runtime.LessOrEqual),
	">":  ordering(runtime.More),
	">=": ordering(runtime.MoreOrEqual),
	"in": contains,
}

// equal takes null for the empty text, since an empty cell is null.
func equal(a, b any) (bool, error) {
	if a == nil && b == "" || a == "" && b == nil {
		return true, nil
	}
	a, b, err := alike(a, b)
	return err == nil && runtime.Equal(a, b), err
}

// ordering is false for null, as in SQL.
func ordering(holds func(a, b any) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		if a == nil || b == nil {
			return false, nil
		}
		a, b, err := alike(a, b)
		return err == nil && holds(a, b), err
	}
}

func contains(needle, haystack any) (bool, error) {
	list := reflect.ValueOf(haystack)
	if list.Kind() != reflect.Slice {
		return runtime.In(needle, haystack), nil
	}
	// In a list of both texts and numbers, some items can be compared.
	var mismatch error
	comparable := false
	for i := range list.Len() {
		same, err := equal(needle, list.Index(i).Interface())
		if same {
			return true, nil
		}
		if err != nil {
			mismatch = err
		}
		comparable = comparable || err == nil
	}
	if comparable {
		return false, nil
	}
	return false, mismatch
}

// alike converts one operand to the other's type, where that has one meaning.
func alike(a, b any) (any, any, error) {
	a, err := convert(a, b)
	if err != nil {
		return nil, nil, err
	}
	b, err = convert(b, a)
	return a, b, err
}

func convert(v, like any) (any, error) {
	_, isText := v.(string)
	switch like.(type) {
	case int, int64, float64:
		if isText {
			return nil, ErrTextAndNumber
		}
	case bool:
		if isText || v == 0 || v == 1 {
			holds, err := truth(v)
			if err != nil {
				return nil, fmt.Errorf("what is compared with a bool %w", err)
			}
			return holds, nil
		}
	case time.Time:
		if v != nil {
			return moment(v)
		}
	}
	return v, nil
}

var (
	boolParser     = value.Plain(model.Bool)
	dateTimeParser = value.Plain(model.DateTime)
	timeParser     = value.Plain(model.Time)
)

func truth(v any) (bool, error) {
	if holds, isBool := v.(bool); isBool || v == nil {
		return holds, nil
	}
	parsed, err := boolParser.Parse(fmt.Append(nil, v), value.Text)
	return parsed.Int != 0, err
}

// moment reads a time from itself, from text or from seconds since 1970.
func moment(v any) (time.Time, error) {
	switch v := v.(type) {
	case time.Time:
		return v, nil
	case int:
		return time.Unix(int64(v), 0).UTC(), nil
	case string:
		for _, parser := range []*value.Parser{dateTimeParser, timeParser} {
			if parsed, err := parser.Parse([]byte(v), value.Text); err == nil && parsed.Given() {
				return value.TimeOf(model.DateTime, parsed), nil
			}
		}
	}
	return time.Time{}, errors.New("needs a time, or text such as 2024-02-29T12:00:00Z")
}
