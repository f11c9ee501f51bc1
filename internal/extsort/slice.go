package extsort

// Slice returns the part of a block that b[start:end] would be.
func (b Block) Slice(start, end int) Block {
	if b.data != nil {
		return Block{data: b.data[start:end], size: end - start}
	}
	return Block{offset: b.offset + int64(start), size: end - start}
}
