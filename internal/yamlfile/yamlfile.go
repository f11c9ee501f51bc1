// Package yamlfile holds what the readers and writers of jobs and of importer
// configs have in common.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Read returns the content of a file, unless it has more than maxBytes.
func Read(path string, maxBytes int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes)+1))
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxBytes>>20)
	}
	return data, err
}

const maxDepth = 200

// Inline replaces each alias under root by the node that it names, less the anchor.
// Aliases let a small file stand for a huge or endless one: past maxNodes, that is an error.
func Inline(root *yaml.Node, maxNodes int) error {
	nodes := 0
	var visit func(n *yaml.Node, depth int) bool
	visit = func(n *yaml.Node, depth int) bool {
		if nodes++; nodes > maxNodes || depth > maxDepth {
			return false
		}
		for i, child := range n.Content {
			if child.Kind == yaml.AliasNode {
				use := *child.Alias
				use.Anchor, n.Content[i] = "", &use
			}
			if !visit(n.Content[i], depth+1) {
				return false
			}
		}
		return true
	}
	if !visit(root, 0) {
		return fmt.Errorf("with its aliases spelt out, the file has over %d values or %d levels", maxNodes, maxDepth)
	}
	return nil
}

// Has reports whether n is a block with the key.
func Has(n *yaml.Node, key string) bool {
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return true
		}
	}
	return false
}

// Field is one key of a block.
type Field struct {
	Key string
	// Index leads to the struct's member, through those that are inline.
	Index []int
	Type  reflect.Type
}

// Fields are the keys of a block, in the order of its struct.
type Fields []Field

// FieldsOf lists the keys of a struct, those of its inline members included.
func FieldsOf(t reflect.Type) (fields Fields) {
	for member := range t.Fields() {
		switch key, option, _ := strings.Cut(member.Tag.Get("yaml"), ","); {
		case option == "inline":
			for _, f := range FieldsOf(member.Type) {
				fields = append(fields, Field{f.Key, slices.Concat(member.Index, f.Index), f.Type})
			}
		case key != "" && key != "-":
			fields = append(fields, Field{key, member.Index, member.Type})
		}
	}
	return fields
}

// Find returns the field of a key, or nil.
func (fields Fields) Find(key string) *Field {
	if i := slices.IndexFunc(fields, func(f Field) bool { return f.Key == key }); i >= 0 {
		return &fields[i]
	}
	return nil
}

// Keys returns the key of each field.
func (fields Fields) Keys() []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
	}
	return keys
}

// Encode prints a document, indented as people write it.
func Encode(root *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}
