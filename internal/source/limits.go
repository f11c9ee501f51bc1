package source

// The limits that keep the memory for one record bounded, whatever the input.
const (
	// MaxRecordBytes is the size of the largest record.
	MaxRecordBytes = 64 << 20
	// MaxColumns is the number of cells in the widest row.
	MaxColumns = 1 << 16
	// MaxDepth is how deep lists and objects may nest in a record.
	MaxDepth = 200
	// MaxValues is the number of values, at all depths, in the fullest record.
	MaxValues = 3_000_000
)

// Inflated reports whether packed bytes have unpacked to more than real data
// does: past 256 MiB, and to over 500 times their size.
func Inflated(packed, unpacked int64) bool {
	return unpacked > 256<<20 && unpacked/500 > packed
}
