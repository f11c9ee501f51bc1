package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is a column's type without its size.
type Kind uint8

// The kinds of column.
const (
	String Kind = iota
	FixedString
	Bool
	Int8
	Int16
	Int32
	Int64
	Float
	Double
	Date
	Time
	DateTime
	Timestamp
	Duration
	Geography
	Point
	LineString
	Polygon
	// JSON is text that is checked on the way in. Targets store it as String.
	JSON
)

// KindNames spells each Kind as job files do.
var KindNames = []string{
	"string", "fixed_string", "bool", "int8", "int16", "int32", "int", "float", "double",
	"date", "time", "datetime", "timestamp", "duration",
	"geography", "geography(point)", "geography(linestring)", "geography(polygon)", "json",
}

// Type is a column's type. Size is the byte limit of a FixedString.
type Type struct {
	Kind Kind
	Size int
}

// String spells t as job files and nGQL do.
func (t Type) String() string {
	if t.Kind == FixedString {
		return fmt.Sprintf("fixed_string(%d)", t.Size)
	}
	return KindNames[t.Kind]
}

// ParseType reads a type's name in any case. "int64" is another name for "int".
func ParseType(name string) (t Type, ok bool) {
	name = strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if name == "int64" {
		return Type{Kind: Int64}, true
	}
	if rest, fixed := strings.CutPrefix(name, "fixed_string"); fixed {
		size, err := strconv.ParseUint(strings.Trim(rest, "()"), 10, 15)
		t = Type{Kind: FixedString, Size: int(size)}
		return t, err == nil && size > 0 && t.String() == name
	}
	kind := slices.Index(KindNames, name)
	return Type{Kind: Kind(max(kind, 0))}, kind >= 0
}
