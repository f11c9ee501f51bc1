package importer

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/suggest"
)

// Aliases let a small file stand for a huge or endless one.
const (
	maxNodes   = 1 << 22
	maxNesting = 200
)

// loadingKeys hold the mappings: what stands under a misspelt or misplaced one
// is not loaded.
var loadingKeys = []string{"sources", "tags", "edges"}

// audit finds the keys that nebula-importer ignores without a word.
type audit struct {
	config         *Config
	nodes, nesting int
	// lost is the error for the first key whose mappings would not be loaded.
	lost error
}

// visit checks a node that is decoded into t, and that messages call block.
func (a *audit) visit(n *yaml.Node, t reflect.Type, block string) error {
	a.nodes++
	a.nesting++
	defer func() { a.nesting-- }()
	if a.nodes > maxNodes || a.nesting > maxNesting {
		return a.config.refusef(n.Line, "with its aliases spelt out, the config has over %d values or %d levels", maxNodes, maxNesting)
	}
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if n.Kind == yaml.AliasNode {
		return a.visit(n.Alias, t, block)
	}
	if n.Kind == yaml.MappingNode && t.Kind() == reflect.Struct {
		return a.block(n, t, block)
	}
	for _, item := range n.Content {
		if err := a.visit(item, t, block); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) block(n *yaml.Node, t reflect.Type, block string) error {
	known := keysOf(t)
	for pair := range slices.Chunk(n.Content, 2) {
		var err error
		switch key, value := pair[0], pair[1]; {
		case key.Tag == "!!merge":
			err = a.visit(value, t, block)
		case known[key.Value] != nil:
			err = a.visit(value, known[key.Value], key.Value)
		case value.Anchor == "": // A key that holds an anchor is there for its aliases.
			a.nodes++
			a.unknown(key, value, block, slices.Sorted(maps.Keys(known)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) unknown(key, value *yaml.Node, block string, known []string) {
	advice := suggest.Hint(key.Value, known)
	misplaced := slices.Contains(loadingKeys, key.Value)
	if misplaced {
		advice = "; check its indentation"
	}
	message := fmt.Sprintf("unknown key %q in %s%s", key.Value, block, advice)
	// A list of blocks among a source's keys can only be meant as its mappings.
	mappings := len(value.Content) > 0 && (misplaced || slices.Contains(loadingKeys, suggest.Nearest(key.Value, known)) ||
		block == "sources" && value.Content[0].Kind != yaml.ScalarNode)
	if warning := a.config.place(key.Line) + ": " + message; !mappings && !slices.Contains(a.config.Warnings, warning) {
		a.config.Warnings = append(a.config.Warnings, warning)
	} else if mappings && a.lost == nil {
		a.lost = a.config.refusef(key.Line, "%s (nothing under it would be loaded)", message)
	}
}

// keysOf gives the type of each key of a struct, those of inline members included.
func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for member := range t.Fields() {
		switch key, option, _ := strings.Cut(member.Tag.Get("yaml"), ","); {
		case option == "inline":
			maps.Copy(keys, keysOf(member.Type))
		case key != "" && key != "-":
			keys[key] = member.Type
		}
	}
	return keys
}
