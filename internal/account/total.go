package account

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
)

// maxReasons is how many of one record's reasons are shown.
const maxReasons = 5

const textGone = " (the record's text is not shown: the file was overwritten during the run)"

// Total is the account of one source.
type Total struct {
	report.Records
	// Lost is how many of the rejects cost more than a link.
	Lost int64
	// Waiting is how many of them only wait for a vertex.
	Waiting int64
	// First is the first reject, without its text.
	First report.Reject
}

// verdict gathers the notes on one record.
type verdict struct {
	at               Position
	reasons          []string
	faults           Fault // those that all the reasons share
	facts, outranked int
}

// Totals adds up each source, and passes each reject to visit, if that is not
// nil, in the order of reading. Notes may be added between calls.
func (b *Book) Totals(visit func(report.Reject) error) (totals []Total, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.noted == nil || visit != nil {
		if b.noted, err = b.addUpNotes(visit); err != nil {
			return nil, err
		}
	}
	totals = slices.Clone(b.noted)
	for i := range totals {
		r := &totals[i].Records
		r.Add(b.sources[i])
		r.Loaded = r.Read - r.Filtered - r.Duplicates - r.Rejected
	}
	return totals, nil
}

func (b *Book) addUpNotes(visit func(report.Reject) error) ([]Total, error) {
	if err := b.writer.Flush(); err != nil {
		return nil, err
	}
	t := totaller{book: b, visit: visit, totals: make([]Total, len(b.sources))}
	err := b.notes.EachIn(0, func(r *extsort.Record) error {
		// Reading a sorter empties it.
		b.writer.Add(0, r.Order, r.Key, r.Value)
		return t.add(r)
	})
	if err == nil {
		err = t.finish()
	}
	if err != nil {
		return nil, err
	}
	return t.totals, nil
}

type totaller struct {
	book    *Book
	visit   func(report.Reject) error
	totals  []Total
	current verdict
	// text is that of the chunk with this number.
	text  []byte
	chunk uint32
}

func (t *totaller) add(note *extsort.Record) error {
	fault := Fault(note.Value[0])
	at, rest := CutPosition(note.Value[1:])
	if at != t.current.at {
		if err := t.finish(); err != nil {
			return err
		}
		t.current = verdict{at: at, faults: Partial | Dangling}
	}
	v := &t.current
	if fault == outranked {
		facts, _ := model.CutUvarint(rest)
		v.facts, v.outranked = int(facts), v.outranked+1
		return nil
	}
	v.faults &= fault
	if reason := string(note.Key); len(v.reasons) < maxReasons && !slices.Contains(v.reasons, reason) {
		v.reasons = append(v.reasons, reason)
	}
	return nil
}

func (t *totaller) finish() (err error) {
	v := &t.current
	if v.at.Chunk == 0 {
		return nil
	}
	chunk := t.book.chunks[v.at.Chunk]
	total := &t.totals[chunk.source]
	if len(v.reasons) == 0 {
		if v.outranked == v.facts {
			total.Duplicates++
		}
		return nil
	}

	reject := report.Reject{Source: chunk.file, Line: v.at.Line, Reason: strings.Join(v.reasons, "; "), Dangling: v.faults&Dangling != 0}
	if total.Rejected++; total.Rejected == 1 {
		total.First = reject
	}
	if v.faults&Partial == 0 {
		total.Lost++
	}
	if reject.Dangling {
		total.Waiting++
	}
	if t.visit == nil {
		return nil
	}
	if t.chunk != v.at.Chunk {
		if t.text, err = chunk.text(); err != nil {
			return err
		}
		t.chunk = v.at.Chunk
	}
	if t.text == nil {
		reject.Reason += textGone
		return t.visit(reject)
	}
	text := t.text[v.at.Start : v.at.Start+v.at.Size]
	if reject.Text = string(text); !utf8.Valid(text) {
		reject.TextBase64 = bytes.Clone(text)
	}
	return t.visit(reject)
}
