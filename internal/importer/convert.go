package importer

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// asFile spells a job that is printed, and may be saved in any folder.
type asFile struct {
	// variables and values are those of the secrets met so far.
	variables, values []string
}

func (*asFile) text(text string) string { return job.Literal(text) }

func (*asFile) source(c *Config, path string) string { return globOf(absolute(c.file.Path(path))) }

// secret returns a variable, which is numbered if name stands for another value.
func (f *asFile) secret(name, value string) string {
	if value == "" {
		return ""
	}
	for n, variable := 2, name; ; n, variable = n+1, name+"_"+strconv.Itoa(n) {
		known := slices.Index(f.variables, variable)
		if known < 0 {
			f.variables, f.values = append(f.variables, variable), append(f.values, value)
		}
		if known < 0 || f.values[known] == value {
			return "${" + variable + "}"
		}
	}
}

// Convert returns the text of a job file that loads what the config does, with
// a variable in the place of each secret.
func (c *Config) Convert() ([]byte, error) {
	spelling := &asFile{}
	j := (&translation{Config: c, spelling: spelling}).job()
	if err := j.Validate(); err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := root.Encode(j); err != nil {
		return nil, err
	}
	eachNode(&root, shorten)
	explain(&root, map[string]bool{})
	root.HeadComment = c.preface(spelling.variables)
	return yamlfile.Encode(&root)
}

func (c *Config) preface(variables []string) string {
	lines := []string{
		fmt.Sprintf("Converted from %q, a config of nebula-importer.", filepath.Base(c.file.File)),
		"Unlike -c, apply keeps state and a marker, creates what the schema lacks, and stops",
		"at many rejects (see --max-rejects). Batch, concurrency and log settings are flags.",
	}
	if len(variables) > 0 {
		lines = append(lines, "Secrets come from the environment: "+strings.Join(variables, ", ")+".")
	}
	for _, warning := range c.Warnings {
		lines = append(lines, "Note: "+strings.Join(strings.Fields(warning), " "))
	}
	return "# " + strings.Join(lines, "\n# ")
}

// shorten writes the values of a block as people do: a key part, an end or a
// prop on one line, and a plain field as its position.
func shorten(block *yaml.Node) {
	if block.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(block.Content, 2) {
		key, value := pair[0].Value, pair[1]
		switch {
		case key == "key" && value.Kind == yaml.SequenceNode:
			if *value = *value.Content[0]; len(value.Content) == 2 && value.Content[0].Value == "field" {
				*value = *value.Content[1]
			}
			value.Style = yaml.FlowStyle
		case key == "field" && value.Kind == yaml.ScalarNode:
			value.Tag, value.Style = "!!int", 0
		case key == "from", key == "to", key == "rank":
			value.Style = yaml.FlowStyle
		case key == "props" && !isProp(value):
			for prop := range slices.Chunk(value.Content, 2) {
				prop[1].Style = yaml.FlowStyle
			}
		}
	}
}

// isProp tells a prop that is named props from a block of them.
func isProp(n *yaml.Node) bool { return n.Content[1].Kind == yaml.ScalarNode }

// explanations are by key, or by key and value.
var explanations = map[string]string{
	"vid":                 "the keys are the ids",
	"adopt":               "the tags may have other rows already",
	"zone":                "for times that name no zone",
	"space":               "only for a target that does not exist yet",
	"patience":            "how long a failed statement is retried",
	"header":              "fields are positions, from 0",
	"trim":                "blanks around an id are part of it",
	"namespace":           "all tags share their ids",
	"where":               "$text has the cells as they were written",
	"duplicates":          "the later source wins, and then the later row",
	"write: replace":      "INSERT: other columns are reset; upsert would keep them",
	"write: update":       "UPDATE: a row that does not exist is a reject",
	"delete":              "DELETE",
	"keep_edges":          "only the tag is deleted",
	"dangling: count":     "edges to absent vertices are stored, and counted",
	"props":               "format ngql reads NULL, 0x1F and 2020-05, and an empty cell as \"\"",
	"accept_unknown_host": "set host_key instead, to be sure of the server",
}

// explain comments on the first use of each key that needs it.
func explain(n *yaml.Node, done map[string]bool) {
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			explain(item, done)
		}
		return
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		for _, subject := range []string{key.Value, key.Value + ": " + value.Value} {
			if explanations[subject] != "" && !done[subject] && !strings.Contains(value.Value, "\n") {
				key.LineComment, done[subject] = "# "+explanations[subject], true
			}
		}
		if key.Value != "props" && value.Style != yaml.FlowStyle {
			explain(value, done)
		}
	}
}
