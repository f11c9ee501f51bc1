package curiosity

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/mapping"
	"github.com/idemgraph/idemgraph/internal/marker"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Every node type has two fields besides its props. A query returns no keys, so
// the key field needs a name that is known.
const (
	keyField  = "IdemKey"
	noteField = "IdemNote"
)

// The edge types that stand for membership, if they join teams and accounts.
const (
	hasMemberType = "HAS_MEMBER"
	memberOfType  = "MEMBER_OF"
)

// reservedFields are the names that a workspace refuses: its own, and C#'s keywords.
var reservedFields = strings.Fields(keyField + " " + noteField + ` UID Type Key Timestamp Edges Summary Emit Pinned
	abstract as base bool break byte case catch char checked class const continue decimal default delegate do double else
	enum event explicit extern false finally fixed float for foreach goto if implicit in int interface internal is lock long
	namespace new null object operator out override params private protected public readonly ref return sbyte sealed short
	sizeof stackalloc static string struct switch this throw true try typeof uint ulong unchecked unsafe ushort using
	virtual void volatile while`)

// nodeType is a tag as the workspace holds it.
type nodeType struct {
	*model.Label
	// restricted nodes always have an owner.
	restricted bool
	// public is the column that is no field, but says whether everybody is an
	// owner, or -1.
	public int
	// standsFor is userType or teamType for a tag of grantees, which nameProp names.
	standsFor, nameProp string
}

func (n *nodeType) ref(id string) ref { return ref{Type: n.Name, Key: id} }

// fieldNames lists all the fields of the type.
func (n *nodeType) fieldNames() []string {
	names := []string{keyField, noteField}
	for i, column := range n.Columns {
		if i != n.public {
			names = append(names, column.Name)
		}
	}
	return names
}

// relation is what an edge type becomes.
type relation uint8

const (
	plainEdge relation = iota
	// childEdge is plain, but is written before the child that it leads to.
	childEdge
	grant
	membership
)

// edgeType is an edge type with the tags that it joins, which keys do not tell.
type edgeType struct {
	*model.Label
	relation relation
	from, to []*nodeType
}

// schema is a job's labels as the workspace holds them.
type schema struct {
	labels []*model.Label
	nodes  map[string]*nodeType
	edges  map[string]*edgeType
}

// newSchema refuses a job that needs more than the protocol is known to offer.
func newSchema(j *job.Job) (*schema, error) {
	program, err := mapping.Compile(j, nil)
	if err != nil {
		return nil, err
	}
	s := &schema{
		labels: []*model.Label{marker.Label},
		nodes:  map[string]*nodeType{model.MarkerTag: {Label: marker.Label, restricted: true, public: -1}},
		edges:  map[string]*edgeType{},
	}
	var faults []error
	for _, l := range program.Labels {
		if s.labels = append(s.labels, &l.Label); l.Edge {
			s.edges[l.Name] = &edgeType{Label: &l.Label}
		} else {
			s.nodes[l.Name] = &nodeType{Label: &l.Label, public: l.Public}
		}
		faults = append(faults, checkLabel(l))
	}
	faults = append(faults, s.findGrantees(j))
	for _, rule := range program.Rules {
		faults = append(faults, s.addRule(rule, program.Rules))
	}
	if err := errors.Join(faults...); err != nil {
		return nil, j.Refusef(0, "Curiosity cannot take this job:\n%w", err)
	}
	return s, nil
}

func checkLabel(l *mapping.Label) error {
	if strings.HasPrefix(l.Name, "_") {
		return fmt.Errorf("%s: names that start with _ are the workspace's own; use `access`, or %s for members", l.Name, hasMemberType)
	}
	if l.Edge && len(l.Columns) > 0 {
		return fmt.Errorf("%s: edges have no props there; move them to a vertex or a child in between", l.Name)
	}
	var faults []error
	for i, column := range l.Columns {
		switch kind := column.Type.Kind; {
		case i != l.Public && slices.Contains(reservedFields, column.Name):
			faults = append(faults, fmt.Errorf("%s.%s: that name is reserved; give the prop another, with `field: %[2]s`", l.Name, column.Name))
		case kind == model.Time || kind == model.Duration || value.IsGeography(kind):
			faults = append(faults, fmt.Errorf("%s.%s: the official client does not show how a %s is sent; use the type string", l.Name, column.Name, column.Type))
		}
	}
	return errors.Join(faults...)
}

// findGrantees marks the tags that stand for users and teams. Their nodes may hold
// people's details, and so are hidden.
func (s *schema) findGrantees(j *job.Job) error {
	for _, source := range j.Sources {
		for _, vertex := range source.Vertices {
			if vertex.Access == nil {
				continue
			}
			names := vertex.Access.WithDefaults()
			for _, grantee := range []struct{ tag, standsFor string }{{names.UserTag, userType}, {names.TeamTag, teamType}} {
				n := s.nodes[grantee.tag]
				if n == nil {
					continue
				}
				if n.standsFor != "" && (n.standsFor != grantee.standsFor || n.nameProp != names.NameProp) {
					return fmt.Errorf("%s: a tag stands for either users or teams, and has one `name_prop`", n.Name)
				}
				n.standsFor, n.nameProp, n.restricted = grantee.standsFor, names.NameProp, true
			}
		}
	}
	return nil
}

func (s *schema) addRule(rule *mapping.Rule, all []*mapping.Rule) error {
	refuse := func(why string) error { return fmt.Errorf("%s (%s): %s", rule.Label.Name, rule.Place, why) }
	if len(rule.Merges) > 0 || rule.When != nil {
		return refuse("`merge` and `when` need a write that depends on the stored node, and the protocol shows none")
	}
	if !rule.Label.Edge {
		s.nodes[rule.Label.Name].restricted = s.nodes[rule.Label.Name].restricted || rule.Access
		// A record's children have its grants, by rules that name only the record.
		for _, given := range rule.Grants {
			e := s.edges[given.Label.Name]
			e.from = s.addTags(e.from, rule.Label)
		}
		if slices.ContainsFunc(all, func(other *mapping.Rule) bool {
			return !other.Label.Edge && other.Label != rule.Label && other.Namespace == rule.Namespace
		}) {
			return refuse("a node has one type there, so tags cannot share a `namespace`")
		}
		return nil
	}

	e := s.edges[rule.Label.Name]
	first := len(e.to) == 0
	e.from, e.to = s.addTags(e.from, rule.From.Tags...), s.addTags(e.to, rule.To.Tags...)
	relation := s.relationOf(rule)
	switch {
	case rule.Ranked:
		return refuse("edges have no rank there, so parallel ones cannot be told apart; remove `key` and `rank`")
	case rule.Dangling == mapping.AllowDangling && rule.Role != mapping.ChildEdge || rule.Dangling == mapping.CountDangling:
		return refuse("Curiosity's pages disagree on whether an edge may lead to no node; use `dangling: stub` or `reject`")
	case !first && relation != e.relation:
		return refuse("the type stands for grants or members, and for other edges too; give those another type")
	case relation == childEdge && len(e.to) > 1:
		return refuse("the type leads to children of several tags; give each tag a type of its own")
	}
	e.relation = relation
	return nil
}

func (s *schema) addTags(types []*nodeType, tags ...*mapping.Label) []*nodeType {
	for _, tag := range tags {
		if n := s.nodes[tag.Name]; !slices.Contains(types, n) {
			types = append(types, n)
		}
	}
	return types
}

func (s *schema) relationOf(rule *mapping.Rule) relation {
	all := func(end *mapping.End, standsFor string) bool {
		return !slices.ContainsFunc(end.Tags, func(tag *mapping.Label) bool { return s.nodes[tag.Name].standsFor != standsFor })
	}
	switch name := rule.Label.Name; {
	case rule.Role == mapping.Grant:
		return grant
	case rule.Role == mapping.ChildEdge:
		return childEdge
	case name == hasMemberType && all(rule.From, teamType) && all(rule.To, userType),
		name == memberOfType && all(rule.From, userType) && all(rule.To, teamType):
		return membership
	default:
		return plainEdge
	}
}

// explain adds the likeliest cure to a request about a label that was declined.
func (s *schema) explain(label *model.Label, err error) error {
	if _, declined := errors.AsType[*declinedError](err); !declined {
		return err
	}
	need := "the edge type " + label.Name + ", and the node types that it joins"
	if n := s.nodes[label.Name]; n != nil {
		need = fmt.Sprintf("the node type %s, with the key %s and the fields %s", n.Name, keyField, strings.Join(n.fieldNames()[1:], ", "))
	}
	return fmt.Errorf("%w; the protocol shows no way to create schemas, so check that the workspace has %s", err, need)
}
