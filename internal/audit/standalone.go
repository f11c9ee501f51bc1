package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/job"
)

// loosener takes out of a job what it needs of rows that others write.
type loosener struct {
	job *job.Job
	// tags are those that the job gives vertices.
	tags  map[string]bool
	notes []string
}

// standalone returns a copy of j that an empty graph can take, and a note of each
// thing that therefore goes unchecked.
func standalone(j *job.Job) (*job.Job, []string) {
	own := *j
	l := &loosener{job: &own, tags: map[string]bool{}}
	for _, src := range j.Sources {
		for _, v := range src.Vertices {
			l.tags[v.Tag] = true
			l.addTags(v.Children)
		}
	}
	own.Sources = edited(own.Sources, func(src *job.Source) {
		src.Vertices = edited(src.Vertices, func(v *job.Vertex) {
			l.policy(&v.Policy, v.Line)
			v.Links, v.Children = edited(v.Links, l.link), edited(v.Children, l.child)
		})
		src.Edges = edited(src.Edges, func(e *job.Edge) {
			l.policy(&e.Policy, e.Line)
			l.connection(&e.Connection, e.Line, e.From, e.To)
		})
	})
	return &own, l.notes
}

// edited returns a copy of items with edit applied to each.
func edited[T any](items []T, edit func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		edit(&items[i])
	}
	return items
}

func (l *loosener) addTags(children []job.Child) {
	for _, child := range children {
		l.tags[child.Tag] = true
		l.addTags(child.Children)
	}
}

func (l *loosener) child(c *job.Child) {
	c.Links, c.Children = edited(c.Links, l.link), edited(c.Children, l.child)
}

func (l *loosener) link(link *job.Link) { l.connection(&link.Connection, link.Line, link.To) }

func (l *loosener) connection(c *job.Connection, line int, ends ...job.End) {
	foreign := func(end job.End) bool {
		if len(end.Tag) == 0 {
			return len(l.tags) == 0
		}
		return end.By == "" && !l.tags[end.Tag[0]]
	}
	if cmp.Or(c.Dangling, job.DanglingReject) == job.DanglingReject && slices.ContainsFunc(ends, foreign) {
		c.Dangling = job.DanglingAllow
		l.note(line, "%s has an end whose vertices this job does not load, so it is not checked for dangling ends", c.Type)
	}
}

func (l *loosener) policy(p *job.Policy, line int) {
	if p.Write == job.WriteUpdate {
		p.Write = job.WriteUpsert
		l.note(line, "the scratch graph has no rows to update, so `write: update` is checked as upsert")
	}
}

func (l *loosener) note(line int, format string, args ...any) {
	l.notes = append(l.notes, l.job.Place(line)+": "+fmt.Sprintf(format, args...))
}
