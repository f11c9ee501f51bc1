package mapping

// KeyPart is one of the values that make a rule's key or rank.
type KeyPart struct {
	// Fields are those that the part reads: one, or all that its expression or
	// template names.
	Fields []string
	// Rank is true for an edge's `rank`, which is then the only part.
	Rank bool
}

// KeyParts describes the key of a vertex, of a child, or of parallel edges. It
// is empty for a rule that has none.
func (p *Program) KeyParts(rule *Rule) []KeyPart {
	found := planOf(p.plans[rule.Source].tops, rule)
	if found == nil {
		return nil
	}
	if found.rank != nil {
		return []KeyPart{{Fields: found.rank.fieldNames(), Rank: true}}
	}
	parts := make([]KeyPart, len(found.key))
	for i, r := range found.key {
		parts[i].Fields = r.fieldNames()
	}
	return parts
}

func planOf(plans []*plan, rule *Rule) *plan {
	for _, p := range plans {
		if p.Rule == rule {
			return p
		}
		for _, owned := range [][]*plan{p.links, p.children} {
			if found := planOf(owned, rule); found != nil {
				return found
			}
		}
	}
	return nil
}

func (r *reader) fieldNames() []string {
	switch {
	case r.formula != nil:
		return r.formula.Fields
	case r.template != nil:
		names := make([]string, len(r.template.fields))
		for i, f := range r.template.fields {
			names[i] = f.name
		}
		return names
	default:
		return []string{r.field.name}
	}
}
