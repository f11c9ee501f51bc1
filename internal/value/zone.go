package value

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // Zones must not depend on what the machine has installed.
)

// LoadZone finds a zone by its IANA name or its offset, such as +08:00. The
// machine's own zone has no name here.
func LoadZone(name string) (*time.Location, error) {
	s := scanner{text: []byte(name)}
	if offset, ok := s.offset(); ok && s.done() {
		return time.FixedZone(name, int(offset)), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "" || strings.HasPrefix(strings.ToLower(name), "local") {
		return nil, fmt.Errorf("unknown zone %q: write a name such as Europe/Berlin, UTC, or an offset such as +08:00", name)
	}
	return zone, nil
}

func offsetAt(zone *time.Location, second int64) int64 {
	_, offset := time.Unix(second, 0).In(zone).Zone()
	return int64(offset)
}

// offsetOfClock returns the zone's offset when its clocks show the given
// reading. If they skip it or show it twice, that is an error, and the offset
// is the one from before the change.
func offsetOfClock(zone *time.Location, seconds int64) (int64, error) {
	before, after := offsetAt(zone, seconds-secondsPerDay), offsetAt(zone, seconds+secondsPerDay)
	if before == after {
		return before, nil
	}
	fitsBefore, fitsAfter := offsetAt(zone, seconds-before) == before, offsetAt(zone, seconds-after) == after
	const cure = "write its offset, or set `truncate: true` to take the offset from before the change"
	switch {
	case fitsBefore && fitsAfter:
		return before, fmt.Errorf("is ambiguous: it happens twice in the zone %s, as the clocks go back; %s", zone, cure)
	case fitsBefore:
		return before, nil
	case fitsAfter:
		return after, nil
	default:
		return before, fmt.Errorf("does not exist in the zone %s, as the clocks go forward; %s", zone, cure)
	}
}

// standardOffset is the zone's offset without daylight saving, for a time that
// has no date. The year is fixed, so that the result never follows the clock.
func standardOffset(zone *time.Location) int64 {
	return min(offsetAt(zone, daysSince1970(2025, 1, 1)*secondsPerDay), offsetAt(zone, daysSince1970(2025, 7, 1)*secondsPerDay))
}
