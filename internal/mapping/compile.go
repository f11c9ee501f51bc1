package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
)

// Compile checks a job and binds it to what its target holds. Every error
// matches model.ErrRefused.
func Compile(j *job.Job, schema *model.Schema) (*Program, error) {
	if err := j.Validate(); err != nil {
		return nil, err
	}
	if schema == nil {
		schema = &model.Schema{}
	}
	space, err := identity.SpaceFor(j, schema)
	if err != nil {
		return nil, err
	}
	c := &compiler{
		Program:  &Program{Name: j.Name, Space: space, job: j, keys: map[string]tagKey{}},
		schema:   schema,
		tags:     surveyTags(j),
		declared: map[columnID]declaration{},
	}
	for i := range j.Sources {
		c.source(i)
	}
	// Each step needs the columns that all the mappings add.
	for _, step := range []func(){c.resolveUntagged, c.finishRows, c.watchTemplates, c.typeFormulas, c.bindConditions, c.checkRequired, c.checkOwners, c.digest} {
		if c.err != nil {
			break
		}
		step()
	}
	if c.err != nil {
		return nil, c.err
	}
	return c.Program, nil
}

// compiler keeps its first error and goes on, so that its steps read as a
// description of the job. After an error the program is thrown away.
type compiler struct {
	*Program
	schema   *model.Schema
	tags     map[string]*tagUse
	declared map[columnID]declaration
	err      error

	all        []*plan
	typed      []*reader
	formulas   []*formula
	conditions []condition
	untagged   []*End
	// hidden is what goes into the digest besides the job's text.
	hidden []string
}

func (c *compiler) refuse(line int, format string, args ...any) {
	if c.err == nil {
		c.err = c.job.Refusef(line, format, args...)
	}
}

// site is where in the job a field or an expression stands.
type site struct {
	source *sourcePlan
	line   int
	// frames are the record and the items around the site, outermost first.
	frames []frame
	trim   bool
	// label and column are what would be lost if no record had the field.
	label  *Label
	column int
	// A field that makes a record's key is vital, and can never be optional.
	vital, optional bool
}

// frame is a record, or the items of an `each`.
type frame struct {
	// level is where the Mapper keeps it, and path names it within its source.
	level int
	path  string
}

func (s site) at(line int) site {
	s.line = cmp.Or(line, s.line)
	return s
}

func (s site) trimming(trim *bool) site {
	if trim != nil {
		s.trim = *trim
	}
	return s
}

func (s site) feeding(label *Label, column int) site {
	s.label, s.column = label, column
	return s
}

func (s site) keyOfRecord() site {
	s.vital = true
	return s
}

func (s site) frame() frame { return s.frames[len(s.frames)-1] }

func (s site) inside(f frame) site {
	s.frames = append(slices.Clip(s.frames), f)
	return s
}

func (c *compiler) source(index int) {
	spec := &c.job.Sources[index]
	src := &sourcePlan{spec: spec, index: index}
	c.plans = append(c.plans, src)
	c.Sources = append(c.Sources, Source{Name: spec.Name(), AcceptRejects: spec.AcceptRejects})
	if spec.Mirror == job.MirrorFrom && len(spec.Edges) == 0 {
		c.refuse(spec.Line, "`mirror: from` is for edges, and this source has none; use `mirror: true`")
	}
	at := site{source: src, line: spec.Line, frames: []frame{{}}, trim: true}.trimming(spec.Trim)
	for i := range spec.Vertices {
		src.tops = append(src.tops, c.vertex(at, &spec.Vertices[i]))
	}
	for i := range spec.Edges {
		src.tops = append(src.tops, c.edge(at, &spec.Edges[i]))
	}
}

func (c *compiler) newPlan(at site, role Role, label *Label, holder *plan) *plan {
	rule := &Rule{Index: len(c.Rules), Source: at.source.index, Place: c.job.Place(at.line), Role: role, Label: label}
	p := &plan{Rule: rule, line: at.line, row: rowPlan{label: label}, holder: holder}
	if holder != nil {
		p.Mirror, p.Depth, p.Namespace, p.twin = holder.Mirror, holder.Depth, holder.Namespace, holder.twin
	}
	label.Written, label.Rules = true, append(label.Rules, rule)
	c.Rules, c.all = append(c.Rules, rule), append(c.all, p)
	return p
}

// selection compiles `each` and `where`, and returns the site of the items.
func (c *compiler) selection(at site, p *plan, s job.Selection) site {
	at = at.feeding(p.Label, -1)
	if s.Each != "" {
		p.each, p.split = c.field(at, s.Each), []byte(s.Split)
		outer := at.frame()
		at = at.inside(frame{outer.level + 1, strings.TrimPrefix(outer.path+"."+s.Each, ".")})
	} else if s.Split != "" {
		c.refuse(at.line, "split cuts the text of `each`, so add `each: FIELD`")
	} else if p.Role == Child {
		at = at.inside(at.frame())
	}
	p.level = at.frame().level
	p.where = c.formula(at, "where", s.Where)
	return at
}

func (c *compiler) vertex(at site, v *job.Vertex) *plan {
	at = at.at(v.Line)
	p := c.newPlan(at, Vertex, c.label(at.line, v.Tag, false), nil)
	p.KeepEdges, p.twin = v.KeepEdges, c.twinOf(*v)
	if at.source.spec.Mirror == job.MirrorAll {
		p.Mirror = MirrorAll
	}
	at = c.selection(at, p, v.Selection)
	if len(v.Key) == 0 {
		c.refuse(at.line, "the vertex %s has no key: add `key:` with the field that identifies a record", v.Tag)
	}
	p.key = c.key(at.keyOfRecord().trimming(v.Trim), v.Key)
	c.identify(at, p, namespaceOf(v.Tag, v.Namespace))
	c.checkIntKey(at.line, p.key)
	p.Recipe = idRecipe(p.namespace, p.key)
	c.props(at, &p.row, v.Props, p)
	c.policy(at, p, v.Policy)
	c.aliases(at, p, v.Props)
	p.access = c.access(at, p, v.Access)
	c.owned(at, p, v.Links, v.Children)
	return p
}

// identify gives a vertex or a child its namespace.
func (c *compiler) identify(at site, p *plan, namespace string) {
	p.Namespace, p.namespace = namespace, c.namespace(at.line, namespace)
	if known := c.keys[p.Label.Name]; known.plan == nil {
		c.keys[p.Label.Name] = tagKey{p.namespace, p.key, p}
	}
}

func (c *compiler) namespace(line int, name string) *identity.Namespace {
	if strings.Contains(name, ":") {
		c.refuse(line, "the namespace %q holds a colon, which is what parts it from the key; set another with `namespace:`", name)
	}
	return identity.NewNamespace(name, c.job.VID, c.Space)
}

func (c *compiler) keysAreInts() bool { return c.job.VID == job.VIDKey && c.Space.IntIDs }

func (c *compiler) checkIntKey(line int, key keyReader) {
	if len(key) > 1 && c.keysAreInts() {
		c.refuse(line, "a key of several fields is text, which cannot be an id in an INT64 space; use `vid: hash`")
	}
}

// owned compiles what belongs to a vertex or a child.
func (c *compiler) owned(at site, p *plan, links []job.Link, children []job.Child) {
	if p.access != nil {
		c.grantsOf(at, p)
	}
	for i := range links {
		link := c.link(at, p, &links[i])
		p.links, p.Links = append(p.links, link), append(p.Links, link.Rule)
	}
	if len(children) > 0 && p.Depth == MaxDepth {
		c.refuse(children[0].Line, "children may be nested at most %d deep", MaxDepth)
		return
	}
	for i := range children {
		child := c.child(at, p, &children[i])
		p.children, p.Children = append(p.children, child), append(p.Children, child.Rule)
	}
}

func (c *compiler) child(at site, parent *plan, spec *job.Child) *plan {
	at = at.at(spec.Line)
	p := c.newPlan(at, Child, c.label(at.line, spec.Tag, false), parent)
	p.Depth++
	at = c.selection(at, p, spec.Selection)
	if c.keysAreInts() {
		c.refuse(at.line, "a child's key is text, which cannot be an id in an INT64 space; use `vid: hash`")
	}
	p.key = c.key(at.trimming(spec.Trim), spec.Key)
	for _, part := range p.key {
		part.nested = true
	}
	c.identify(at, p, namespaceOf(spec.Tag, spec.Namespace))
	p.Recipe = childRecipe(p)

	owning := c.newPlan(at, ChildEdge, c.label(at.line, spec.Type, true), parent)
	owning.Depth, owning.Dangling = p.Depth, AllowDangling
	owning.From, owning.To = parent.asEnd(), p.asEnd()
	owning.Recipe = edgeRecipe(parent.Recipe, p.Recipe, owning)
	p.Owning = owning.Rule

	c.props(at, &p.row, spec.Props, p)
	c.aliases(at, p, spec.Props)
	p.access = parent.access
	c.owned(at, p, spec.Links, spec.Children)
	return p
}

func (p *plan) asEnd() *End { return &End{Tags: []*Label{p.Label}, Namespace: p.Namespace} }

// finishRows gives every row a cell for each column that its label has by now.
func (c *compiler) finishRows() {
	for _, p := range c.all {
		p.row.widen(len(p.Label.Columns))
		for column, cell := range p.row.cells {
			if cell != nil {
				p.Columns = append(p.Columns, column)
			}
		}
		for _, stub := range p.stubs() {
			stub.widen(len(stub.label.Columns))
		}
	}
}

func (p *plan) stubs() []*rowPlan {
	var stubs []*rowPlan
	for _, end := range []*endPlan{p.from, p.to} {
		if end != nil && end.stub != nil {
			stubs = append(stubs, end.stub)
		}
	}
	return stubs
}
