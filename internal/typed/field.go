// Package typed is the front end for Go values. It reads a struct's tags as a
// mapping of a job, and an iterator of such structs as a source.
package typed

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/suggest"
)

// tagKey is the struct tag that is read.
const tagKey = "graph"

// Mistake is a fault in a struct or in its tags.
type Mistake struct {
	Type reflect.Type
	// Field is empty if the fault is the whole type's.
	Field   string
	Problem string
}

// needsValue has every option, and says whether it is written NAME=VALUE.
var needsValue = map[string]bool{
	"key": false, "rank": false, "version": false, "nostore": false,
	"type": true, "truncate": false, "omitzero": false,
	"from": true, "to": true, "link": true, "child": true, "dangling": true,
	"users": false, "teams": false, "public": false, "delete": false,
}

// field is a member of a struct that has a tag.
type field struct {
	reflect.StructField
	owner reflect.Type
	// name is what records call the field, and the name of its prop if it has one.
	name    string
	options map[string]string
}

func (f *field) has(option string) bool {
	_, found := f.options[option]
	return found
}

// compiler keeps its first mistake and goes on. After one, its results are
// thrown away.
type compiler struct {
	mistake *Mistake
	// within holds the structs around the one being read.
	within []reflect.Type
}

func (c *compiler) refuse(t reflect.Type, field, format string, args ...any) {
	if c.mistake == nil {
		c.mistake = &Mistake{Type: t, Field: field, Problem: fmt.Sprintf(format, args...)}
	}
}

func (c *compiler) refuseField(f *field, format string, args ...any) {
	c.refuse(f.owner, f.Name, format, args...)
}

// allow refuses the options of f that do not go with its role.
func (c *compiler) allow(f *field, role string, options ...string) {
	for _, option := range slices.Sorted(maps.Keys(f.options)) {
		if !slices.Contains(options, option) {
			c.refuseField(f, "the option %s does not apply to %s", option, role)
		}
	}
}

// fields lists the tagged members of a struct, and of those that it embeds.
func (c *compiler) fields(t reflect.Type) []*field {
	var fields []*field
	for member := range t.Fields() {
		tag, tagged := member.Tag.Lookup(tagKey)
		switch embedded := pointee(member.Type); {
		case tag == "-":
		case tagged:
			fields = append(fields, c.field(t, member, tag))
		case strings.Contains(" "+string(member.Tag), " "+tagKey+":"):
			c.refuse(t, member.Name, "the tag cannot be read; write it as `%s:\"name,option\"`", tagKey)
		case !member.Anonymous || embedded.Kind() != reflect.Struct:
		case embedded != member.Type:
			c.refuse(t, member.Name, "an embedded pointer may be nil; embed the struct itself, or tag it `%s:\"-\"`", tagKey)
		default:
			for _, inner := range c.fields(embedded) {
				inner.Index = slices.Concat(member.Index, inner.Index)
				fields = append(fields, inner)
			}
		}
	}
	for i, f := range fields {
		if first := slices.IndexFunc(fields, func(other *field) bool { return other.name == f.name }); first < i {
			c.refuse(t, f.Name, "the name %q is taken by %s", f.name, fields[first].Name)
		}
	}
	return fields
}

func (c *compiler) field(owner reflect.Type, member reflect.StructField, tag string) *field {
	words := strings.Split(tag, ",")
	f := &field{StructField: member, owner: owner, name: cmp.Or(strings.TrimSpace(words[0]), member.Name), options: map[string]string{}}
	switch {
	case !member.IsExported():
		c.refuseField(f, "a field with a tag must be exported")
	case strings.ContainsAny(f.name, "=.$") || f.name == "-":
		c.refuseField(f, "%q cannot be a name; the name comes first and options follow a comma, as in \"id,key\"", f.name)
	}
	for _, word := range words[1:] {
		option, value, assigned := strings.Cut(strings.TrimSpace(word), "=")
		switch needed, known := needsValue[option]; {
		case !known:
			c.refuseField(f, "unknown option %q%s", option, suggest.Hint(option, slices.Sorted(maps.Keys(needsValue))))
		case needed && value == "":
			c.refuseField(f, "the option %s needs a value, as in %s=NAME", option, option)
		case !needed && assigned:
			c.refuseField(f, "the option %s takes no value", option)
		case f.has(option):
			c.refuseField(f, "the option %s is given twice", option)
		}
		f.options[option] = value
	}
	return f
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
