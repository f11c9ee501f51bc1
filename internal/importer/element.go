package importer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/value"
)

// propTypes gives the job's name for each type. Shapes are left to the stored
// column to check, as nebula-importer leaves them.
var propTypes = map[string]string{
	"BOOL": "bool", "INT": "int", "STRING": "string", "FLOAT": "float", "DOUBLE": "double",
	"DATE": "date", "TIME": "time", "DATETIME": "datetime", "TIMESTAMP": "timestamp", "GEOGRAPHY": "geography",
	"GEOGRAPHY(POINT)": "geography", "GEOGRAPHY(LINESTRING)": "geography", "GEOGRAPHY(POLYGON)": "geography",
}

func (t *translation) vertex(tag *tag) job.Vertex {
	v := job.Vertex{Tag: t.label(tag.At.line, &tag.Common), Namespace: new(""), Key: t.key(tag.At.line, "id", tag.ID), Line: tag.At.line}
	v.Where = t.filter(tag.At.line, &tag.Common)
	v.Policy, v.Props = t.writing(tag.At.line, &tag.Common)
	v.KeepEdges = v.Delete != ""
	return v
}

func (t *translation) edge(edge *edge) job.Edge {
	e := job.Edge{From: job.End{Key: t.key(edge.At.line, "src.id", edge.Src.ID)}, Line: edge.At.line}
	e.Type, e.To.Key = t.label(edge.At.line, &edge.Common), t.key(edge.At.line, "dst.id", edge.Dst.ID)
	if edge.Rank != nil {
		e.Rank = &job.Value{Field: t.column(edge.At.line, edge.Rank.Index), Format: value.FormatNGQL}
	}
	e.Where = t.filter(edge.At.line, &edge.Common)
	e.Policy, e.Props = t.writing(edge.At.line, &edge.Common)
	if e.Dangling = job.DanglingAllow; e.Write == job.WriteReplace {
		e.Dangling = job.DanglingCount
	}
	return e
}

func (t *translation) label(line int, e *element) string {
	if e.Name == "" {
		t.refuse(line, "the mapping needs `name:`, that of its tag or edge type")
	}
	return t.spelling.text(e.Name)
}

// writing translates a mode, with the props that it writes.
func (t *translation) writing(line int, e *element) (policy job.Policy, props job.Props) {
	for _, p := range withoutNil(e.Props) {
		props = append(props, t.prop(p))
	}
	policy.Duplicates = job.DuplicatesLast
	switch strings.ToUpper(e.Mode) {
	case "", "INSERT":
		policy.Write = job.WriteReplace
	case "UPDATE":
		if policy.Write = job.WriteUpdate; len(props) == 0 {
			t.refuse(line, "%s has the mode UPDATE, which needs `props:` to set", e.Name)
		}
	case "DELETE":
		policy.Delete, props = "true", nil
	default:
		t.refuse(line, "the mode of %s must be INSERT, UPDATE or DELETE, not %q", e.Name, e.Mode)
	}
	return policy, props
}

func (t *translation) column(line, index int) string {
	if index < 0 {
		t.refuse(line, "the index %d is negative: columns count from 0", index)
	}
	return strconv.Itoa(index)
}

func (t *translation) key(line int, name string, id *id) job.Key {
	if id == nil {
		t.refuse(line, "the mapping needs `%s:`, with the index of a column", name)
		return nil
	}
	part := job.Value{Hash: id.Function != nil}
	if part.Hash && !strings.EqualFold(*id.Function, "hash") {
		t.refuse(line, "%s.function can only be hash, not %q", name, *id.Function)
	}
	if len(id.ConcatItems) > 0 {
		part.Template = t.template(line, name, id.ConcatItems)
	} else {
		part.Field = t.column(line, id.Index)
	}
	isInt := strings.EqualFold(id.Type, "INT")
	if !isInt && !strings.EqualFold(cmp.Or(id.Type, "STRING"), "STRING") {
		t.refuse(line, "%s.type must be STRING or INT, not %q", name, id.Type)
	}
	if isInt && !part.Hash {
		part.Type, part.Format = "int", value.FormatNGQL
	}
	t.intIDs = t.intIDs || isInt || part.Hash
	return job.Key{part}
}

var doubleBraces = strings.NewReplacer("{", "{{", "}", "}}")

func (t *translation) template(line int, name string, items []any) string {
	var template strings.Builder
	for _, item := range items {
		switch item := item.(type) {
		case int:
			template.WriteString("{" + t.column(line, item) + "}")
		case string:
			template.WriteString(doubleBraces.Replace(item))
		default:
			t.refuse(line, "%s.concatItems takes integers for columns and strings for constants, so put %v in quotes", name, item)
		}
	}
	return t.spelling.text(template.String())
}

func (t *translation) prop(p *prop) job.Prop {
	if p.Name == "" {
		t.refuse(p.At.line, "the prop needs `name:`")
	}
	typeName := strings.ToUpper(cmp.Or(p.Type, "STRING"))
	v := job.Value{Type: propTypes[typeName], Field: "0", Format: value.FormatNGQL, Line: p.At.line}
	if v.Type == "" {
		t.refuse(p.At.line, "the prop %s has the unknown type %q%s", p.Name, p.Type, suggest.Hint(typeName, slices.Sorted(maps.Keys(propTypes))))
	}
	if p.Index != nil {
		v.Field = t.column(p.At.line, *p.Index)
	} else {
		t.warn(p.At.line, "the prop %s has no index, so it reads column 0", p.Name)
	}
	switch {
	case p.Nullable:
		v.Nulls = []string{t.spelling.text(p.NullValue)}
		for _, index := range p.AlternativeIndices {
			v.Fallback = append(v.Fallback, t.column(p.At.line, index))
		}
		if p.DefaultValue != nil {
			v.Default = new(t.spelling.text(*p.DefaultValue))
		}
	case p.NullValue != "" || len(p.AlternativeIndices) > 0 || p.DefaultValue != nil:
		t.warn(p.At.line, "nullValue, alternativeIndices and defaultValue are ignored, since the prop %s lacks `nullable: true`", p.Name)
	}
	return job.Prop{Name: t.spelling.text(p.Name), Value: v}
}
