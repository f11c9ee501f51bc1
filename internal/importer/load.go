package importer

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// The limits of a config. Generated ones list every file.
const (
	maxBytes = 16 << 20
	maxNodes = 1 << 22
)

// Load reads a config in YAML or JSON, and checks that it makes a job. Every
// error matches model.ErrRefused.
func Load(path string) (*Config, error) {
	data, err := yamlfile.Read(path, maxBytes)
	if err != nil {
		return nil, model.Refusef("cannot read the config: %w", err)
	}
	c := &Config{file: job.Job{File: path, Dir: filepath.Dir(path)}}
	root, err := treeOf(data)
	if err != nil {
		return nil, c.file.Refusef(0, "not valid YAML or JSON: %w", err)
	}
	if err := yamlfile.Inline(root, maxNodes); err != nil {
		return nil, c.file.Refusef(0, "%w", err)
	}
	if yamlfile.Has(root, "name") && !yamlfile.Has(root, "client") {
		return nil, c.file.Refusef(0, "this is a job, and not a config of nebula-importer: run it with `idemgraph apply`")
	}
	keys := audit{config: c}
	if err := keys.visit(root, reflect.TypeFor[Config](), "the top level"); err != nil {
		return nil, err
	}
	if err := root.Decode(c); err != nil {
		return nil, c.file.Refusef(0, "%w", err)
	}
	if c.Client.Version != "v3" {
		return nil, c.file.Refusef(0, "unsupported client version %q: the config needs `client: {version: v3}`, as nebula-importer 4 does", c.Client.Version)
	}
	if keys.lost != nil {
		return nil, keys.lost
	}
	c.Sources = withoutNil(c.Sources)
	if len(c.Sources) == 0 && len(c.Warnings) > 0 {
		return nil, model.Refusef("%s, and without it the config has no sources", c.Warnings[0])
	}
	t := translation{Config: c, spelling: asValues{}}
	t.job()
	c.Warnings = append(c.Warnings, t.warnings...)
	return c, t.err
}

// treeOf parses YAML or JSON. Not all JSON is YAML to the library, so it is
// decoded as JSON, and then has no lines.
func treeOf(data []byte) (*yaml.Node, error) {
	root := new(yaml.Node)
	var document map[string]any
	if json.Unmarshal(data, &document) != nil {
		if err := yaml.Unmarshal(data, root); err != nil || len(root.Content) == 0 {
			return root, err
		}
		return root.Content[0], nil
	}
	err := root.Encode(document)
	eachNode(root, func(n *yaml.Node) { n.Line = 0 })
	return root, err
}

// eachNode visits a tree that has no aliases, children first.
func eachNode(n *yaml.Node, visit func(*yaml.Node)) {
	for _, child := range n.Content {
		eachNode(child, visit)
	}
	visit(n)
}

func withoutNil[T any](list []*T) []*T {
	return slices.DeleteFunc(slices.Clone(list), func(item *T) bool { return item == nil })
}

func (c *client) addresses() []string {
	return strings.FieldsFunc(c.Address, func(r rune) bool { return r == ',' || r == ' ' })
}
