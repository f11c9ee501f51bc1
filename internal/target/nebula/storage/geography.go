package storage

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
	"github.com/idemgraph/idemgraph/internal/value"
)

// pointHeader starts a point in WKB: little-endian, shape 1.
const pointHeader = "\x01\x01\x00\x00\x00"

// Where a point in WKB has its coordinates.
const pointX, pointY = len(pointHeader), len(pointHeader) + 8

// appendPointWKB converts canonical WKT. It is false unless that is a valid point.
func appendPointWKB(b, wkt []byte) ([]byte, bool) {
	pair, isPoint := bytes.CutPrefix(wkt, []byte("POINT("))
	pair, closed := bytes.CutSuffix(pair, []byte(")"))
	if !isPoint || !closed {
		return b, false
	}
	longitude, latitude, _ := bytes.Cut(pair, []byte(" "))
	x, errX := strconv.ParseFloat(string(longitude), 64)
	y, errY := strconv.ParseFloat(string(latitude), 64)
	valid := errX == nil && errY == nil && math.Abs(x) <= 180 && math.Abs(y) <= 90
	b = binary.LittleEndian.AppendUint64(append(b, pointHeader...), math.Float64bits(x))
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(y)), valid
}

// readGeography reads the union Geography, and returns canonical WKT.
func readGeography(r *wire.Reader) []byte {
	field, _ := r.Field(0)
	shape := model.Geography + model.Kind(field)
	var paths [][]value.Position
	switch nextField(r); shape {
	case model.Point:
		paths = append(paths, []value.Position{readPosition(r)})
	case model.LineString:
		paths = append(paths, readPath(r))
	case model.Polygon:
		for n, _ := r.List(); n > 0; n-- {
			paths = append(paths, readPath(r))
		}
	default:
		r.Fail()
	}
	r.End()
	r.End()
	return value.AppendWKT(nil, shape, paths)
}

func readPath(r *wire.Reader) []value.Position {
	n, _ := r.List()
	path := make([]value.Position, n)
	for i := range path {
		path[i] = readPosition(r)
	}
	return path
}

func readPosition(r *wire.Reader) value.Position {
	defer r.End()
	return value.Position{nextField(r).Double(), nextField(r).Double()}
}
