package expression

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/conf"
	"github.com/itchyny/timefmt-go"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/value"
)

// The rewriter's own functions have names that no expression can spell.
const (
	loadFunction  = "load field"
	truthFunction = "as condition"
)

type function struct {
	run        func(arguments ...any) (any, error)
	signatures []any
}

var oneArgument = []any{new(func(any) any)}

// functions are ours, and those of the library that would otherwise depend on
// the machine's zone or on the order of a Go map. Null gives null.
var functions = map[string]function{
	"md5":      {md5Hex, oneArgument},
	"hash":     {ngqlHash, oneArgument},
	"byteLen":  {byteLength, oneArgument},
	"strftime": {strftime, []any{new(func(any, string) any), new(func(any, string, string) any)}},
	"date":     {date, []any{new(func(any) any), new(func(any, string) any), new(func(any, string, string) any)}},
	"timezone": {func(a ...any) (any, error) { return zoneNamed(a[0]) }, []any{new(func(string) *time.Location)}},
	"keys":     {members(func(name string, _ any) any { return name }), oneArgument},
	"values":   {members(func(_ string, v any) any { return v }), oneArgument},
	"toPairs":  {members(func(name string, v any) any { return []any{name, v} }), oneArgument},
}

func addFunctions(config *conf.Config) {
	for name, f := range functions {
		expr.DisableBuiltin(name)(config)
		delete(config.Builtins, name)
		expr.Function(name, func(arguments ...any) (any, error) {
			if arguments[0] == nil {
				return nil, nil
			}
			return f.run(arguments...)
		}, f.signatures...)(config)
	}
	for operator, compare := range comparisons {
		expr.Function(operator, func(a ...any) (any, error) { return own(compare(a[0], a[1])) }, new(func(any, any) bool))(config)
	}
	expr.Function(truthFunction, func(a ...any) (any, error) {
		holds, err := truth(a[0])
		if err != nil {
			return nil, ownError{fmt.Errorf("a condition %w", err)}
		}
		return holds, nil
	}, new(func(any) bool))(config)
	expr.Function(loadFunction, func(a ...any) (any, error) { return own(a[0].(Env).Field(a[1].(int))) })(config)
}

func own(result any, err error) (any, error) {
	if err != nil {
		return nil, ownError{err}
	}
	return result, nil
}

// spell gives a scalar the text that it would have as a key.
func spell(v any) ([]byte, error) {
	switch v := v.(type) {
	case string:
		return []byte(v), nil
	case float64:
		return strconv.AppendFloat(nil, v, 'f', -1, 64), nil
	case int, int64, bool:
		return fmt.Append(nil, v), nil
	default:
		return nil, errors.New("only text, a number or a bool can be hashed; use strftime() or toJSON() first")
	}
}

func md5Hex(arguments ...any) (any, error) {
	text, err := spell(arguments[0])
	sum := md5.Sum(text)
	return hex.EncodeToString(sum[:]), err
}

func byteLength(arguments ...any) (any, error) {
	text, ok := arguments[0].(string)
	if !ok {
		return nil, errors.New("byteLen() needs text")
	}
	return len(text), nil
}

// ngqlHash leaves an integer as it is, as NebulaGraph does.
func ngqlHash(arguments ...any) (any, error) {
	if n, ok := arguments[0].(int); ok {
		return n, nil
	}
	text, err := spell(arguments[0])
	return int(identity.Murmur(text)), err
}

// zones holds those loaded so far, since loading one reads a file.
var zones sync.Map

func zoneNamed(name any) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := value.LoadZone(name.(string))
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

// zoneArgument is the third argument, and by default UTC.
func zoneArgument(arguments []any) (*time.Location, error) {
	if len(arguments) < 3 {
		return time.UTC, nil
	}
	return zoneNamed(arguments[2])
}

func strftime(arguments ...any) (any, error) {
	t, err := moment(arguments[0])
	if err != nil {
		return nil, fmt.Errorf("strftime() %w", err)
	}
	zone, err := zoneArgument(arguments)
	if err != nil {
		return nil, err
	}
	return timefmt.Format(t.In(zone), arguments[1].(string)), nil
}

func date(arguments ...any) (any, error) {
	if len(arguments) == 1 {
		t, err := moment(arguments[0])
		if err != nil {
			return nil, fmt.Errorf("date() %w", err)
		}
		return t, nil
	}
	zone, err := zoneArgument(arguments)
	if err != nil {
		return nil, err
	}
	return time.ParseInLocation(arguments[1].(string), fmt.Sprint(arguments[0]), zone)
}

// members lists something of each member of an object, in the order of their names.
func members(pick func(name string, v any) any) func(...any) (any, error) {
	return func(arguments ...any) (any, error) {
		object, ok := arguments[0].(map[string]any)
		if !ok {
			return nil, errors.New("keys(), values() and toPairs() need an object")
		}
		picked := make([]any, 0, len(object))
		for _, name := range slices.Sorted(maps.Keys(object)) {
			picked = append(picked, pick(name, object[name]))
		}
		return picked, nil
	}
}
