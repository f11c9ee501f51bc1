package importer

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// loadingKeys hold the mappings: what stands under a misspelt or misplaced one
// is not loaded.
var loadingKeys = []string{"sources", "tags", "edges"}

// audit finds the keys that nebula-importer ignores without a word, and the values
// of the wrong kind. Its messages show no value, which may be a secret.
type audit struct {
	config *Config
	// lost is the error for the first key whose mappings would not be loaded.
	lost error
}

// visit checks the node under a key, which is to be decoded into t.
func (a *audit) visit(n *yaml.Node, t reflect.Type, key string) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case n.Kind == yaml.MappingNode && t.Kind() == reflect.Struct:
		return a.block(n, t, key)
	case n.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice:
		return a.items(n.Content, t.Elem(), key)
	case n.Decode(reflect.New(t).Interface()) != nil:
		return a.config.file.Refusef(n.Line, "%s takes %s", key, describe(t))
	default:
		return nil
	}
}

func (a *audit) items(items []*yaml.Node, t reflect.Type, key string) error {
	for _, item := range items {
		if err := a.visit(item, t, key); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) block(n *yaml.Node, t reflect.Type, block string) error {
	known := yamlfile.FieldsOf(t)
	for pair := range slices.Chunk(n.Content, 2) {
		var err error
		key, value := pair[0], pair[1]
		switch field := known.Find(key.Value); {
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			err = a.items(value.Content, t, block)
		case key.Tag == "!!merge":
			err = a.visit(value, t, block)
		case field != nil:
			err = a.visit(value, field.Type, key.Value)
		case value.Anchor == "": // A key that holds an anchor is there for its aliases.
			a.unknown(key, value, block, known.Keys())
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
	if warning := a.config.file.Place(key.Line) + ": " + message; !mappings && !slices.Contains(a.config.Warnings, warning) {
		a.config.Warnings = append(a.config.Warnings, warning)
	} else if mappings && a.lost == nil {
		a.lost = a.config.file.Refusef(key.Line, "%s (nothing under it would be loaded)", message)
	}
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "a duration such as 10s"
	case t.Kind() == reflect.Int:
		return "a whole number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "a list, with `- ` before each item"
	case t.Kind() == reflect.Struct:
		return "a block of keys and values"
	default:
		return "a single value"
	}
}
