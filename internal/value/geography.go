package value

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/idemgraph/idemgraph/internal/model"
)

var (
	errNotGeography = errors.New("is not a POINT, LINESTRING or closed POLYGON in WKT, with a longitude and a latitude for each position")
	knownShape      = regexp.MustCompile(`^(?i:POINT|LINESTRING|POLYGON)\s*\(`)
)

// Position is a longitude and a latitude.
type Position [2]float64

// near is NebulaGraph's equality, by which it drops a repeated position.
func (a Position) near(b Position) bool {
	const epsilon = 1e-8
	return math.Abs(a[0]-b[0]) < epsilon && math.Abs(a[1]-b[1]) < epsilon
}

// shapes gives each shape's word in WKT, and the fewest positions in a path.
var shapes = map[model.Kind]struct {
	word  string
	least int
}{model.Point: {"POINT", 1}, model.LineString: {"LINESTRING", 2}, model.Polygon: {"POLYGON", 4}}

func parseGeography(text []byte, want model.Kind) (model.Value, error) {
	if !knownShape.Match(text) {
		return model.Value{}, errNotGeography
	}
	g, err := wkt.Unmarshal(string(text))
	if err != nil || g.Layout() != geom.XY {
		return model.Value{}, errNotGeography
	}
	shape, flat, ends := model.Polygon, g.FlatCoords(), g.Ends()
	switch g.(type) {
	case *geom.Point:
		shape, ends = model.Point, []int{len(flat)}
	case *geom.LineString:
		shape, ends = model.LineString, []int{len(flat)}
	}
	if want != model.Geography && want != shape {
		return model.Value{}, fmt.Errorf("is a %s, but the type is %s", shapes[shape].word, model.Type{Kind: want})
	}
	paths, start := make([][]Position, len(ends)), 0
	for i, end := range ends {
		if paths[i], err = normalPath(flat[start:end]); err != nil {
			return model.Value{}, err
		}
		if least := shapes[shape].least; len(paths[i]) < least {
			return model.Value{}, fmt.Errorf("has too few distinct positions: a %s needs %d", shapes[shape].word, least)
		}
		start = end
	}
	return model.TextValue(AppendWKT(nil, shape, paths)), nil
}

// normalPath checks the positions and drops repeats, as NebulaGraph does.
func normalPath(flat []float64) ([]Position, error) {
	var path []Position
	for pair := range slices.Chunk(flat, 2) {
		at := Position(pair)
		if math.Abs(at[0]) > 180 || math.Abs(at[1]) > 90 {
			return nil, errors.New("is off the globe: the longitude (-180 to 180) comes first, then the latitude (-90 to 90)")
		}
		if len(path) == 0 || !at.near(path[len(path)-1]) {
			path = append(path, at)
		}
	}
	return path, nil
}

// AppendWKT spells a Point or LineString of one path, or a Polygon of several,
// in the canonical form that geography values have.
func AppendWKT(dst []byte, shape model.Kind, paths [][]Position) []byte {
	dst = append(dst, shapes[shape].word...)
	if shape == model.Polygon {
		dst = append(dst, '(')
	}
	for i, path := range paths {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(dst, '(')
		for j, at := range path {
			if j > 0 {
				dst = append(dst, ", "...)
			}
			dst = appendDegrees(append(appendDegrees(dst, at[0]), ' '), at[1])
		}
		dst = append(dst, ')')
	}
	if shape == model.Polygon {
		dst = append(dst, ')')
	}
	return dst
}

func appendDegrees(dst []byte, degrees float64) []byte {
	if degrees == 0 {
		return append(dst, '0') // never -0
	}
	return strconv.AppendFloat(dst, degrees, 'f', -1, 64)
}
