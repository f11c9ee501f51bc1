package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/mapping"
)

// guardAccess stops a job that goes on loading a tag's records, but would leave some
// of their access as it is. No `access` can mean nobody or not this job's concern,
// so the user has to say which.
func (r *run) guardAccess(l *mapping.Label) string {
	earlier := r.marks.own.Labels[l.Name]
	if earlier == nil || r.Adopt {
		return ""
	}
	left := slices.DeleteFunc(slices.Clone(earlier.Access), func(name string) bool { return slices.Contains(r.marks.claims[l.Name].Access, name) })
	if len(left) == 0 {
		return ""
	}
	return fmt.Sprintf("%s: the access of %s no longer covers %s, so what it granted there would never be revoked: "+
		"to revoke it first, load the job as it was, with `public: false` and no `users` or `teams` in its `access`; to leave what is there, pass --adopt",
		r.placeOf(l), l.Name, strings.Join(left, ", "))
}

// coverage names the props and edges that hold the access of a rule's vertices and
// of their children. The names are stored in graphs.
func coverage(rule *mapping.Rule) (names []string) {
	tag := rule.Label
	if rule.Access && tag.Public >= 0 {
		names = append(names, tag.Name+"."+tag.Columns[tag.Public].Name)
	}
	for _, grant := range rule.Grants {
		names = append(names, grant.Label.Name+" from "+tag.Name)
	}
	for _, child := range rule.Children {
		names = append(names, coverage(child)...)
	}
	return names
}

// closeDroppedAccess makes an `access` block that has lost `public`, or both `users`
// and `teams`, give them to nobody. Otherwise what it once gave would stay for good.
func (r *run) closeDroppedAccess() (err error) {
	closed, changed := *r.Job, false
	closed.Sources = slices.Clone(closed.Sources)
	for i := range closed.Sources {
		source := &closed.Sources[i]
		source.Vertices = slices.Clone(source.Vertices)
		for j := range source.Vertices {
			v := &source.Vertices[j]
			if v.Access == nil {
				continue
			}
			if access := r.closedAccess(r.label(v.Tag), *v.Access); access != *v.Access {
				v.Access, changed = &access, true
			}
		}
	}
	if changed {
		r.program, err = mapping.Compile(&closed, r.schema)
	}
	return err
}

func (r *run) closedAccess(tag *mapping.Label, access job.Access) job.Access {
	if prop := r.droppedPublic(tag); prop != "" && access.Public == nil {
		access.Public, access.PublicProp = &job.Value{Expr: "false", Line: access.Line}, prop
	}
	if named := access.WithDefaults(); access.Users == nil && access.Teams == nil && r.droppedEdges(tag, named.Type) {
		// Either key makes the record own the type. The one that it had adds no tag.
		nobody, earlier := &job.Grantees{Expr: "nil", Line: access.Line}, r.marks.own.Labels
		if earlier[named.UserTag] != nil {
			access.Users = nobody
		} else if earlier[named.TeamTag] != nil {
			access.Teams = nobody
		}
	}
	return access
}

// droppedPublic returns the stored prop that the job's access once set, if none of
// its mappings sets it now.
func (r *run) droppedPublic(tag *mapping.Label) string {
	earlier := r.marks.own.Labels[tag.Name]
	if earlier == nil || tag.Public >= 0 {
		return ""
	}
	column := tag.Column(earlier.Public)
	if column < 0 || slices.ContainsFunc(tag.Rules, func(rule *mapping.Rule) bool { return slices.Contains(rule.Columns, column) }) {
		return ""
	}
	return earlier.Public
}

// droppedEdges reports whether a tag's records owned their edges of a type in the
// last run, and no mapping writes those now.
func (r *run) droppedEdges(tag *mapping.Label, edgeType string) bool {
	earlier, now := r.marks.own.Labels[edgeType], r.claims()[edgeType]
	return earlier != nil && r.schema.Label(edgeType) != nil && slices.ContainsFunc(tag.Rules, func(rule *mapping.Rule) bool {
		return slices.Contains(earlier.Owns, rule.Namespace) && (now == nil || !slices.Contains(now.Writes, rule.Namespace))
	})
}

// label returns one of the program's labels by its name, or nil.
func (r *run) label(name string) *mapping.Label {
	if i := slices.IndexFunc(r.program.Labels, func(l *mapping.Label) bool { return l.Name == name }); i >= 0 {
		return r.program.Labels[i]
	}
	return nil
}
