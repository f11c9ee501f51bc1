package mapping

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// template makes one text of constants and fields, and may hash it.
type template struct {
	// constants surround the fields, so there is one more of them.
	constants []string
	fields    []*field
	hash      bool
}

var templateMark = regexp.MustCompile(`\{\{|\}\}|\{[^{}]+\}|[{}]`)

// template compiles a value that has `template`, `hash` or both.
func (c *compiler) template(at site, role string, spec job.Value) *template {
	t := &template{constants: []string{""}, hash: spec.Hash}
	addText := func(text string) { t.constants[len(t.constants)-1] += text }
	addField := func(name string) {
		t.fields, t.constants = append(t.fields, c.field(at, name)), append(t.constants, "")
	}
	if spec.Template == "" {
		addField(spec.Field)
		return t
	}
	done := 0
	for _, span := range templateMark.FindAllStringIndex(spec.Template, -1) {
		addText(spec.Template[done:span[0]])
		switch mark := spec.Template[span[0]:span[1]]; mark {
		case "{{", "}}":
			addText(mark[:1])
		case "{", "}":
			c.refuse(at.line, "the template of %s has a lone %s: write a field as {name}, and a brace as %[2]s%[2]s", role, mark)
		default:
			addField(strings.Trim(mark, "{}"))
		}
		done = span[1]
	}
	addText(spec.Template[done:])
	return t
}

// compose returns the value of a template, which is null if all its fields are
// empty. It leaves the fields, kept apart, in m.ingredients.
func (m *Mapper) compose(r *reader) (*source.Node, error) {
	t, filled := r.template, false
	m.ingredients, m.joined = m.ingredients[:0], append(m.joined[:0], t.constants[0]...)
	for i, f := range t.fields {
		node := m.lookup(f)
		if !isScalar(node) {
			return nil, r.notSingle()
		}
		filled = filled || len(node.Text) > 0
		m.ingredients = model.AppendBytes(m.ingredients, node.Text)
		m.joined = append(append(m.joined, node.Text...), t.constants[i+1]...)
	}
	if !filled && len(t.fields) > 0 {
		return null, nil
	}
	start := len(m.bytes)
	if t.hash {
		m.bytes = strconv.AppendInt(m.bytes, int64(identity.Murmur(m.joined)), 10)
	} else {
		m.bytes = append(m.bytes, m.joined...)
	}
	m.composed = source.Node{Kind: source.String, Text: m.since(start)}
	return &m.composed, nil
}

// templateOf returns the template that is a whole key, or an empty one.
func templateOf(key keyReader) *template {
	if len(key) == 1 && key[0].template != nil {
		return key[0].template
	}
	return &template{constants: []string{""}}
}

// watchTemplates makes it a collision when different fields give one key, as 1
// and 23 do with 12 and 3. That cannot be told where another mapping may come to
// the same key by other means, on purpose.
func (c *compiler) watchTemplates() {
	for _, p := range c.all {
		own := templateOf(p.key)
		if p.Role != Vertex || len(own.fields) < 2 && !own.hash {
			continue
		}
		p.watched = !slices.ContainsFunc(c.all, func(other *plan) bool {
			return other.Dangling == StubDangling || other.Role == Grant ||
				other.Role == Vertex && other.Namespace == p.Namespace && own.rivals(templateOf(other.key))
		})
		if p.watched {
			p.Recipe += ", from distinct fields"
		}
	}
}

// rivals reports whether two templates differ and may still give the same text.
func (t *template) rivals(other *template) bool {
	if t.hash != other.hash {
		return true
	}
	a, b := t.constants[0], other.constants[0]
	return !slices.Equal(t.constants, other.constants) && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}
