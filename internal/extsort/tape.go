package extsort

import "slices"

// Tape is bytes that are appended and then read at any offset. Reads may be
// concurrent, but not with Append.
type Tape struct {
	pool *Pool
	// blocks are all full.
	blocks []Block
	open   []byte
}

// NewTape returns an empty tape.
func (p *Pool) NewTape() *Tape { return &Tape{pool: p} }

// Size is the offset at which the next Append starts.
func (t *Tape) Size() int64 {
	return int64(len(t.blocks))*int64(t.pool.blockBytes) + int64(len(t.open))
}

// Append adds a copy of data. After an error, part of it may have been added.
func (t *Tape) Append(data []byte) error {
	for len(data) > 0 {
		if len(t.open) == t.pool.blockBytes {
			block, spare, err := t.pool.seal(t.open)
			if err != nil {
				return err
			}
			t.blocks, t.open = append(t.blocks, block), spare
		}
		n := min(len(data), t.pool.blockBytes-len(t.open))
		t.open, data = t.pool.extend(t.open, data[:n], len(t.blocks) == 0), data[n:]
	}
	return nil
}

// Read copies size bytes at an offset into buffer, which it grows as needed.
func (t *Tape) Read(buffer []byte, offset int64, size int) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], size)[:size]
	blockBytes := t.pool.blockBytes
	index, within := int(offset/int64(blockBytes)), int(offset%int64(blockBytes))
	for rest := buffer; len(rest) > 0; index, within = index+1, 0 {
		block := Block{data: t.open}
		if index < len(t.blocks) {
			block = t.blocks[index]
		}
		n := min(len(rest), blockBytes-within)
		if err := t.pool.readInto(rest[:n], block, within); err != nil {
			return nil, err
		}
		rest = rest[n:]
	}
	return buffer, nil
}

// Release empties the tape, and gives its room back to the pool.
func (t *Tape) Release() {
	t.pool.release(append(t.blocks, Block{data: t.open})...)
	t.blocks, t.open = nil, nil
}
