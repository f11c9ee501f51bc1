package mapping

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Recipes are stored in graphs: a change to their wording refuses every job
// that has run before.

func idRecipe(namespace *identity.Namespace, key keyReader) string {
	return fmt.Sprintf("%s(namespace %q, key %s)", namespace.Scheme(), namespace.Name, key.recipe())
}

func childRecipe(p *plan) string {
	own := "position"
	if len(p.key) > 0 {
		own = "key " + p.key.recipe()
	}
	return fmt.Sprintf("%s(namespace %q, %s, under %s)", p.namespace.Scheme(), p.Namespace, own, p.holder.Recipe)
}

func byRecipe(end *job.End, key keyReader) string {
	return fmt.Sprintf("by(%q of %s, key %s)", end.By, strings.Join(slices.Sorted(slices.Values(end.Tag)), " or "), key.recipe())
}

func edgeRecipe(from, to string, p *plan) string {
	recipe := from + " -> " + to
	if p.rank != nil {
		return recipe + ", rank " + p.rank.recipe
	}
	if len(p.key) > 0 {
		return recipe + ", ranked by key " + p.key.recipe()
	}
	return recipe
}

func (k keyReader) recipe() string {
	parts := make([]string, len(k))
	for i, part := range k {
		parts[i] = part.recipe
	}
	return strings.Join(parts, " + ")
}

// partRecipe spells all that can change the text of a key part.
func partRecipe(spec job.Value, r *reader, o value.Options) string {
	words := []string{fmt.Sprintf("%q", spec.Field)}
	add := func(when bool, format string, args ...any) {
		if when {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	if r.formula != nil {
		words[0] = "expr `" + strings.TrimSpace(spec.Expr) + "`"
		variables := sha256.Sum256(fmt.Appendf(nil, "%q", r.formula.Variables))
		add(len(r.formula.Variables) > 0, "with variables %x", variables[:4])
	}
	if spec.Template != "" {
		words[0] = fmt.Sprintf("template %q", spec.Template)
	}
	add(spec.Hash, "hashed")
	// A whole number or a text is spelt alike in every size, unless it is cut.
	kind := o.Type.Kind
	add(value.IsInteger(kind), "as int")
	add(r.parser != nil && !value.IsInteger(kind) && (o.Truncate || !value.IsText(kind)), "as %s", o.Type)
	add(o.Format != "", "format %q", o.Format)
	add(o.Zone != nil && spec.Zone != serverZone, "zone %s", o.Zone)
	add(o.Decimal != "" && value.IsNumber(kind), "decimal %q", o.Decimal)
	add(o.Truncate, "truncated")
	add(!r.trim && (r.parser == nil || value.IsText(kind)), "untrimmed")
	add(len(spec.Nulls) > 0, "nulls %q", spec.Nulls)
	add(len(spec.Fallback) > 0, "else %q", spec.Fallback)
	if spec.Default != nil {
		add(true, "default %q", *spec.Default)
	}
	return strings.Join(words, " ")
}
