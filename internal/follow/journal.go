package follow

import (
	"cmp"
	"encoding/binary"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// pageBytes is how much of a journal is in memory at a time.
const pageBytes = 4 << 20

// newScratch returns the pool for a batch's journals. Those of a small batch stay in memory.
func newScratch() *extsort.Pool { return extsort.NewPool("", extsort.StashShare*pageBytes) }

// journal is a sequence of any length, written and then read once, by the page.
type journal struct {
	scratch *extsort.Pool
	parts   []extsort.Block
	// err is the first failure of the pool's file.
	err error
}

// add appends whole entries, and returns a function that reads them again.
func (j *journal) add(entries []byte) func() ([]byte, error) {
	part, err := j.scratch.Stash(entries)
	j.parts, j.err = append(j.parts, part), cmp.Or(j.err, err)
	return func() ([]byte, error) { return j.scratch.Read(part, nil) }
}

// nextPage returns an empty page at the end, and after a failure.
func (j *journal) nextPage() (page []byte) {
	for ; len(j.parts) > 0 && len(page) < pageBytes && j.err == nil; j.parts = j.parts[1:] {
		var part []byte
		part, j.err = j.scratch.Read(j.parts[0], nil)
		page = append(page, part...)
	}
	if j.err != nil {
		return nil
	}
	return page
}

// dangling holds the rejects of one batch that only wait for a vertex, in the
// order of their messages.
type dangling struct {
	journal
	count int64
	// last follows the journal, and unread is what is left of the page being read.
	last, unread []byte
}

func (d *dangling) note(reject report.Reject) {
	d.last = binary.AppendUvarint(d.last, uint64(reject.Line))
	for _, field := range [...]string{reject.Source, reject.Text, reject.Reason} {
		d.last = model.AppendBytes(d.last, []byte(field))
	}
	if d.count++; len(d.last) >= pageBytes {
		d.add(d.last)
		d.last = d.last[:0]
	}
}

// take returns why a message waits, if it does. It has to be asked about all the
// batch's messages in their order.
func (d *dangling) take(topic *stream.Topic, m *stream.Message) (reason string, waits bool) {
	if len(d.unread) == 0 {
		d.unread = d.nextPage()
	}
	if len(d.unread) == 0 {
		d.unread, d.last = d.last, nil
	}
	if len(d.unread) == 0 {
		return "", false
	}
	offset, rest := model.CutUvarint(d.unread)
	place, rest := model.CutBytes(rest)
	text, rest := model.CutBytes(rest)
	why, rest := model.CutBytes(rest)
	// The messages of a Pulsar entry share a position, and differ only in their text.
	if int64(offset) != m.At.Offset || string(text) != string(m.Text()) || string(place) != topic.Place(m) {
		return "", false
	}
	d.unread = rest
	return string(why), true
}
