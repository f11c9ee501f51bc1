package extsort

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// entry stands for a record while it is sorted.
type entry struct {
	// digits are the record's order at first, and part of its key among equals.
	digits uint64
	offset int
}

// scratch sorts the records of some blocks in memory. It is reused.
type scratch struct {
	records       []byte
	entries, swap []entry
	// counts is a stack of the digit counts of the sorts in progress.
	counts      []uint32
	ignoresKeys bool
	// warmed keeps the reads of warm from being optimised away.
	warmed byte
}

// sortBlocks uses the blocks up. Copying them together costs less than it saves,
// as it brings the records into the cache in one sweep.
func (s *scratch) sortBlocks(p *Pool, blocks []Block) error {
	defer p.release(blocks...)
	size := 0
	for _, b := range blocks {
		size += b.size
	}
	records, entries := slices.Grow(s.records[:0], size)[:size], s.entries[:0]
	at := 0
	for _, b := range blocks {
		end := at + b.size
		if err := p.readInto(records[at:end], b, 0); err != nil {
			return err
		}
		for at < end {
			entries = append(entries, entry{binary.LittleEndian.Uint64(records[at : at+8 : at+8]), at})
			_, _, at = measure(records, at)
		}
	}
	s.records, s.entries, s.swap = records, entries, slices.Grow(s.swap[:0], len(entries))[:len(entries)]
	s.sort(entries, 0)
	return nil
}

func (s *scratch) key(e entry) []byte {
	key, value, _ := measure(s.records, e.offset)
	return s.records[key:value]
}

// warmRecords is how many records are fetched into the cache together.
const warmRecords = 64

// warm touches the first records in a loop so tight that the processor waits for
// all those cache misses at once.
func (s *scratch) warm(entries []entry) {
	var sum byte
	last := len(s.records) - 1
	for _, e := range entries[:min(len(entries), warmRecords)] {
		sum += s.records[e.offset] + s.records[min(e.offset+63, last)]
	}
	s.warmed = sum
}

const (
	// few entries are sorted by insertion.
	few          = 20
	maxDigitBits = 12
)

// sort is a radix sort from the highest bits in which the entries differ. Their
// keys are known to share the first keyed bytes.
func (s *scratch) sort(entries []entry, keyed int) {
	if len(entries) <= few {
		s.insertionSort(entries)
		return
	}
	var differing uint64
	for _, e := range entries {
		differing |= e.digits ^ entries[0].digits
	}
	if differing == 0 {
		s.sortByKey(entries, keyed)
		return
	}
	width := min(bits.Len(uint(len(entries)))+1, maxDigitBits, bits.Len64(differing)-bits.TrailingZeros64(differing))
	shift, mask := uint(bits.Len64(differing)-width)&63, uint64(1)<<width-1

	base := len(s.counts)
	s.counts = append(s.counts, make([]uint32, mask+1)...)
	next := s.counts[base:]
	for _, e := range entries {
		next[e.digits>>shift&mask]++
	}
	var sum, most uint32
	for digit, count := range next {
		next[digit], sum, most = sum, sum+count, max(most, count)
	}
	for _, e := range entries {
		at := &next[e.digits>>shift&mask]
		s.swap[*at] = e
		*at++
	}
	copy(entries, s.swap)

	// One insertion sort serves each stretch of small groups.
	var stretch, start uint32
	for i := 0; most > few && i < len(next); i++ {
		end := next[i]
		if end-start > few {
			s.insertionSort(entries[stretch:start])
			s.sort(entries[start:end], keyed)
			stretch = end
		}
		start = end
	}
	s.insertionSort(entries[stretch:])
	s.counts = s.counts[:base]
}

// sortByKey sorts entries whose digits are equal by the next bytes in which their
// keys differ.
func (s *scratch) sortByKey(entries []entry, keyed int) {
	if s.ignoresKeys {
		return
	}
	stem := s.key(entries[0])
	for _, e := range entries {
		stem = stem[:SharedBytes(stem, s.key(e))]
	}
	if len(stem) < keyed {
		// A key has ended, and its padding looks like the zeros of another.
		slices.SortFunc(entries, func(a, b entry) int { return bytes.Compare(s.key(a), s.key(b)) })
		return
	}
	for i, e := range entries {
		entries[i].digits = Head(s.key(e)[len(stem):])
	}
	s.sort(entries, len(stem)+8)
}

func (s *scratch) insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		if entries[i-1].digits < e.digits {
			continue
		}
		for ; at > 0 && entries[at-1].digits > e.digits; at-- {
			entries[at] = entries[at-1]
		}
		if at > 0 && entries[at-1].digits == e.digits && !s.ignoresKeys {
			for key := s.key(e); at > 0 && entries[at-1].digits == e.digits && bytes.Compare(s.key(entries[at-1]), key) > 0; at-- {
				entries[at] = entries[at-1]
			}
		}
		entries[at] = e
	}
}
