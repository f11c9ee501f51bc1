package job

import (
	"reflect"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/suggest"
)

// field is one key of a block.
type field struct {
	key   string
	index []int
	late  bool
	typ   reflect.Type
}

// fieldsOf lists the keys of a struct, those of its inline members included.
func fieldsOf(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		member := t.Field(i)
		key, options, _ := strings.Cut(member.Tag.Get("yaml"), ",")
		late := member.Tag.Get("expand") == "late"
		if options == "inline" {
			for _, f := range fieldsOf(member.Type) {
				fields = append(fields, field{f.key, append([]int{i}, f.index...), late || f.late, f.typ})
			}
		} else if key != "" && key != "-" {
			fields = append(fields, field{key, []int{i}, late, member.Type})
		}
	}
	return fields
}

// adviceFor ends the message about a key that is not among fields.
func adviceFor(key string, fields []field) string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	advice := suggest.Hint(key, keys)
	if homes := homesOf(key); len(homes) > 0 {
		return "; it belongs under " + strings.Join(homes, " or ") + ", so check its indentation" + advice
	}
	if advice == "" {
		return "; the keys here are " + strings.Join(keys, ", ")
	}
	return advice
}

// homesOf names the blocks that take a key.
func homesOf(key string) []string {
	var homes []string
	var seen []reflect.Type
	var visit func(t reflect.Type, name string)
	visit = func(t reflect.Type, name string) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || slices.Contains(seen, t) {
			return
		}
		seen = append(seen, t)
		for _, f := range fieldsOf(t) {
			if f.key == key {
				homes = append(homes, name)
			}
			visit(f.typ, f.key)
		}
	}
	visit(reflect.TypeFor[Job](), "the top level")
	return homes
}
