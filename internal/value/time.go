package value

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
)

// NebulaGraph's ranges.
const (
	maxTimestamp = math.MaxInt64 / int64(time.Second)
	minYear      = math.MinInt16
	maxYear      = math.MaxInt16
)

var (
	firstSecond = daysSince1970(minYear, 1, 1) * secondsPerDay
	lastSecond  = daysSince1970(maxYear+1, 1, 1)*secondsPerDay - 1

	errYearRange      = fmt.Errorf("is outside the years %d to %d; check `format`", minYear, maxYear)
	errTimestampRange = errors.New("is out of range for timestamp (1970 to 2262, in seconds); use the type datetime, or `format: unix_ms` for milliseconds")
	errSubMicro       = errors.New("is finer than a microsecond; set `truncate: true` to drop the rest")
	errSubSecond      = errors.New("has a fraction of a second, which a timestamp cannot hold; use the type datetime, or set `truncate: true`")
	errHasClock       = errors.New("has a time of day, which a date cannot hold; use the type datetime, or set `truncate: true`")
	errHasDate        = errors.New("has a date, which a time cannot hold; use the type datetime, or set `truncate: true`")
)

// reading is what a calendar and a clock showed, as written.
type reading struct {
	// seconds counts from 1970 as if the zone were UTC.
	seconds int64
	micros  int64
	// finer is true if digits other than 0 came after the microseconds.
	finer bool
	// offset, if zoned, is the seconds east of UTC that the text names.
	offset int64
	zoned  bool
}

func (p *Parser) temporal(text []byte, origin Origin) (model.Value, error) {
	r, err := p.read(text, origin)
	if err != nil {
		return model.Value{}, err
	}
	if r.finer && !p.options.Truncate && !p.ngql {
		return model.Value{}, errSubMicro
	}
	switch p.options.Type.Kind {
	case model.Date:
		return p.date(r)
	case model.Time:
		return p.timeOfDay(r)
	default:
		return p.instant(r)
	}
}

func (p *Parser) read(text []byte, origin Origin) (r reading, err error) {
	switch {
	case p.unit != 0:
		r, err = p.readCount(text, origin, p.unit)
	case p.layout != "":
		r, err = readLayout(text, p.layout)
	case p.options.Type.Kind == model.Timestamp && isCount(text):
		return p.readCount(text, origin, microsPerSecond)
	default:
		return readSpelling(text, p.options.Type.Kind, p.ngql)
	}
	if err != nil && origin == Text && isISO(text) && !swapsDayAndMonth(p.layout) {
		return readSpelling(text, p.options.Type.Kind, false)
	}
	return r, err
}

// isCount reports whether text is meant as a number rather than a date.
func isCount(text []byte) bool {
	dots := 0
	for i, c := range text {
		if c == '.' {
			dots++
		} else if i > 0 && (c == '-' || c == '/' || c == ':' || c == ' ') {
			return false
		}
	}
	return dots < 2
}

// count reads a number of units as microseconds.
func (p *Parser) count(text []byte, origin Origin, unit int64) (int64, error) {
	n, places, ok := smallDecimal(text)
	if !ok || places > 0 {
		shift := 0
		for ; unit%10 == 0; unit /= 10 {
			shift++
		}
		var err error
		switch n, err = p.scaled(text, origin, shift); {
		case errors.Is(err, errFraction):
			return 0, errSubMicro
		case errors.Is(err, errTooLarge):
			return 0, errYearRange
		case err != nil:
			return 0, errors.New("is neither a count of time units nor a date that `format` describes")
		}
	}
	if n > math.MaxInt64/unit || n < math.MinInt64/unit {
		return 0, errYearRange
	}
	return n * unit, nil
}

func (p *Parser) readCount(text []byte, origin Origin, unit int64) (reading, error) {
	micros, err := p.count(text, origin, unit)
	seconds, micros := floorDiv(micros, microsPerSecond)
	return reading{seconds: seconds, micros: micros, zoned: true}, err
}

func floorDiv(n, by int64) (quotient, rest int64) {
	if quotient, rest = n/by, n%by; rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

func (p *Parser) date(r reading) (model.Value, error) {
	days, clock := floorDiv(r.seconds, secondsPerDay)
	if clock != 0 || r.micros != 0 {
		if zone := p.options.Zone; r.zoned && zone != nil {
			instant := r.seconds - r.offset
			days, clock = floorDiv(instant+offsetAt(zone, instant), secondsPerDay)
		}
		if (clock != 0 || r.micros != 0) && !p.options.Truncate {
			return model.Value{}, errHasClock
		}
	}
	if second := days * secondsPerDay; second < firstSecond || second > lastSecond {
		return model.Value{}, errYearRange
	}
	return model.IntValue(days), nil
}

func (p *Parser) timeOfDay(r reading) (model.Value, error) {
	dated := r.seconds < 0 || r.seconds >= secondsPerDay
	if dated && !p.options.Truncate {
		return model.Value{}, errHasDate
	}
	if zone := p.options.Zone; !r.zoned && zone != nil {
		if r.offset = standardOffset(zone); dated {
			r.offset, _ = offsetOfClock(zone, r.seconds)
		}
	}
	_, clock := floorDiv(r.seconds-r.offset, secondsPerDay)
	return model.IntValue(clock*microsPerSecond + r.micros), nil
}

func (p *Parser) instant(r reading) (model.Value, error) {
	if zone := p.options.Zone; !r.zoned && zone != nil {
		var err error
		if r.offset, err = offsetOfClock(zone, r.seconds); err != nil && !p.options.Truncate {
			return model.Value{}, err
		}
	}
	second := r.seconds - r.offset
	switch {
	case p.options.Type.Kind == model.DateTime && (second < firstSecond || second > lastSecond):
		return model.Value{}, errYearRange
	case p.options.Type.Kind == model.DateTime:
		return model.IntValue(second*microsPerSecond + r.micros), nil
	case second < 0 || second > maxTimestamp:
		return model.Value{}, errTimestampRange
	case r.micros != 0 && !p.options.Truncate:
		return model.Value{}, errSubSecond
	default:
		return model.IntValue(second), nil
	}
}

// daysSince1970 counts in eras of 400 years whose years start in March, which
// is several times faster than time.Date.
func daysSince1970(year, month, day int64) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	era, y := floorDiv(year, 400)
	return era*146097 + y*365 + y/4 - y/100 + (153*(month-3)+2)/5 + day - 719469
}
