package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/value"
)

// serverZone is the zone in which the target reads times.
const serverZone = "server"

// props fills a row. owner is nil for a stub.
func (c *compiler) props(at site, row *rowPlan, props job.Props, owner *plan) {
	for _, prop := range props {
		at, spec := at.at(prop.Line), prop.Value
		if spec.Type == "" {
			c.refuse(at.line, "the prop %s has no type: add one, such as `type: string`", prop.Name)
		}
		if spec.Field == "" && spec.Expr == "" && spec.Template == "" {
			spec.Field = prop.Name
		}
		column, checked := c.column(at.line, row.label, prop.Name, c.parseType(at.line, spec.Type), spec.Format == value.FormatNGQL)
		if column < len(row.cells) && row.cells[column] != nil {
			c.refuse(at.line, "the prop %s is listed twice", prop.Name)
		}
		if owner != nil {
			at = at.feeding(row.label, column)
		}
		cell := c.reader(at, "prop "+prop.Name, spec, &checked)
		if row.label.Columns[column].NotNull {
			cell.needed = fmt.Sprintf("the column %s.%s is NOT NULL; give the prop a `default`", row.label.Name, prop.Name)
		}
		row.set(column, cell)
		if prop.Merge != "" {
			c.merge(at.line, owner, prop, column)
		}
	}
}

func (c *compiler) parseType(line int, name string) model.Type {
	t, ok := model.ParseType(name)
	if !ok {
		hint := suggest.Hint(name, model.KindNames)
		if meant, known := otherTypeNames[name]; known {
			hint = fmt.Sprintf("; did you mean %q?", meant)
		}
		c.refuse(line, "unknown type %q%s", name, cmp.Or(hint, "; the usual ones are string, bool, int, double, date and datetime"))
	}
	return t
}

// otherTypeNames are what other systems call our types.
var otherTypeNames = map[string]string{
	"text": "string", "str": "string", "varchar": "string", "fixed_string": "fixed_string(N)",
	"integer": "int", "long": "int", "bigint": "int", "boolean": "bool",
	"number": "double", "real": "double", "decimal": "double", "float64": "double", "float32": "float",
}

func (c *compiler) key(at site, parts job.Key) keyReader {
	key := make(keyReader, len(parts))
	for i, part := range parts {
		var t *model.Type
		if part.Type != "" {
			t = new(c.parseType(at.at(part.Line).line, part.Type))
		}
		key[i] = c.reader(at, "key", part, t)
	}
	return key
}

// reader compiles a value, which is taken as written if t is nil. role is what
// messages call it.
func (c *compiler) reader(at site, role string, spec job.Value, t *model.Type) *reader {
	at = at.at(spec.Line).trimming(spec.Trim)
	r := &reader{subject: role, trim: at.trim, nulls: spec.Nulls}
	switch {
	case spec.Field != "" && spec.Expr != "":
		c.refuse(at.line, "%s has both `field` and `expr`: keep one", role)
	case spec.Template != "" && spec.Field+spec.Expr != "":
		c.refuse(at.line, "%s has `template` beside `field` or `expr`: keep one", role)
	case spec.Hash && spec.Expr != "":
		c.refuse(at.line, "%s has both `hash` and `expr`: call hash() in the expression", role)
	case spec.Template != "" || spec.Hash && spec.Field != "":
		r.template = c.template(at, role, spec)
	case spec.Expr != "":
		r.formula = c.formula(at, role, spec.Expr)
	case spec.Field == "":
		c.refuse(at.line, "%s needs a `field` or an `expr`", role)
	default:
		r.field = c.field(at, spec.Field)
		if r.subject = fmt.Sprintf("field %q", spec.Field); role != "prop "+spec.Field {
			r.subject += " (" + role + ")"
		}
	}
	for _, name := range spec.Fallback {
		r.fallback = append(r.fallback, c.field(at, name))
	}
	if spec.Default != nil {
		r.otherwise = &source.Node{Kind: source.Cell, Text: []byte(*spec.Default)}
	}
	var options value.Options
	if t != nil {
		options = c.parser(at, r, spec, *t)
	} else if spec.Format != "" || spec.Zone != "" || spec.Decimal != "" || spec.Truncate {
		c.refuse(at.line, "%s needs a `type`, to be read with format, zone, decimal or truncate", role)
	}
	r.plain = r.field != nil && r.nulls == nil && r.fallback == nil && r.otherwise == nil && !r.emptyIsText
	r.recipe = partRecipe(spec, r, options)
	return r
}

func (c *compiler) parser(at site, r *reader, spec job.Value, t model.Type) value.Options {
	options := value.Options{Type: t, Format: spec.Format, Decimal: cmp.Or(spec.Decimal, at.source.spec.Decimal), Truncate: spec.Truncate}
	if value.IsTemporal(t.Kind) {
		options.Zone = c.zone(at.line, cmp.Or(spec.Zone, at.source.spec.Zone, c.job.Zone))
	}
	var err error
	if r.parser, err = value.NewParser(options); err != nil {
		c.refuse(at.line, "%s: %w", r.subject, err)
		return options
	}
	r.emptyIsText = spec.Format == value.FormatNGQL && value.IsText(t.Kind)
	// NebulaGraph's own tools fail only the rows that need a bad default.
	if r.otherwise != nil && spec.Format != value.FormatNGQL {
		if _, err := r.parser.Parse(r.otherwise.Text, value.Cell); err != nil {
			c.refuse(at.line, "%s: the default %q %w", r.subject, *spec.Default, err)
		}
	}
	if r.field != nil {
		c.typed = append(c.typed, r)
	}
	return options
}

func (c *compiler) zone(line int, name string) *time.Location {
	switch name {
	case "", "UTC":
		return nil
	case serverZone:
		if zone := c.schema.Zone; zone != nil {
			c.hidden = append(c.hidden, time.Unix(0, 0).In(zone).String())
		}
		return c.schema.Zone
	}
	zone, err := value.LoadZone(name)
	if err != nil {
		c.refuse(line, "%w", err)
	}
	return zone
}

// typeFormulas gives each field of an expression the type of a prop or key part
// that reads it, preferring any other type to text.
func (c *compiler) typeFormulas() {
	for _, f := range c.formulas {
		for i, in := range f.inputs {
			typed := slices.IndexFunc(c.typed, func(r *reader) bool {
				kind := r.parser.Type().Kind
				return r.field.same(in.field) && !value.IsText(kind) && kind != model.JSON
			})
			if typed >= 0 && !in.asText {
				f.inputs[i].typed = c.typed[typed]
			}
		}
	}
}
