package follow

import (
	"encoding/binary"
	"time"

	"github.com/idemgraph/idemgraph/internal/extsort"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/report"
	"github.com/idemgraph/idemgraph/internal/source/stream"
)

// pageBytes is how much of a journal is in memory. A small batch fits.
const pageBytes = 4 << 20

// journal is a sequence of any length, written and then read once, by the page.
type journal struct {
	// file is a pool with no memory.
	file  *extsort.Pool
	pages []extsort.Block
	// last is the page that entries are appended to.
	last []byte
	// err is the first failure of the file.
	err error
}

// endEntry follows each entry, so that none lies across two pages.
func (j *journal) endEntry() {
	if len(j.last) < pageBytes {
		return
	}
	if j.err == nil {
		var page extsort.Block
		page, j.err = j.file.Stash(j.last)
		j.pages = append(j.pages, page)
	}
	j.last = j.last[:0]
}

// nextPage returns an empty page at the end, and after a failure.
func (j *journal) nextPage() (page []byte) {
	switch {
	case j.err != nil:
	case len(j.pages) > 0:
		page, j.err = j.file.Read(j.pages[0], nil)
		j.pages = j.pages[1:]
	default:
		page, j.last = j.last, nil
	}
	return page
}

// messageLog holds a feed's part of a batch, until it is known which of the
// messages have to wait.
type messageLog struct{ journal }

func (l *messageLog) add(m *stream.Message) {
	var tombstone int64
	if m.Value == nil {
		tombstone = 1
	}
	for _, n := range [...]int64{int64(m.Partition), m.At.Ledger, m.At.Offset, m.Time.UnixMilli(), tombstone} {
		l.last = binary.AppendUvarint(l.last, uint64(n))
	}
	l.last = model.AppendBytes(model.AppendBytes(l.last, m.Key), m.Value)
	l.endEntry()
}

// next returns some more of the messages, without their Next, or none at the end.
func (l *messageLog) next() (messages []stream.Message) {
	page := l.nextPage()
	number := func() int64 {
		var n uint64
		n, page = model.CutUvarint(page)
		return int64(n)
	}
	for len(page) > 0 {
		m := stream.Message{Partition: int32(number()), At: stream.Position{Ledger: number(), Offset: number()}, Time: time.UnixMilli(number())}
		tombstone := number() == 1
		m.Key, page = model.CutBytes(page)
		if m.Value, page = model.CutBytes(page); tombstone {
			m.Value = nil
		}
		messages = append(messages, m)
	}
	return messages
}

// dangling holds the rejects of one batch that only wait for a vertex, in the
// order of their messages.
type dangling struct {
	journal
	count  int64
	unread []byte
}

func (d *dangling) add(reject report.Reject) {
	d.last = binary.AppendUvarint(d.last, uint64(reject.Line))
	for _, field := range [...]string{reject.Source, reject.Text, reject.Reason} {
		d.last = model.AppendBytes(d.last, []byte(field))
	}
	d.count++
	d.endEntry()
}

// take returns why a message waits, if it does. It has to be asked about all the
// batch's messages in their order.
func (d *dangling) take(topic *stream.Topic, m *stream.Message) (reason string, waits bool) {
	if len(d.unread) == 0 {
		if d.unread = d.nextPage(); len(d.unread) == 0 {
			return "", false
		}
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
