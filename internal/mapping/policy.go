package mapping

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/idemgraph/idemgraph/internal/expression"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/suggest"
	"github.com/idemgraph/idemgraph/internal/value"
)

var (
	writeModes     = map[job.Write]WriteMode{job.WriteReplace: Replace, job.WriteCreate: Create, job.WriteUpdate: Update}
	duplicateRules = map[job.Duplicates]Duplicates{job.DuplicatesFirst: KeepFirst, job.DuplicatesLast: KeepLast}
	mergeOps       = map[job.Merge]MergeOp{job.MergeMax: MergeMax, job.MergeMin: MergeMin, job.MergeAdd: MergeAdd}
)

// policy compiles how a top-level mapping is written. Its props come first.
func (c *compiler) policy(at site, p *plan, spec job.Policy) {
	src := at.source.spec
	// Only a topic has an address and no query. Its tombstones delete.
	stream := src.URL != "" && src.Query == ""
	p.Write, p.Duplicates = writeModes[spec.Write], duplicateRules[spec.Duplicates]
	if stream && p.Duplicates == RejectAll {
		p.Duplicates = KeepLast // The order of the messages decides.
	}
	p.deletes = c.formula(at, "delete", spec.Delete)
	p.Deletes = spec.Delete != "" || stream
	for _, name := range spec.Latest {
		c.latest(p, name)
	}
	if spec.When != "" {
		c.conditions = append(c.conditions, condition{p, spec.When})
	}
	adds := func(m Merge) bool { return m.Op == MergeAdd }
	switch {
	case p.Mirror != NoMirror && (stream || src.Cursor != ""):
		c.refuse(src.Line, "a cursor or a stream gives only what is new, so as a mirror it would delete everything else: remove `mirror`, and use `delete`")
	case len(p.Latest) == 0 && slices.ContainsFunc(p.Merges, adds):
		c.refuse(p.line, "`merge: add` needs `latest:`, a version by which a replayed record counts only once")
	case p.Write == Create && (len(p.Merges) > 0 || spec.When != ""):
		c.refuse(p.line, "`write: create` never changes a stored row, so `merge` and `when` would do nothing: remove one or the other")
	}
}

func (c *compiler) latest(p *plan, name string) {
	column := p.Label.Column(name)
	if column < 0 || column >= len(p.row.cells) || p.row.cells[column] == nil {
		var props []string
		for i, cell := range p.row.cells {
			if cell != nil {
				props = append(props, p.Label.Columns[i].Name)
			}
		}
		c.refuse(p.line, "latest names %q, which is not among the props of this mapping: the version has to be stored%s", name, suggest.Hint(name, props))
		return
	}
	if slices.ContainsFunc(p.Merges, func(m Merge) bool { return m.Column == column && m.Op != MergeMax }) {
		c.refuse(p.line, "%s is the version under `latest`, so it cannot be merged by min or add", name)
	}
	p.row.cells[column].needed = "`latest` needs a version in every record"
	p.Latest = append(p.Latest, column)
}

func (c *compiler) merge(line int, p *plan, prop job.Prop, column int) {
	if p == nil || p.holder != nil {
		c.refuse(line, "merge is for the props of top-level vertices and edges; links, children and stubs become what their record says")
		return
	}
	t := p.Label.Columns[column].Type
	if prop.Merge == job.MergeAdd && !value.IsNumber(t.Kind) || value.IsGeography(t.Kind) {
		c.refuse(line, "`merge: %s` cannot combine values of the type %s", prop.Merge, t)
	}
	p.Merges = append(p.Merges, Merge{Column: column, Op: mergeOps[prop.Merge]})
}

// condition is a `when` that waits for its label's columns to be complete.
type condition struct {
	plan *plan
	text string
}

func (c *compiler) bindConditions() {
	for _, pending := range c.conditions {
		p := pending.plan
		e := c.expression(p.line, "when", pending.text)
		if e == nil {
			return
		}
		p.When = &Condition{}
		for _, name := range e.Fields {
			column := p.Label.Column(name)
			if column < 0 {
				c.refuse(p.line, "when reads the stored row, but %s has no column %q%s", p.Label.Name, name, suggest.Hint(name, columnNames(p.Label)))
			}
			p.When.Columns = append(p.When.Columns, column)
		}
		p.When.Holds = holds(p.Rule, e, slices.Clone(p.When.Columns))
		slices.Sort(p.When.Columns)
	}
}

// storedRow is the Env of a `when`.
type storedRow struct {
	label   *Label
	columns []int
	row     model.Row
	machine expression.Machine
}

func (s *storedRow) Field(i int) (any, error) {
	return operandOf(s.label.Columns[s.columns[i]].Type, s.row.At(s.columns[i])), nil
}

func holds(rule *Rule, e *expression.Expression, columns []int) func(model.Row) (bool, error) {
	pool := sync.Pool{New: func() any { return &storedRow{label: rule.Label, columns: columns} }}
	return func(row model.Row) (bool, error) {
		env := pool.Get().(*storedRow)
		defer pool.Put(env)
		env.row = row
		result, err := env.machine.Test(e, env)
		if errors.Is(err, expression.ErrTextAndNumber) {
			return false, model.Refusef("%s: when %w", rule.Place, err)
		} else if err != nil {
			return false, fmt.Errorf("%s: when: %w", rule.Place, err)
		}
		return result, nil
	}
}
