package extsort

import (
	"bytes"
	"math/bits"
	"slices"
)

// entry stands for a record while it is sorted.
type entry struct {
	order  uint64
	offset int
}

// scratch sorts the records of some blocks in memory. It is reused.
type scratch struct {
	records       []byte
	entries, swap []entry
	// warmed keeps the reads of warm from being optimised away.
	warmed byte
}

// sortBlocks uses the blocks up. Copying them together costs less than it saves,
// as it brings the records into the cache in one sweep.
func (s *scratch) sortBlocks(p *Pool, blocks []Block) error {
	defer p.release(blocks)
	size := 0
	for _, b := range blocks {
		size += b.size
	}
	s.records, s.entries = slices.Grow(s.records[:0], size)[:size], s.entries[:0]
	var r Record
	at := 0
	for _, b := range blocks {
		end := at + b.size
		if b.data != nil {
			copy(s.records[at:], b.data)
		} else if _, err := p.Read(b, s.records[at:end]); err != nil {
			return err
		}
		for at < end {
			size := r.decode(s.records[at:end])
			s.entries = append(s.entries, entry{r.Order, at})
			at += size
		}
	}
	s.swap = slices.Grow(s.swap[:0], len(s.entries))[:len(s.entries)]
	s.sort(s.entries, s.swap)
	return nil
}

func (s *scratch) record(e entry, into *Record) { into.decode(s.records[e.offset:]) }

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

func (s *scratch) compareKeys(a, b entry) int {
	var left, right Record
	s.record(a, &left)
	s.record(b, &right)
	return bytes.Compare(left.Key, right.Key)
}

// sort is a radix sort from the highest bits in which the orders differ.
func (s *scratch) sort(entries, swap []entry) {
	const digitBits, few = 8, 16
	if len(entries) <= few {
		s.insertionSort(entries)
		return
	}
	var differing uint64
	for _, e := range entries {
		differing |= e.order ^ entries[0].order
	}
	if differing == 0 {
		slices.SortFunc(entries, s.compareKeys)
		return
	}
	shift := max(bits.Len64(differing)-digitBits, 0)
	var next [1 << digitBits]uint32
	for _, e := range entries {
		next[byte(e.order>>shift)]++
	}
	var sum uint32
	for digit, count := range &next {
		next[digit], sum = sum, sum+count
	}
	for _, e := range entries {
		digit := byte(e.order >> shift)
		swap[next[digit]] = e
		next[digit]++
	}
	copy(entries, swap[:len(entries)])
	var start uint32
	for _, end := range &next {
		if end-start > 1 {
			s.sort(entries[start:end], swap)
		}
		start = end
	}
}

func (s *scratch) insertionSort(entries []entry) {
	for i := 1; i < len(entries); i++ {
		e, at := entries[i], i
		for ; at > 0; at-- {
			before := entries[at-1]
			if before.order < e.order || before.order == e.order && s.compareKeys(before, e) <= 0 {
				break
			}
			entries[at] = before
		}
		entries[at] = e
	}
}
