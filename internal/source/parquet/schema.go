package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/idemgraph/idemgraph/internal/source"
)

type shape uint8

const (
	scalarShape shape = iota
	structShape
	listShape
	mapShape
)

// field is a value as its writer meant it, without the groups that Parquet puts
// around the members of lists and maps.
type field struct {
	name  []byte
	shape shape
	// defined is the definition level from which the value is not null, and
	// repeats the repetition level at which a list or map goes on.
	defined, repeats int
	// members are a struct's fields, a list's element, or a map's key and value.
	members []*field
	// columns are all the leaves below, in order. There is at least one.
	columns []*column
}

// pass consumes a null or an empty value, which is one entry in each column.
func (f *field) pass() error {
	for _, c := range f.columns {
		if c.peek() == nil {
			return c.failure()
		}
		c.advance()
	}
	return nil
}

// schemaParser reads a schema's elements, which are listed depth first.
type schemaParser struct {
	elements []format.SchemaElement
	leaves   int
}

// parseSchema returns the top-level fields.
func parseSchema(elements []format.SchemaElement) ([]*field, error) {
	if len(elements) == 0 {
		return nil, errors.New("it has no schema")
	}
	p := &schemaParser{elements: elements[1:]}
	return p.children(&elements[0], 0, 0, 0)
}

func (p *schemaParser) children(parent *format.SchemaElement, defined, repeats, depth int) ([]*field, error) {
	if depth > source.MaxDepth {
		return nil, fmt.Errorf("it nests deeper than the limit of %d levels", source.MaxDepth)
	}
	var fields []*field
	for range parent.NumChildren.V {
		f, err := p.field(defined, repeats, depth+1)
		if err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// field parses the next element, given the levels of its parent. A repeated one
// becomes a list of its values.
func (p *schemaParser) field(defined, repeats, depth int) (*field, error) {
	if len(p.elements) == 0 {
		return nil, errors.New("its schema is incomplete")
	}
	element := &p.elements[0]
	p.elements = p.elements[1:]
	f := &field{name: []byte(element.Name), defined: defined}
	repeated := element.RepetitionType.V == format.Repeated
	if element.RepetitionType.V != format.Required {
		f.defined++
	}
	if repeated {
		repeats++
	}

	var err error
	if f.members, err = p.children(element, f.defined, repeats, depth); err != nil {
		return nil, err
	}
	for _, member := range f.members {
		f.shape, f.columns = structShape, append(f.columns, member.columns...)
	}
	if f.shape == scalarShape {
		if !element.Type.Valid {
			return nil, fmt.Errorf("the group %s has no columns", f.name)
		}
		f.columns = []*column{{index: p.leaves, logical: element.LogicalType.Value}}
		p.leaves++
	}
	f.unwrap(element)
	if repeated {
		return &field{name: f.name, shape: listShape, defined: defined, repeats: repeats, members: []*field{f}, columns: f.columns}, nil
	}
	return f, nil
}

// unwrap turns a group that is marked as a list or a map into one, by the
// format's rules, which cover what older writers did too.
func (f *field) unwrap(element *format.SchemaElement) {
	isList, isMap := annotation(element)
	if !isList && !isMap || len(f.members) != 1 || f.members[0].shape != listShape {
		return
	}
	entry := f.members[0].members[0]
	f.shape, f.repeats, f.members = listShape, f.members[0].repeats, []*field{entry}
	if entry.shape != structShape {
		return
	}
	isElement := string(entry.name) == "array" || string(entry.name) == element.Name+"_tuple"
	switch {
	case isMap && len(entry.members) == 2 && entry.members[0].shape == scalarShape:
		f.shape, f.members = mapShape, entry.members
	case len(entry.members) == 1 && !isElement:
		f.members = entry.members
	}
}

func annotation(element *format.SchemaElement) (isList, isMap bool) {
	_, isList = element.LogicalType.Value.(*format.ListType)
	_, isMap = element.LogicalType.Value.(*format.MapType)
	if converted, ok := element.ConvertedType.Get(); ok {
		isList = isList || converted == deprecated.List
		isMap = isMap || converted == deprecated.Map || converted == deprecated.MapKeyValue
	}
	return isList, isMap
}
