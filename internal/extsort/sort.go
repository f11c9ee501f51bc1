package extsort

import (
	"bytes"
	"math/bits"
	"slices"
)

// entry stands for a record while it is sorted.
type entry struct {
	order         uint64
	block, offset uint32
}

// scratch sorts the records of some blocks in memory. It is reused.
type scratch struct {
	blocks        [][]byte
	loaded        []byte
	entries, swap []entry
}

func (s *scratch) sortBlocks(p *Pool, blocks []Block) error {
	spilled := 0
	for _, b := range blocks {
		if b.data == nil {
			spilled += b.size
		}
	}
	s.loaded = slices.Grow(s.loaded[:0], spilled)
	s.blocks, s.entries = s.blocks[:0], s.entries[:0]
	room := s.loaded[:spilled]
	var r Record
	for i, b := range blocks {
		data, err := p.Read(b, room)
		if err != nil {
			return err
		}
		if b.data == nil {
			room = room[b.size:]
		}
		s.blocks = append(s.blocks, data)
		for at := 0; at < len(data); {
			size := r.decode(data[at:])
			s.entries = append(s.entries, entry{r.Order, uint32(i), uint32(at)})
			at += size
		}
	}
	s.swap = slices.Grow(s.swap[:0], len(s.entries))[:len(s.entries)]
	s.sort(s.entries, s.swap)
	return nil
}

func (s *scratch) record(e entry, into *Record) { into.decode(s.blocks[e.block][e.offset:]) }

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
