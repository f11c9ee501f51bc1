// Package draft writes a job from the data: it finds the types, keys and links
// that every record bears out, and says what it is unsure of.
package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idemgraph/idemgraph/internal/draft/profile"
	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source"
)

// Request says what to draft a job for.
type Request struct {
	// Name and Target are the job's. Both have defaults.
	Name, Target string
	// Inputs are as a command line gives them: relative paths start at the working
	// folder, and only URLs have variables.
	Inputs []source.Options
	// Open returns a source that can be read more than once.
	Open func(context.Context, source.Options) (source.Source, error)
	// MemoryBytes is the budget of the whole process.
	MemoryBytes int64
}

// drafter is one execution of Job.
type drafter struct {
	Request
	pool   *extsort.Pool
	tables []*table
	labels namer
	report *report.Report
}

// table is the records of one source, and what is to become of them.
type table struct {
	input
	*profile.Profile
	// label is the tag or the edge type.
	label string
	key   key
	// ends is set for a file of edges.
	ends *ends
	// references has those of the table's columns, and of its lists' columns.
	references map[*profile.Column]*reference
	compounds  []compound
	// repeats counts the rows that equal an earlier one.
	repeats int64
}

// Job returns the text of a job that runs when it is saved in the working folder.
// The report counts the records, and warns of what needs the user before then.
func Job(ctx context.Context, request Request) (text []byte, _ *report.Report, err error) {
	d := &drafter{Request: request, pool: extsort.NewPool("", request.MemoryBytes*3/8), labels: newLabelNamer(), report: &report.Report{}}
	defer func() { err = errors.Join(err, d.pool.Close()) }()
	for _, step := range []func(context.Context) error{d.read, d.chooseKeys, d.connect} {
		if err := step(ctx); err != nil {
			return nil, d.report, err
		}
	}
	d.report.Job = cmp.Or(d.Name, d.jobName())
	if text, err = d.render(); err != nil {
		return nil, d.report, err
	}
	// What the user chose, such as the name, may not suit a job.
	_, err = job.Parse(text, "the drafted job")
	return text, d.report, err
}

// read profiles every input.
func (d *drafter) read(ctx context.Context) error {
	inputs, err := d.gather(ctx)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		src, err := d.open(ctx, in.Options)
		if err != nil {
			return err
		}
		p, err := profile.Read(ctx, src, in.named, d.pool)
		if err != nil {
			return err
		}
		d.tables = append(d.tables, &table{input: in, Profile: p})
		records := report.Records{Read: p.Rows + p.Unreadable, Loaded: p.Rows, Rejected: p.Unreadable}
		d.report.Records.Add(records)
		d.report.Sources = append(d.report.Sources, report.Source{Name: in.String(), Records: records})
		if p.Unreadable > 0 {
			d.warn("%s cannot be read, and will be rejected; the first is %s", count(p.Unreadable, "record"), p.Fault)
		}
	}
	return nil
}

// open takes options as a job file spells them.
func (d *drafter) open(ctx context.Context, options source.Options) (source.Source, error) {
	resolved, err := (&job.Source{Options: options}).Resolved()
	if err != nil {
		return nil, err
	}
	return d.Open(ctx, resolved)
}

func (d *drafter) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.report.Warnings, warning) {
		d.report.Warnings = append(d.report.Warnings, warning)
	}
}
