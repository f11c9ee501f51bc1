package profile

import (
	"encoding/binary"
	"math/bits"

	"github.com/idemgraph/idemgraph/internal/extsort"
)

const (
	blockRows  = 2048
	hashBytes  = 8
	blockBytes = blockRows * hashBytes
)

// hashes has a hash for each row of a table, and 0 for a row that was not set.
type hashes struct {
	// blocks has nil for a block of zeros. open is the one that follows them.
	blocks []*extsort.Block
	open   []byte
}

// set records the hash of a row beyond those set before.
func (h *hashes) set(pool *extsort.Pool, row int64, hash uint64) error {
	for int64(len(h.blocks)) < row/blockRows {
		if err := h.cut(pool); err != nil {
			return err
		}
	}
	if gap := int(row%blockRows)*hashBytes - len(h.open); gap > 0 {
		h.open = append(h.open, make([]byte, gap)...)
	}
	h.open = binary.LittleEndian.AppendUint64(h.open, hash)
	return nil
}

func (h *hashes) cut(pool *extsort.Pool) error {
	if len(h.open) == 0 {
		h.blocks = append(h.blocks, nil)
		return nil
	}
	block, err := pool.Stash(h.open)
	h.blocks, h.open = append(h.blocks, &block), h.open[:0]
	return err
}

// flush ends the setting.
func (h *hashes) flush(pool *extsort.Pool) error {
	err := h.cut(pool)
	h.open = nil
	return err
}

// eachRow visits the hashes that the first rows of a table have in some columns.
func (t *Table) eachRow(rows int64, columns []*hashes, visit func(row []uint64)) error {
	buffers, blocks := make([]byte, len(columns)*blockBytes), make([][]byte, len(columns))
	row := make([]uint64, len(columns))
	for r := range min(rows, t.Rows) {
		number, at := int(r/blockRows), int(r%blockRows)*hashBytes
		for i, h := range columns {
			if at == 0 {
				if blocks[i] = nil; number < len(h.blocks) && h.blocks[number] != nil {
					var err error
					if blocks[i], err = t.pool.Read(*h.blocks[number], buffers[i*blockBytes:]); err != nil {
						return err
					}
				}
			}
			if row[i] = 0; at < len(blocks[i]) {
				row[i] = binary.LittleEndian.Uint64(blocks[i][at:])
			}
		}
		visit(row)
	}
	return nil
}

// mix combines two hashes, in an order that matters. A null, which is 0, adds
// nothing, so that an absent member and a null one are alike.
func mix(a, b uint64) uint64 {
	if a == 0 {
		return 0
	}
	high, low := bits.Mul64(a^0x9e3779b97f4a7c15, b^0xd6e8feb86659fd93)
	return high ^ low
}
