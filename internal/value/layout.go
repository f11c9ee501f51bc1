package value

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/idemgraph/idemgraph/internal/model"
)

// unnamedZone marks a parsed time whose text gave no offset.
var unnamedZone = time.FixedZone("UTC", 0)

var yearDirective = regexp.MustCompile(`%[YGCFcsv+]`)

// checkLayout tries a strftime format on its own output.
func checkLayout(layout string, kind model.Kind) error {
	sample := time.Date(2001, time.February, 3, 4, 5, 6, 0, time.UTC)
	parsed, err := timefmt.ParseInLocation(timefmt.Format(sample, layout), layout, time.UTC)
	switch {
	case !strings.Contains(layout, "%"):
		return fmt.Errorf("format %q is none of unix, unix_ms, unix_us, unix_days, ngql, or strftime such as '%%d.%%m.%%Y %%H:%%M'", layout)
	case err != nil:
		return fmt.Errorf("format %q is not strftime that can be read: %w", layout, errors.Unwrap(err))
	case kind != model.Time && parsed.Year() != sample.Year():
		return fmt.Errorf("format %q has no year: add %%Y", layout)
	default:
		return nil
	}
}

func readLayout(text []byte, layout string) (reading, error) {
	t, err := timefmt.ParseInLocation(string(text), layout, unnamedZone)
	if err != nil {
		return reading{}, fmt.Errorf("does not match the format %q", layout)
	}
	// The library carries 30 February over into March, so that other digits
	// come back. Zeros are left out because padding is optional.
	var again, written [64]byte
	if !slices.Equal(significant(again[:0], timefmt.AppendFormat(again[:0], t, layout)), significant(written[:0], text)) {
		return reading{}, errNoSuchDay
	}
	// The library reads 24 as the year 24.
	if t.Year() < 1000 && !bytes.Contains(text, fmt.Appendf(nil, "%04d", t.Year())) {
		return reading{}, fmt.Errorf("has a short year, where the format %q wants four digits; %%y reads two, as 1969 to 2068", layout)
	}
	name, offset := t.Zone()
	if offset == 0 && name != "" && name != "UTC" && name != "GMT" && !strings.Contains(layout, "z") {
		return reading{}, fmt.Errorf("names the zone %s, which has no one meaning; use an offset (%%z) or `zone`", name)
	}
	r := reading{seconds: t.Unix() + int64(offset), micros: int64(t.Nanosecond() / 1000), offset: int64(offset)}
	r.zoned = t.Location() != unnamedZone || strings.Contains(layout, "%s") || strings.Contains(layout, "%Z")
	// The library puts a time with no date on 1 January 1900.
	if days, clock := floorDiv(r.seconds, secondsPerDay); days == daysSince1970(1900, 1, 1) && !yearDirective.MatchString(layout) {
		r.seconds = clock
	}
	return r, nil
}

// significant appends the digits 1 to 9 of text to dst, which may be text[:0].
func significant(dst, text []byte) []byte {
	for _, c := range text {
		if c >= '1' && c <= '9' {
			dst = append(dst, c)
		}
	}
	return dst
}

// swapsDayAndMonth reports whether text in the layout could pass for ISO 8601.
func swapsDayAndMonth(layout string) bool { return strings.HasPrefix(layout, "%Y-%d") }
