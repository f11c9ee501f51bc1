package identity

import (
	"fmt"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/model"
)

// fnvInverse undoes a multiplication by fnvPrime.
const fnvInverse = 0xce965057aff6957b

// Siblings returns the ids that `vid: hash` gives to keys that differ from id's
// only in their last digit or letter. It returns none if id cannot be such a hash.
func Siblings(space model.Space, id model.ID) []model.ID {
	hash, err := strconv.ParseUint(string(id), 16, 64)
	if space.IntIDs {
		hash = uint64(id.Int())
	} else if err != nil || len(id) != 16 {
		return nil
	}
	// Digits, and letters of one case, differ only in their low five bits.
	siblings := make([]model.ID, 1<<5-1)
	for i := range siblings {
		sibling := fnv1a(hash*fnvInverse, []byte{byte(i + 1)})
		if space.IntIDs {
			siblings[i] = model.AppendIntID(nil, int64(sibling))
		} else {
			siblings[i] = fmt.Appendf(nil, "%016x", sibling)
		}
	}
	return siblings
}
