package job

import (
	"reflect"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// adviceFor ends the message about a key that is not among keys.
func adviceFor(key string, keys []string) string {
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
		for _, f := range yamlfile.FieldsOf(t) {
			if f.Key == key {
				homes = append(homes, name)
			}
			visit(f.Type, f.Key)
		}
	}
	visit(reflect.TypeFor[Job](), "the top level")
	return homes
}
