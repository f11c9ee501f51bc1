package xlsx

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/rows"
)

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// lastSerial is the day after 9999-12-31.
	lastSerial = 2958466
)

var (
	// decoration is the part of a format code that is shown as it stands, or that
	// sets a colour, a condition or a locale.
	decoration = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsed    = regexp.MustCompile(`\[(h+|m+|s+)\]`)
)

// numberStyle is what a cell's format says that its number means. A workbook
// stores dates and times as numbers of days.
type numberStyle struct {
	date, clock, elapsed bool
	// digits is the width that a format such as 00000 pads to.
	digits int
}

type styleSheet struct {
	Formats []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Cells []struct {
		Format int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

// numberStyles returns the meaning of each of the styles that cells refer to.
func (s styleSheet) numberStyles() []numberStyle {
	custom := make(map[int]numberStyle, len(s.Formats))
	for _, format := range s.Formats {
		custom[format.ID] = parseFormat(format.Code)
	}
	styles := make([]numberStyle, len(s.Cells))
	for i, cell := range s.Cells {
		var ok bool
		if styles[i], ok = custom[cell.Format]; !ok {
			styles[i] = builtInFormat(cell.Format)
		}
	}
	return styles
}

// builtInFormat knows the formats of ECMA-376, part 1, 18.8.30.
func builtInFormat(id int) numberStyle {
	switch {
	case id == 22:
		return numberStyle{date: true, clock: true}
	case id == 46:
		return numberStyle{elapsed: true}
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47:
		return numberStyle{clock: true}
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58:
		return numberStyle{date: true}
	}
	return numberStyle{}
}

func parseFormat(code string) numberStyle {
	code = strings.ToLower(code)
	if len(code) > 1 && strings.Trim(code, "0") == "" {
		return numberStyle{digits: len(code)}
	}
	if elapsed.MatchString(code) {
		return numberStyle{elapsed: true}
	}
	code = decoration.ReplaceAllString(code, "")
	clock := strings.ContainsAny(code, "hs")
	return numberStyle{clock: clock, date: strings.ContainsAny(code, "yd") || !clock && strings.Contains(code, "m")}
}

// spell appends what the stored number means. Times have no zone, and are
// rounded to the millisecond, below which a day count holds only noise.
func (s numberStyle) spell(dst, stored []byte, from1904 bool) (source.Kind, []byte) {
	number, err := strconv.ParseFloat(string(stored), 64)
	millis := int64(math.Round(number * millisPerDay))
	switch {
	case err != nil:
		return source.Cell, append(dst, stored...)
	case s.digits > 0 && number >= 0 && number == math.Trunc(number):
		return source.Cell, fmt.Appendf(dst, "%0*.0f", s.digits, number)
	case number < 0 || number >= lastSerial || !s.date && !s.clock && !s.elapsed:
		// Other writers than Excel store integers that no float holds.
		if _, err := strconv.ParseInt(string(stored), 10, 64); err == nil {
			return source.Number, append(dst, stored...)
		}
		return source.Number, rows.AppendFloat(dst, number, 64)
	case s.elapsed:
		dst = fmt.Appendf(dst, "%02d", millis/time.Hour.Milliseconds())
		return source.String, time.UnixMilli(millis).UTC().AppendFormat(dst, ":04:05.999")
	}
	layout := "2006-01-02T15:04:05.999"
	if !s.date && millis < millisPerDay {
		layout = "15:04:05.999"
	} else if !s.clock && millis%millisPerDay == 0 {
		layout = time.DateOnly
	}
	return source.String, time.UnixMilli(dayZero(number, from1904).UnixMilli()+millis).UTC().AppendFormat(dst, layout)
}

// dayZero returns the day from which serial counts. Excel takes 1900 for a leap
// year, so the days before March of that year count from a day later.
func dayZero(serial float64, from1904 bool) time.Time {
	switch {
	case from1904:
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case serial < 60:
		return time.Date(1899, 12, 31, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
}
