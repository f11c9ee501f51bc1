package nebula

import (
	"time"

	ngtypes "github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	secondsPerDay   = 24 * 60 * 60
)

// DateValue converts a date as the server sends it.
func DateValue(d ngtypes.Date) model.Value {
	midnight := time.Date(int(d.Year), time.Month(d.Month), int(d.Day), 0, 0, 0, 0, time.UTC)
	return model.IntValue(midnight.Unix() / secondsPerDay)
}

// TimeValue converts a time as the server sends it, which is in UTC.
func TimeValue(t ngtypes.Time) model.Value {
	seconds := (int64(t.Hour)*60+int64(t.Minute))*60 + int64(t.Sec)
	return model.IntValue(seconds*microsPerSecond + int64(t.Microsec))
}

// DateTimeValue converts a datetime as the server sends it, which is in UTC.
func DateTimeValue(t ngtypes.DateTime) model.Value {
	second := time.Date(int(t.Year), time.Month(t.Month), int(t.Day), int(t.Hour), int(t.Minute), int(t.Sec), 0, time.UTC)
	return model.IntValue(second.UnixMicro() + int64(t.Microsec))
}

// GeographyValue converts a shape as the server sends it to canonical WKT.
func GeographyValue(g *ngtypes.Geography) model.Value {
	shape, rings := model.Polygon, [][]*ngtypes.Coordinate(nil)
	switch {
	case g.IsSetPtVal() && g.PtVal.IsSetCoord():
		shape, rings = model.Point, append(rings, []*ngtypes.Coordinate{g.PtVal.Coord})
	case g.IsSetLsVal():
		shape, rings = model.LineString, append(rings, g.LsVal.CoordList)
	case g.IsSetPgVal():
		rings = g.PgVal.CoordListList
	default:
		return model.NullValue()
	}
	paths := make([][]value.Position, len(rings))
	for i, ring := range rings {
		for _, point := range ring {
			paths[i] = append(paths[i], value.Position{point.X, point.Y})
		}
	}
	return model.TextValue(value.AppendWKT(nil, shape, paths))
}
