package rows

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendFloat appends the shortest text of a source.Number that reads back as
// f, which has the given number of bits.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Inf"...)
	case math.IsInf(f, -1), math.IsNaN(f):
		return strconv.AppendFloat(dst, f, 'g', -1, bits)
	}
	return jsontext.AppendFloat(dst, f, bits)
}
