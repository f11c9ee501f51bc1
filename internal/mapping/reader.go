package mapping

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// reader gets one value from a record: a prop, a key part or a rank.
type reader struct {
	// subject starts its messages.
	subject string
	recipe  string

	// One of field, formula and template is set. plain is a field with nothing below.
	field     *field
	formula   *formula
	template  *template
	plain     bool
	nulls     []string
	fallback  []*field
	otherwise *source.Node
	// emptyIsText takes an empty cell for the empty string.
	emptyIsText bool

	// parser is nil for a key part that is taken as written.
	parser *value.Parser
	// needed, if set, says why the value cannot be null.
	needed string
	// A key part that is nested may be a list or an object, taken as JSON text.
	trim, nested bool
}

// keyReader has the parts of a key.
type keyReader []*reader

var emptyCell = &source.Node{Kind: source.Cell}

// node returns the reader's value as the record has it.
func (m *Mapper) node(r *reader) (*source.Node, error) {
	if r.plain {
		return m.lookup(r.field), nil
	}
	node, err := m.firstChoice(r)
	if err != nil {
		return nil, err
	}
	node = r.marked(node)
	for i := 0; i < len(r.fallback) && node.Kind == source.Null; i++ {
		node = r.marked(m.lookup(r.fallback[i]))
	}
	if node.Kind == source.Null && r.otherwise != nil {
		return r.otherwise, nil
	}
	return node, nil
}

// firstChoice returns the value before nulls, fallback and default apply.
func (m *Mapper) firstChoice(r *reader) (*source.Node, error) {
	switch {
	case r.field != nil:
		return m.lookup(r.field), nil
	case r.template != nil:
		return m.compose(r)
	default:
		computed, err := m.eval(r.formula)
		return &computed, err
	}
}

// marked applies the reader's own idea of null.
func (r *reader) marked(node *source.Node) *source.Node {
	if r.emptyIsText && node.Kind == source.Null {
		node = emptyCell
	}
	if isScalar(node) && slices.Contains(r.nulls, string(node.Text)) {
		return null
	}
	return node
}

func isScalar(node *source.Node) bool { return node.Kind != source.List && node.Kind != source.Object }

func (m *Mapper) value(r *reader) (model.Value, error) {
	node, err := m.node(r)
	if err != nil {
		return model.Value{}, err
	}
	v, err := m.parse(r, node)
	if err == nil && v.Form == model.Null && r.needed != "" {
		return v, fmt.Errorf("%s is empty, but %s", r.subject, r.needed)
	}
	return v, err
}

// parse gives a node the reader's type.
func (m *Mapper) parse(r *reader, node *source.Node) (model.Value, error) {
	text := node.Text
	switch {
	case node.Kind == source.Null:
		return model.NullValue(), nil
	case isScalar(node):
	case r.parser.Type().Kind == model.JSON:
		text = m.jsonText(node)
	default:
		return model.Value{}, r.notSingle()
	}
	v, err := r.parser.Parse(text, m.originOf(node))
	if err != nil {
		return v, r.fault(text, err)
	}
	return v, nil
}

func (m *Mapper) originOf(node *source.Node) value.Origin {
	switch node.Kind {
	case source.Cell:
		return m.bound.cells
	case source.Number:
		return value.Number
	default:
		return value.Text
	}
}

func (r *reader) notSingle() error {
	return fmt.Errorf("%s is a list or an object, not a single value; reach into it with a dotted path or `each`, or use the type json", r.subject)
}

// fault words an error whose text is the rest of a sentence about a value.
func (r *reader) fault(text []byte, err error) error {
	if r.formula != nil && len(r.formula.Variables) > 0 {
		return fmt.Errorf("%s: the value %w", r.subject, err)
	}
	return fmt.Errorf("%s: %q %w", r.subject, clip(text), err)
}

// clip shortens a value for a message.
func clip(text []byte) string {
	end := 60
	if len(text) <= end {
		return string(text)
	}
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return string(text[:end]) + "..."
}

// part returns the text of one key part, which is empty if it is null.
func (m *Mapper) part(r *reader) ([]byte, error) {
	node, err := m.node(r)
	if err != nil {
		return nil, err
	}
	return m.spellPart(r, node)
}

func (m *Mapper) spellPart(r *reader, node *source.Node) ([]byte, error) {
	text := node.Text
	switch {
	case node.Kind == source.Null:
		return nil, nil
	case r.parser != nil && r.parser.Type().Kind == model.Int64 && isPlainNumber(text):
		return text, nil
	case r.parser != nil:
		v, err := m.parse(r, node)
		if err != nil {
			return nil, err
		}
		start := len(m.bytes)
		m.bytes = value.Append(m.bytes, r.parser.Type(), v)
		text = m.since(start)
	case isScalar(node):
	case r.nested:
		text = m.jsonText(node)
	default:
		return nil, r.notSingle()
	}
	if r.trim {
		return value.Trim(text), nil
	}
	return text, nil
}

// isPlainNumber reports whether text is a positive int64 that needs no respelling.
func isPlainNumber(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
	}
	return len(text) > 0 && len(text) <= 18 && text[0] != '0'
}

// keyText returns the text of a key. A key that is wholly null is empty and no
// error, so that a record without a link costs nothing.
func (m *Mapper) keyText(key keyReader) ([]byte, error) {
	if len(key) == 1 {
		return m.part(key[0])
	}
	m.parts = m.parts[:0]
	for _, r := range key {
		text, err := m.part(r)
		if err != nil {
			return nil, err
		}
		m.parts = append(m.parts, text)
	}
	return m.joinParts(key)
}

// joinParts makes one key of m.parts.
func (m *Mapper) joinParts(key keyReader) ([]byte, error) {
	if !slices.ContainsFunc(m.parts, func(text []byte) bool { return len(text) > 0 }) {
		return nil, nil
	}
	start := len(m.bytes)
	for i, text := range m.parts {
		if len(text) == 0 {
			return nil, key[i].empty()
		}
		m.bytes = identity.AppendPart(m.bytes, i, text)
	}
	return m.since(start), nil
}

func (r *reader) empty() error { return fmt.Errorf("%s is empty, and a key needs a value", r.subject) }

// neededKey is keyText for a key that cannot be null.
func (m *Mapper) neededKey(key keyReader) ([]byte, error) {
	text, err := m.keyText(key)
	if err == nil && len(text) == 0 {
		return nil, key[0].empty()
	}
	return text, err
}

// id returns the id of a key's text.
func (m *Mapper) id(namespace *identity.Namespace, key keyReader, text []byte) (model.ID, error) {
	start := len(m.bytes)
	var err error
	if m.bytes, err = namespace.AppendID(m.bytes, text); err == nil {
		return m.since(start), nil
	}
	if len(key) == 1 {
		return nil, key[0].fault(text, err)
	}
	return nil, fmt.Errorf("the key %q %w", clip(text), err)
}

// row encodes the columns of a plan.
func (m *Mapper) row(plan *rowPlan) (model.Row, error) {
	start := len(m.rows)
	for _, cell := range plan.cells {
		if cell != nil && cell.field != nil && m.appendSound(cell) {
			continue
		}
		var v model.Value
		if cell == publicCell {
			v = model.BoolValue(m.public)
		} else if cell != nil {
			var err error
			if v, err = m.value(cell); err != nil {
				return nil, err
			}
		}
		m.rows = m.rows.Append(v)
	}
	return slices.Clip(m.rows[start:]), nil
}

// appendSound is a short cut for the usual value, a sound one in a field.
// Passing a Value up through value and parse costs more than parsing it.
func (m *Mapper) appendSound(r *reader) bool {
	node := m.lookup(r.field)
	if node.Kind == source.Null || !isScalar(node) || r.nulls != nil && r.marked(node) == null {
		return false
	}
	row, sound := r.parser.AppendGiven(m.rows, node.Text, m.originOf(node))
	m.rows = row
	return sound
}

// versionRow encodes only what can be read of the Latest columns, and returns
// the first error among them.
func (m *Mapper) versionRow(p *plan) (model.Row, error) {
	start := len(m.rows)
	var first error
	for column, cell := range p.row.cells {
		var v model.Value
		if slices.Contains(p.Latest, column) {
			if version, err := m.value(cell); err == nil {
				v = version
			} else if first == nil {
				first = err
			}
		}
		m.rows = m.rows.Append(v)
	}
	return slices.Clip(m.rows[start:]), first
}
