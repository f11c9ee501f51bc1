package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/expression"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/value"
)

// formula is an expression over the fields of a record.
type formula struct {
	*expression.Expression
	// subject starts its messages.
	subject string
	line    int
	inputs  []input
}

// input is one of Expression.Fields, and the prop whose type it takes, if any.
type input struct {
	field *field
	typed *reader
	// asText is true for a field that is reached through textField.
	asText bool
}

// textField is the record with each value as it was written.
const textField = "$text"

// formula returns nil for an empty text.
func (c *compiler) formula(at site, role, text string) *formula {
	if text == "" {
		return nil
	}
	e := c.expression(at.line, role, text)
	if e == nil {
		return nil
	}
	f := &formula{Expression: e, subject: fmt.Sprintf("%s `%s`", role, clip([]byte(text))), line: at.line}
	// An expression may have a default for what a record lacks, even in a key.
	at.vital = false
	for _, name := range e.Fields {
		head, rest, _ := strings.Cut(name, ".")
		if head == textField {
			name = cmp.Or(rest, itemField)
		}
		f.inputs = append(f.inputs, input{field: c.field(at, name), asText: head == textField})
	}
	c.formulas = append(c.formulas, f)
	return f
}

func (c *compiler) expression(line int, role, text string) *expression.Expression {
	e, err := expression.Compile(text)
	if err != nil {
		c.refuse(line, "%s `%s`: %w", role, clip([]byte(text)), err)
		return nil
	}
	c.hidden = append(c.hidden, e.Variables...)
	return e
}

// recordEnv gives the formula that is running its fields.
type recordEnv struct {
	mapper  *Mapper
	formula *formula
}

func (e *recordEnv) Field(i int) (any, error) {
	m, in := e.mapper, e.formula.inputs[i]
	node := m.lookup(in.field)
	if in.asText {
		return textOfNode(node), nil
	}
	if r := in.typed; r != nil && (node.Kind == source.Cell || node.Kind == source.String && value.IsNumber(r.parser.Type().Kind)) {
		v, err := m.parse(r, r.marked(node))
		return operandOf(r.parser.Type(), v), err
	}
	return operandOfNode(node), nil
}

// test runs a condition.
func (m *Mapper) test(f *formula) (bool, error) {
	m.env = recordEnv{mapper: m, formula: f}
	holds, err := m.machine.Test(f.Expression, &m.env)
	return holds, m.blame(f, err)
}

// eval runs an `expr`.
func (m *Mapper) eval(f *formula) (source.Node, error) {
	m.env = recordEnv{mapper: m, formula: f}
	result, err := m.machine.Eval(f.Expression, &m.env)
	if err != nil {
		return source.Node{}, m.blame(f, err)
	}
	node, err := nodeOf(result)
	return node, m.blame(f, err)
}

// blame decides whose fault an error is. Comparing text with a number is the
// job's where a column has one type, but in JSON it may be one odd record's.
func (m *Mapper) blame(f *formula, err error) error {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, expression.ErrTextAndNumber):
		return fmt.Errorf("%s: %w", f.subject, err)
	case m.bound.header != nil && m.jobError == nil:
		m.jobError = m.program.job.Refusef(f.line, "%s %w", f.subject, err)
	}
	return fmt.Errorf("%s %w", f.subject, err)
}

// operandOf gives a typed value the form that it has in expressions.
func operandOf(t model.Type, v model.Value) any {
	switch {
	case !v.Given():
		return nil
	case t.Kind == model.Bool:
		return v.Int != 0
	case value.IsInteger(t.Kind) || t.Kind == model.Timestamp:
		return int(v.Int)
	case value.IsTemporal(t.Kind):
		return value.TimeOf(t.Kind, v)
	case t.Kind == model.Double:
		return v.Float()
	case t.Kind == model.Float:
		// Through its spelling, so that the float 0.1 equals the literal 0.1.
		f, _ := strconv.ParseFloat(string(value.Append(nil, t, v)), 64)
		return f
	case v.Form == model.Span && v.Months == 0 && (time.Duration(v.Int)*time.Microsecond).Microseconds() == v.Int:
		return time.Duration(v.Int) * time.Microsecond
	default:
		return string(value.Append(nil, t, v))
	}
}
