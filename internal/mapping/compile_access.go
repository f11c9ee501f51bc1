package mapping

import (
	"cmp"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
)

func (c *compiler) access(at site, record *plan, spec *job.Access) *accessPlan {
	if spec == nil {
		return nil
	}
	at, spec = at.at(spec.Line), new(spec.WithDefaults())
	a := &accessPlan{}
	if spec.Users != nil {
		a.grants = append(a.grants, c.grant(at, record, spec, spec.Users, spec.UserTag))
	}
	if spec.Teams != nil {
		a.grants = append(a.grants, c.grant(at, record, spec, spec.Teams, spec.TeamTag))
	}
	if spec.Public == nil {
		if len(a.grants) == 0 {
			c.refuse(at.line, "access needs `users`, `teams` or `public`")
		}
		return a
	}
	public := *spec.Public
	if public.Field == "true" || public.Field == "false" {
		public.Field, public.Expr = "", public.Field
	}
	a.publicProp = spec.PublicProp
	column := c.publicColumn(at.line, record.Label, a.publicProp)
	a.public = c.reader(at.feeding(record.Label, column), "public", public, &model.Type{Kind: model.Bool})
	return a
}

func (c *compiler) grant(at site, record *plan, access *job.Access, spec *job.Grantees, tag string) *grantPlan {
	p := c.newPlan(at, Grant, c.label(at.line, access.Type, true), record)
	grantee := c.label(at.line, tag, false)
	grantee.Written = true
	p.From, p.Dangling, p.split = record.asEnd(), StubDangling, []byte(cmp.Or(spec.Split, access.Split))
	p.To = &End{Tags: []*Label{grantee}, Namespace: c.namespaceOfTag(at.line, tag, true)}

	g := &grantPlan{plan: p}
	var stored model.Type
	g.name, stored = c.column(at.line, grantee, access.NameProp, model.Type{Kind: model.String}, false)
	g.names = c.reader(at.feeding(p.Label, -1), "access", job.Value{Field: spec.Field, Expr: spec.Expr, Line: spec.Line}, &stored)

	name := &reader{subject: g.names.subject, trim: true, recipe: "name"}
	p.to = &endPlan{End: p.To, key: keyReader{name}, namespace: c.namespace(at.line, p.To.Namespace), stub: &rowPlan{label: grantee}}
	p.to.stub.set(g.name, name)
	c.noteEndKey(p.to)
	p.Recipe = edgeRecipe(record.Recipe, idRecipe(p.to.namespace, p.to.key), p)
	return g
}

// grantsOf extends a record's access to itself or to one of its children.
func (c *compiler) grantsOf(at site, p *plan) {
	p.Access = true
	for _, g := range p.access.grants {
		p.Grants = append(p.Grants, g.Rule)
	}
	if p.access.public == nil {
		return
	}
	column := c.publicColumn(at.line, p.Label, p.access.publicProp)
	if column < len(p.row.cells) && p.row.cells[column] != nil && p.row.cells[column].recipe != p.access.public.recipe {
		c.refuse(at.line, "both a prop and access set %s.%s: remove the prop, or rename the other with `public_prop`", p.Label.Name, p.access.publicProp)
	}
	p.row.set(column, publicCell)
}

func (c *compiler) publicColumn(line int, label *Label, name string) int {
	column, _ := c.column(line, label, name, model.Type{Kind: model.Bool}, false)
	if label.Public >= 0 && label.Public != column {
		c.refuse(line, "%s would have two props for public, %s and %s: use one `public_prop`", label.Name, label.Columns[label.Public].Name, name)
	}
	label.Public = column
	return column
}
