package draft

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
	"github.com/idemgraph/idemgraph/internal/draft/profile"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// propsOf returns the entries of a `props` block, and the name that each column got.
func propsOf(columns []*profile.Column) ([]*yaml.Node, map[*profile.Column]string) {
	b, taken, names := newBlock(), newPropNamer(), map[*profile.Column]string{}
	for _, c := range columns {
		names[c] = taken.prop(c.Name)
		spec := propOf(c, names[c])
		spec.LineComment = strings.ReplaceAll(comment(aboutType(c)), "\n#", "")
		b.set(names[c], spec)
	}
	return b.Content, names
}

// typeOf is the column's type, unless its name shows that its digits are text.
func typeOf(c *profile.Column) profile.Type {
	typ, words := c.Type(), wordsOf(c)
	if c.Pointed && isID(c) {
		typ.Options = value.Options{Type: model.Type{Kind: model.Int64}}
	}
	if kind := typ.Type.Kind; value.IsNumber(kind) && textWords.hasAny(words) && !idWords[:2].ends(words) ||
		kind == model.Double && (isID(c) || versionWords.ends(words)) {
		return profile.Type{}
	}
	return typ
}

func propOf(c *profile.Column, name string) *yaml.Node {
	typ := typeOf(c)
	b := newLine().setText("type", typ.Type.String())
	if c.Mixed() {
		// Only a text goes through the expression, which would round a long number.
		b.setText("expr", fmt.Sprintf(`type(%s) == "string" ? toJSON(%[1]s) : nil`, inExpression(c))).set("fallback", texts([]string{c.Field}))
	} else if c.Field != name {
		b.setText("field", c.Field)
	}
	b.setText("format", typ.Format).setText("decimal", typ.Decimal)
	if len(typ.Nulls) > 0 {
		b.set("nulls", texts(typ.Nulls))
	}
	if len(b.Content) == 2 {
		return b.Content[1]
	}
	return b.Node
}

func aboutType(c *profile.Column) string {
	switch typ := typeOf(c); {
	case c.Mixed():
		return unsure + "some records have a single value here, and others a list or an object. All are kept as JSON."
	case c.Nested():
		return ""
	case c.Filled == 0:
		return unsure + "no record has a value."
	case len(typ.Rivals) > 0:
		var rivals []string
		for _, o := range typ.Rivals {
			option := fmt.Sprintf("format: '%s'", o.Format)
			if o.Format == "" {
				option = fmt.Sprintf("decimal: '%s'", o.Decimal)
			}
			rivals = append(rivals, fmt.Sprintf("{type: %s, %s}", o.Type, option))
		}
		return unsure + "kept as text, but may be " + strings.Join(rivals, " or ")
	case typ.Misfit != "":
		return unsure + "kept as text because of " + typ.Misfit
	case typ.Zoneless:
		return "Read as UTC, unless you set `zone`."
	case typ.Type.Kind == model.Int64 && timeWords.ends(wordsOf(c)) && suspect.EpochFormat(typ.High) != "":
		return fmt.Sprintf("%smay be {type: datetime, format: %s}", unsure, suspect.EpochFormat(typ.High))
	default:
		return ""
	}
}
