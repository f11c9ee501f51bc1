package importer

import (
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/suggest"
)

// CheckSchema refuses the job of a config if loading it would have to create a
// space, a label or a column. nebula-importer creates none, so in a config such
// a name is a mistake.
func CheckSchema(j *job.Job, schema *model.Schema) error {
	if !schema.Exists {
		return j.Refusef(0, "the space does not exist: check manager.spaceName, or create it in a hook")
	}
	for _, s := range j.Sources {
		for _, v := range s.Vertices {
			if err := checkLabel(j, v.Line, schema, model.Label{Name: v.Tag}, v.Props); err != nil {
				return err
			}
		}
		for _, e := range s.Edges {
			if err := checkLabel(j, e.Line, schema, model.Label{Name: e.Type, Edge: true}, e.Props); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkLabel(j *job.Job, line int, schema *model.Schema, wanted model.Label, props job.Props) error {
	kind := "tag"
	if wanted.Edge {
		kind = "edge type"
	}
	stored := schema.Label(wanted.Name)
	if stored == nil || stored.Edge != wanted.Edge {
		var names []string
		for _, l := range schema.Labels {
			if l.Edge == wanted.Edge {
				names = append(names, l.Name)
			}
		}
		return j.Refusef(line, "the space has no %s %s: create it first%s", kind, wanted.Name, suggest.Hint(wanted.Name, names))
	}
	for _, p := range props {
		if stored.Column(p.Name) < 0 {
			var names []string
			for _, column := range stored.Columns {
				names = append(names, column.Name)
			}
			return j.Refusef(p.Line, "the %s %s has no prop %s: add it to the schema first%s", kind, wanted.Name, p.Name, suggest.Hint(p.Name, names))
		}
	}
	return nil
}
