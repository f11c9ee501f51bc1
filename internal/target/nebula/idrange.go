package nebula

import (
	"fmt"
	"math"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

// guessCount is how many ids GO tries at once. That takes less time than the
// twelve scans that would choose among them.
const guessCount = 1 << 12

// idRange is a stretch of a space's ids, in their order.
type idRange interface {
	holds(id string) bool
	// guesses returns the ids that are worth trying before the range is split.
	guesses() []model.ID
	// split returns the parts that between them hold every id but the guesses.
	// There may be only a lower one, or none.
	split() (lower, upper idRange)
	// condition spells holds in nGQL, for a range that has another above it.
	condition(id string) string
}

func everyID(space model.Space) idRange {
	if space.IntIDs {
		return numbers{math.MinInt64, math.MaxInt64}
	}
	return texts{high: math.MaxUint8, width: space.IDBytes}
}

// numbers is the ids from low to high.
type numbers struct{ low, high int64 }

func (r numbers) holds(id string) bool {
	n := model.ID(id).Int()
	return r.low <= n && n <= r.high
}

// steps is one less than the size of r, and so cannot overflow.
func (r numbers) steps() uint64 { return uint64(r.high - r.low) }

func (r numbers) guesses() []model.ID {
	if r.steps() >= guessCount {
		return nil
	}
	ids := make([]model.ID, r.steps()+1)
	for i := range ids {
		ids[i] = model.AppendIntID(nil, r.low+int64(i))
	}
	return ids
}

func (r numbers) split() (lower, upper idRange) {
	if r.steps() < guessCount {
		return nil, nil
	}
	middle := r.low + int64(r.steps()/2)
	return numbers{r.low, middle}, numbers{middle + 1, r.high}
}

func (r numbers) condition(id string) string {
	return fmt.Sprintf("%[1]s>=%[2]d AND %[1]s<=%[3]d", id, r.low, r.high)
}

// texts is the ids that start with prefix and go on with a byte from low to high.
// No id holds a NUL, so the byte 0 stands for the end of the id.
type texts struct {
	prefix    string
	low, high byte
	// width is the most bytes that an id has.
	width int
}

const (
	hexDigits = "0123456789abcdef"
	// hexCuts part each hex digit from the bytes next to it.
	hexCuts = "0123456789:abcdefg"
)

func (r texts) holds(id string) bool {
	rest, ok := strings.CutPrefix(id, r.prefix)
	if rest == "" {
		return ok && r.low == 0
	}
	return ok && r.low <= rest[0] && rest[0] <= r.high
}

// mayBeHash reports whether the prefix is how a hashed id could start.
func (r texts) mayBeHash() bool { return strings.Trim(r.prefix, hexDigits) == "" }

func (r texts) guesses() []model.ID {
	if r.low != 0 || r.high != math.MaxUint8 {
		return nil
	}
	ids := []model.ID{model.ID(r.prefix)}
	// Hashed ids have 16 or 32 digits.
	if whole := len(r.prefix) + 3; r.mayBeHash() && (whole == 16 || whole == 32) {
		for n := range guessCount {
			ids = append(ids, fmt.Appendf(nil, "%s%03x", r.prefix, n))
		}
	}
	return ids
}

func (r texts) split() (lower, upper idRange) {
	switch {
	case r.high == 0 || len(r.prefix) == r.width:
		return nil, nil
	case r.low == r.high:
		return texts{prefix: r.prefix + string([]byte{r.low}), high: math.MaxUint8, width: r.width}, nil
	}
	below, above := r, r
	above.low = r.cut()
	below.high = above.low - 1
	return below, above
}

// cut returns the first byte of the upper part. It halves the hex digits while
// the id may be a hash, and otherwise all bytes.
func (r texts) cut() byte {
	cuts := strings.TrimFunc(hexCuts, func(c rune) bool { return c <= rune(r.low) || c > rune(r.high) })
	if cuts != "" && r.mayBeHash() {
		return cuts[len(cuts)/2]
	}
	return r.high - (r.high-r.low)/2
}

func (r texts) condition(id string) string {
	from, to := []byte(r.prefix), append([]byte(r.prefix), r.high+1)
	if r.low != 0 {
		from = append(from, r.low)
	}
	return fmt.Sprintf("%[1]s>=%[2]s AND %[1]s<%[3]s", id, appendQuoted(nil, from, '"'), appendQuoted(nil, to, '"'))
}
