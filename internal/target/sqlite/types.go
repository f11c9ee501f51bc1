package sqlite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// declaredTypes spells each kind so that it can be read back, and so that SQLite
// leaves its values alone. The word BLOB does that for floats, which are stored
// as ordinary reals: a REAL column would turn -0.0 into 0.
var declaredTypes = []string{
	model.String:      "TEXT",
	model.FixedString: "FIXED_TEXT(%d)",
	model.Bool:        "BOOLEAN",
	model.Int8:        "INTEGER_8BIT",
	model.Int16:       "INTEGER_16BIT",
	model.Int32:       "INTEGER_32BIT",
	model.Int64:       "INTEGER",
	model.Float:       "FLOAT BLOB",
	model.Double:      "DOUBLE BLOB",
	model.Date:        "DATE",
	model.Time:        "TIME",
	model.DateTime:    "DATETIME",
	model.Timestamp:   "TIMESTAMP",
	model.Duration:    "DURATION",
	model.Geography:   "GEOGRAPHY",
	model.Point:       "GEOGRAPHY POINT",
	model.LineString:  "GEOGRAPHY LINESTRING",
	model.Polygon:     "GEOGRAPHY POLYGON",
	model.JSON:        "TEXT",
}

func declare(t model.Type) string {
	if t.Kind == model.FixedString {
		return fmt.Sprintf(declaredTypes[t.Kind], t.Size)
	}
	return declaredTypes[t.Kind]
}

// typeOf reads a declared type: one of ours, or any that a user may have chosen.
func typeOf(declared string) model.Type {
	declared = strings.ToUpper(declared)
	var size int
	if _, err := fmt.Sscanf(declared, declaredTypes[model.FixedString], &size); err == nil && size > 0 {
		return model.Type{Kind: model.FixedString, Size: size}
	}
	if kind := slices.Index(declaredTypes, declared); kind >= 0 {
		return model.Type{Kind: model.Kind(kind)}
	}
	switch {
	case declared == "BOOL":
		return model.Type{Kind: model.Bool}
	case containsAny(declared, "INT"):
		return model.Type{Kind: model.Int64}
	case containsAny(declared, "REAL", "FLOA", "DOUB", "NUM", "DEC"):
		return model.Type{Kind: model.Double}
	default:
		return model.Type{Kind: model.String}
	}
}

// coerces reports whether a column turns what looks like a number into one, by
// the rules at https://sqlite.org/datatype3.html#determination_of_column_affinity.
func coerces(declared string) bool {
	declared = strings.ToUpper(declared)
	return containsAny(declared, "INT") || declared != "" && !containsAny(declared, "CHAR", "CLOB", "TEXT", "BLOB")
}

// textLiteral matches a string in SQL.
var textLiteral = regexp.MustCompile(`^'((?:[^']|'')*)'$`)

// constantDefault encodes a column's default as reads give it, if that is a
// literal that the column stores as it is.
func constantDefault(declared, sql string) string {
	kind, literal := typeOf(declared).Kind, textLiteral.FindStringSubmatch(sql)
	switch {
	case literal != nil && value.IsText(kind) && !coerces(declared):
		return string(model.Row{}.Append(model.TextValue([]byte(strings.ReplaceAll(literal[1], "''", "'")))))
	case literal == nil && (value.IsNumber(kind) || kind == model.Bool):
		if v, err := value.Plain(kind).Parse([]byte(sql), value.Number); err == nil {
			return string(model.Row{}.Append(v))
		}
	}
	return ""
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
