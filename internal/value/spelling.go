package value

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/model"
)

var (
	errNotDate    = errors.New("is not a date or time in a known spelling; describe it with `format` (strftime, unix, unix_ms, unix_us or unix_days), or list it under `nulls`")
	errNoSuchDay  = errors.New("is not a day and time that exist")
	errDayOrMonth = errors.New("is ambiguous: the day or the month could come first; say which with `format`, such as '%d/%m/%Y' or '%m/%d/%Y'")
	errShortYear  = errors.New("is ambiguous: its year has two digits; describe it with `format`, such as '%d/%m/%y'")
)

func isISO(text []byte) bool { return len(text) >= 10 && text[4] == '-' && text[7] == '-' }

// readSpelling reads the spellings of dates and times that have one meaning.
// With short, nGQL's shortened ones (2020, 2020-05, the hour alone) count too.
func readSpelling(text []byte, kind model.Kind, short bool) (reading, error) {
	s := scanner{text: text, short: short}
	var r reading
	if seconds, ok := wholeISO(text); ok {
		return reading{seconds: seconds, zoned: len(text) > len(time.DateTime)}, nil
	}
	if kind != model.Time || !startsWithClock(text) {
		days, err := s.date()
		if err != nil {
			return r, err
		}
		r.seconds = days * secondsPerDay
		if s.done() {
			return r, nil
		}
		if !s.take('T') && !s.take('t') && !s.gap() {
			return r, errNotDate
		}
	}
	if err := s.clock(&r); err != nil {
		return r, err
	}
	if !s.done() && (!s.zone(&r) || !s.done()) {
		return r, errNotDate
	}
	return r, nil
}

// wholeISO is a short cut for the commonest spelling, 2024-02-29T12:00:00[Z].
func wholeISO(t []byte) (seconds int64, ok bool) {
	if len(t) != 19 && (len(t) != 20 || t[19] != 'Z') || !isISO(t) || t[10] != 'T' && t[10] != ' ' || t[13] != ':' || t[16] != ':' {
		return 0, false
	}
	century, year, hour, minute, second := twoDigits(t[0:]), twoDigits(t[2:]), twoDigits(t[11:]), twoDigits(t[14:]), twoDigits(t[17:])
	days, err := calendarDay(century*100+year, twoDigits(t[5:]), twoDigits(t[8:]))
	ok = err == nil && century|year|hour|minute|second >= 0 && hour < 24 && minute < 60 && second < 60
	return days*secondsPerDay + hour*3600 + minute*60 + second, ok
}

// twoDigits is negative unless text starts with two digits.
func twoDigits(text []byte) int64 {
	tens, ones := text[0]-'0', text[1]-'0'
	if tens > 9 || ones > 9 {
		return -1
	}
	return int64(tens)*10 + int64(ones)
}

func startsWithClock(text []byte) bool { return len(text) <= 2 || text[1] == ':' || text[2] == ':' }

// scanner steps through the text of a date or time.
type scanner struct {
	text  []byte
	at    int
	short bool
}

func (s *scanner) done() bool { return s.at == len(s.text) }

func (s *scanner) peek() byte {
	if s.at < len(s.text) {
		return s.text[s.at]
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// gap takes blanks and commas, and reports whether there were any.
func (s *scanner) gap() bool {
	start := s.at
	for s.peek() == ' ' || s.peek() == ',' {
		s.at++
	}
	return s.at > start
}

// number takes at most limit digits.
func (s *scanner) number(limit int) (n int64, digits int) {
	for _, c := range s.text[s.at:min(s.at+limit, len(s.text))] {
		if c-'0' > 9 {
			break
		}
		n = n*10 + int64(c-'0')
		digits++
	}
	s.at += digits
	return n, digits
}

// word takes one of words, in any case.
func (s *scanner) word(words ...string) bool {
	for _, word := range words {
		if end := s.at + len(word); end <= len(s.text) && strings.EqualFold(string(s.text[s.at:end]), word) {
			s.at = end
			return true
		}
	}
	return false
}

func (s *scanner) monthName() int64 {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); s.word(name, name[:3]) {
			s.take('.')
			return int64(month)
		}
	}
	return 0
}

func (s *scanner) date() (days int64, err error) {
	negative := s.take('-')
	first, digits := s.number(8)
	mark := s.peek()
	numeric := mark == '-' || mark == '/' || mark == '.'
	switch {
	case digits == 8 && !negative && !s.short && mark-'0' > 9:
		return calendarDay(first/10000, first/100%100, first%100)
	case digits >= 4 && digits <= 5 && numeric, s.short && digits > 0:
		if negative {
			first = -first
		}
		return s.afterYear(first, mark)
	case negative || digits > 2:
		return 0, errNotDate
	case digits > 0 && numeric && s.at+1 < len(s.text) && s.text[s.at+1]-'0' <= 9:
		return s.beforeYear(first, mark)
	default:
		s.at = 0
		return s.namedDate()
	}
}

// afterYear reads the rest of 1990-02-03.
func (s *scanner) afterYear(year int64, mark byte) (int64, error) {
	monthAndDay := [2]int64{1, 1}
	for i := range monthAndDay {
		if s.short && s.peek() != '-' {
			break
		}
		marked := s.take(mark)
		n, digits := s.number(2)
		if !marked || digits == 0 {
			return 0, errNotDate
		}
		monthAndDay[i] = n
	}
	return calendarDay(year, monthAndDay[0], monthAndDay[1])
}

// beforeYear reads the rest of 25/12/1990 or 12/25/1990.
func (s *scanner) beforeYear(first int64, mark byte) (int64, error) {
	s.take(mark)
	second, _ := s.number(2)
	if !s.take(mark) {
		return 0, errNotDate
	}
	year, err := s.year()
	if err != nil {
		return 0, err
	}
	month, day := min(first, second), max(first, second)
	if month > 0 && day <= 12 && day != month {
		return 0, errDayOrMonth
	}
	return calendarDay(year, month, day)
}

// namedDate reads 3 Feb 1990, 03-Feb-1990 or Saturday, February 3, 1990.
func (s *scanner) namedDate() (int64, error) {
	for weekday := time.Sunday; weekday <= time.Saturday; weekday++ {
		if name := weekday.String(); s.word(name, name[:3]) {
			s.gap()
			break
		}
	}
	var month, day int64
	for range 2 {
		if n, digits := s.number(2); digits > 0 {
			day = n
			s.word("st", "nd", "rd", "th", ".")
		} else {
			month = s.monthName()
		}
		if !s.gap() && !s.take('-') && !s.take('/') {
			return 0, errNotDate
		}
	}
	if month == 0 || day == 0 {
		return 0, errNotDate
	}
	year, err := s.year()
	if err != nil {
		return 0, err
	}
	return calendarDay(year, month, day)
}

func (s *scanner) year() (int64, error) {
	switch year, digits := s.number(4); digits {
	case 4:
		return year, nil
	case 2:
		return 0, errShortYear
	default:
		return 0, errNotDate
	}
}

func calendarDay(year, month, day int64) (int64, error) {
	if month < 1 || month > 12 || day < 1 {
		return 0, errNoSuchDay
	}
	days := daysSince1970(year, month, day)
	if day > 28 && days >= daysSince1970(year, month+1, 1) {
		return 0, errNoSuchDay
	}
	return days, nil
}

func (s *scanner) clock(r *reading) error {
	var parts [3]int64
	count := 0
	for count < len(parts) && (count == 0 || s.take(':')) {
		n, digits := s.number(2)
		if digits == 0 || digits == 1 && count > 0 && !s.short {
			return errNotDate
		}
		parts[count] = n
		count++
	}
	if count == 1 && !s.short {
		return errNotDate
	}
	if count == 3 && (s.take('.') || s.take(',')) && !s.fraction(r) {
		return errNotDate
	}
	hour, minute, second := parts[0], parts[1], parts[2]
	if !s.done() && s.gap() || s.peek()|' ' == 'a' || s.peek()|' ' == 'p' {
		if pm := s.word("pm"); pm || s.word("am") {
			if hour < 1 || hour > 12 {
				return errNoSuchDay
			}
			if hour %= 12; pm {
				hour += 12
			}
		}
	}
	if hour > 23 || minute > 59 || second > 59 {
		return errNoSuchDay
	}
	r.seconds += hour*3600 + minute*60 + second
	return nil
}

func (s *scanner) fraction(r *reading) bool {
	micros, digits := s.number(6)
	r.micros = micros * powersOfTen[6-digits]
	// NebulaGraph rounds.
	if s.short && s.peek() >= '5' && s.peek() <= '9' && r.micros < microsPerSecond-1 {
		r.micros++
	}
	for ; s.peek()-'0' <= 9; s.at++ {
		r.finer = r.finer || s.peek() != '0'
	}
	return digits > 0
}

// zone reads Z, UTC, +01:00, +0100 or +01, and then perhaps [Europe/Berlin].
func (s *scanner) zone(r *reading) bool {
	s.gap()
	r.zoned = s.take('Z') || s.word("z", "UTC", "GMT")
	if c := s.peek(); c == '+' || c == '-' {
		if r.offset, r.zoned = s.offset(); !r.zoned {
			return false
		}
	}
	name, bracketed := bytes.CutSuffix(s.text[s.at:], []byte("]"))
	if !bracketed || !s.take('[') {
		return r.zoned
	}
	s.at = len(s.text)
	if r.zoned {
		return true
	}
	zone, err := LoadZone(string(name[1:]))
	if err != nil {
		return false
	}
	if r.zoned = true; s.short {
		// NebulaGraph knows no daylight saving.
		r.offset = standardOffset(zone)
		return true
	}
	r.offset, err = offsetOfClock(zone, r.seconds)
	return err == nil
}

func (s *scanner) offset() (seconds int64, ok bool) {
	sign := int64(1)
	if s.take('-') {
		sign = -1
	} else if !s.take('+') {
		return 0, false
	}
	hours, hourDigits := s.number(2)
	colon := s.take(':')
	minutes, minuteDigits := s.number(2)
	ok = hourDigits > 0 && hours < 24 && minutes < 60 && (minuteDigits == 2 || minuteDigits == 0 && !colon)
	return sign * (hours*3600 + minutes*60), ok
}
