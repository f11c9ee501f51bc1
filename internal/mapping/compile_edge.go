package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/suggest"
)

var (
	mirrors   = map[job.Mirror]Mirror{job.MirrorAll: MirrorAll, job.MirrorFrom: MirrorFrom}
	danglings = map[job.Dangling]Dangling{job.DanglingStub: StubDangling, job.DanglingAllow: AllowDangling, job.DanglingCount: CountDangling}
)

func (c *compiler) edge(at site, e *job.Edge) *plan {
	at = at.at(e.Line)
	p := c.newPlan(at, Edge, c.label(at.line, e.Type, true), nil)
	p.Mirror, p.Dangling = mirrors[cmp.Or(e.Mirror, at.source.spec.Mirror)], danglings[e.Dangling]
	at = c.selection(at, p, e.Selection)
	p.from = c.end(at.keyOfRecord(), "from", &e.From, e.Trim, p.Dangling)
	p.From, p.Namespace = p.from.End, p.from.Namespace
	c.connection(at.keyOfRecord(), p, &e.Connection, p.from.recipe)
	c.props(at, &p.row, e.Props, p)
	c.policy(at, p, e.Policy)
	return p
}

func (c *compiler) link(at site, holder *plan, l *job.Link) *plan {
	at = at.at(l.Line)
	p := c.newPlan(at, Link, c.label(at.line, l.Type, true), holder)
	p.From, p.Dangling, p.Duplicates = holder.asEnd(), danglings[l.Dangling], duplicateRules[l.Duplicates]
	at = c.selection(at, p, l.Selection)
	c.connection(at, p, &l.Connection, holder.Recipe)
	c.props(at, &p.row, l.Props, p)
	return p
}

// connection compiles the far end and the rank.
func (c *compiler) connection(at site, p *plan, spec *job.Connection, fromRecipe string) {
	p.to = c.end(at, "to", &spec.To, spec.Trim, p.Dangling)
	p.To, p.Ranked = p.to.End, len(spec.Key) > 0 || spec.Rank != nil
	p.key = c.key(at.trimming(spec.Trim), spec.Key)
	if spec.Rank != nil {
		rank := *spec.Rank
		if len(spec.Key) > 0 {
			c.refuse(at.line, "`key` and `rank` both set the edge's rank: keep one")
		}
		if t, _ := model.ParseType(cmp.Or(rank.Type, "int")); familyOf(t.Kind) != model.Int64 {
			c.refuse(at.line, "a rank is an integer, not %s; use `key` for other values", rank.Type)
		}
		p.rank = c.reader(at, "rank", rank, &model.Type{Kind: model.Int64})
	}
	p.Recipe = edgeRecipe(fromRecipe, p.to.recipe, p)
}

func (c *compiler) end(at site, side string, spec *job.End, edgeTrim *bool, dangling Dangling) *endPlan {
	at = at.at(spec.Line)
	e := &endPlan{End: &End{By: spec.By != ""}}
	for _, tag := range spec.Tag {
		e.Tags = append(e.Tags, c.label(at.line, tag, false))
	}
	c.checkEnd(at.line, side, spec, dangling)
	if len(spec.Tag) == 0 {
		c.untagged = append(c.untagged, e.End)
	} else if use := c.tags[spec.Tag[0]]; use != nil && use.keepsBlanks && !e.By {
		at.trim = false
	}
	e.key = c.key(at.trimming(edgeTrim).trimming(spec.Trim), spec.Key)
	if spec.Namespace != nil {
		e.Namespace = *spec.Namespace
	} else if len(spec.Tag) > 0 {
		e.Namespace = c.namespaceOfTag(at.line, spec.Tag[0], !e.By)
	}
	e.namespace = c.namespace(at.line, e.Namespace)
	if e.By {
		for _, tag := range spec.Tag {
			e.by = append(e.by, aliasPrefix(tag, spec.By))
		}
		e.recipe = byRecipe(spec, e.key)
		return e
	}
	c.checkIntKey(at.line, e.key)
	e.recipe = idRecipe(e.namespace, e.key)
	if len(e.Tags) == 1 {
		c.noteEndKey(e)
		if dangling == StubDangling {
			e.Tags[0].Written, e.stub, at.vital = true, &rowPlan{label: e.Tags[0]}, false
			c.props(at, e.stub, spec.Props, nil)
		}
	}
	return e
}

// noteEndKey lets the `key` command know a tag that no mapping writes.
func (c *compiler) noteEndKey(e *endPlan) {
	if tag := e.Tags[0].Name; c.keys[tag].namespace == nil {
		c.keys[tag] = tagKey{namespace: e.namespace, key: e.key}
	}
}

func (c *compiler) checkEnd(line int, side string, spec *job.End, dangling Dangling) {
	switch {
	case len(spec.Key) == 0:
		c.refuse(line, "the edge needs `%s: {tag: TAG, key: FIELD}`, and the key is missing", side)
	case spec.By == "" && len(spec.Tag) > 1:
		c.refuse(line, "%s has several tags, which needs `by: FIELD` to find the vertex among them", side)
	case len(spec.Tag) == 0 && (spec.By != "" || dangling == StubDangling):
		c.refuse(line, "%s needs a tag, to use `by` or to make stubs", side)
	case len(spec.Tag) == 0 && spec.Namespace == nil && c.job.VID != job.VIDKey:
		c.refuse(line, "%s has no tag, so its ids cannot be computed: add `tag:`, or `namespace:` for a vertex of any tag", side)
	case spec.By == "":
	case len(spec.Key) > 1:
		c.refuse(line, "with `by`, the key of %s is the one value to look for, not a list", side)
	case dangling != RejectDangling:
		c.refuse(line, "a vertex that `by` does not find has no id, so the edge can only be rejected: remove `dangling`")
	default:
		for _, tag := range spec.Tag {
			if len(c.tags[tag].namespaces) == 0 {
				c.refuse(line, "`by` finds vertices of this run, but no mapping of the job loads %s%s", tag, suggest.Hint(tag, c.loadedTags()))
			}
		}
	}
}

// resolveUntagged gives the ends that name no tag all the tags there are.
func (c *compiler) resolveUntagged() {
	if len(c.untagged) == 0 {
		return
	}
	byName := func(a, b *model.Label) int { return strings.Compare(a.Name, b.Name) }
	for _, stored := range slices.SortedFunc(slices.Values(c.schema.Labels), byName) {
		if !stored.Edge && stored.Name != model.MarkerTag {
			c.label(0, stored.Name, false)
		}
	}
	tags := slices.DeleteFunc(slices.Clone(c.Labels), func(l *Label) bool { return l.Edge })
	for _, end := range c.untagged {
		end.Tags = tags
	}
}

// aliases lets the `by` ends of the job find the vertices of a plan.
func (c *compiler) aliases(at site, p *plan, props job.Props) {
	use := c.tags[p.Label.Name]
	// Of several sources that merge into one tag, only some may have the field.
	at.optional = use.mappings > 1
	for _, name := range use.by {
		from := job.Value{Field: name}
		// A prop may give the name to a position, or to a computed value.
		for _, prop := range props {
			if prop.Name == name && (prop.Field != "" || prop.Template != "" || prop.Expr != "" && !strings.Contains(prop.Expr, name)) {
				from = job.Value{Field: prop.Field, Expr: prop.Expr, Template: prop.Template, Hash: prop.Hash, Line: prop.Line}
			}
		}
		p.aliases = append(p.aliases, aliasPlan{aliasPrefix(p.Label.Name, name), c.reader(at, "by", from, nil)})
	}
}
