// Package suspect judges by its name and values whether a field may be unfit for
// a key, because the next export could give the same thing another value.
package suspect

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/value"
)

// Doubt is what a field looks like.
type Doubt uint8

// The doubts, the mildest first.
const (
	None Doubt = iota
	// Counter is a field whose values count the rows, and whose name does not say so.
	Counter
	Random
	Mutable
	Clock
	RowNumber
)

// String completes a sentence that starts with the field.
func (d Doubt) String() string {
	return [...]string{
		None:      "looks stable",
		Counter:   "looks like a counter or a row number, which is safe only if the source stores it and the export does not renumber",
		Random:    "looks like a random id (UUID), which is safe only if the source stores it and the export does not make a new one",
		Mutable:   "looks like a mutable field, which is safe only if its value never changes",
		Clock:     "looks like a clock's timestamp, which is safe only if it tells when the thing happened, not when it was changed or exported",
		RowNumber: "looks like a row number or a counter, which shifts when a row is added, removed or moved",
	}[d]
}

// minCounted is how many values in a row make a count more than chance.
const minCounted = 5

// Values gathers evidence from a field's values. The zero value has seen none.
type Values struct {
	seen, previous int64
	// Each of these is set by the first value that rules the shape out.
	notCount, notTime, notUUID, notEmail, notNumber bool
	fraction, timeOfDay                             bool
}

var (
	integers  = value.Plain(model.Int64)
	doubles   = value.Plain(model.Double)
	datetimes = value.Plain(model.DateTime)
)

// Add takes the next value, in the source's order.
func (v *Values) Add(text []byte) {
	if len(text) == 0 {
		return
	}
	v.seen++
	var number model.Value
	if !v.notNumber {
		var err error
		if number, err = integers.Parse(text, value.Number); err != nil {
			_, err = doubles.Parse(text, value.Number)
			v.fraction, v.notNumber = v.fraction || bytes.IndexByte(text, '.') >= 0, err != nil
		}
	}
	// A count starts again in each file, and skips nothing.
	whole := number.Form == model.Integer && (text[0] != '0' || len(text) == 1)
	starts := (number.Int == 0 || number.Int == 1) && (v.seen == 1 || v.previous > 1)
	v.notCount = v.notCount || !whole || !starts && (v.seen == 1 || number.Int != v.previous+1)
	v.previous = number.Int

	v.notTime = v.notTime || !v.addTime(text, number)
	v.notUUID = v.notUUID || !isGeneratedUUID(text)
	v.notEmail = v.notEmail || bytes.IndexByte(text, '@') < 1
}

// addTime reports whether a value is a moment.
func (v *Values) addTime(text []byte, number model.Value) bool {
	if number.Form == model.Integer {
		v.timeOfDay = true
		return EpochFormat(number.Int) != "" || isEpochSeconds(number.Int/1e9)
	}
	v.timeOfDay = v.timeOfDay || bytes.IndexByte(text, ':') >= 0
	_, err := datetimes.Parse(text, value.Cell)
	return err == nil
}

// EpochFormat returns the unix format in which n is a moment between 2001 and
// 2039, or "".
func EpochFormat(n int64) string {
	switch {
	case isEpochSeconds(n):
		return "unix"
	case isEpochSeconds(n / 1e3):
		return "unix_ms"
	case isEpochSeconds(n / 1e6):
		return "unix_us"
	default:
		return ""
	}
}

func isEpochSeconds(n int64) bool { return n >= 1e9 && n < 22e8 }

// isGeneratedUUID is false for versions 3 and 5, which are hashes of a name.
func isGeneratedUUID(text []byte) bool {
	return len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' && text[14] != '3' && text[14] != '5'
}

var (
	rowNumberName = regexp.MustCompile(`^((row|line|record) ?(num|number|no|nr|index|id)?|index|idx|n|rn|seq|sequence|counter|position|ordinal|offset|unnamed 0)$`)
	clockWords    = strings.Fields("now loaded exported extracted imported ingested synced fetched updated modified changed")
	mutableWords  = strings.Fields("name title label description email mail phone mobile address status state " +
		"price amount total balance count quantity score rating weight age version")
)

// Doubt weighs the values that were added, and the field's name.
func (v *Values) Doubt(name string) Doubt {
	words := Words(name)
	seen := v.seen > 0
	switch {
	case rowNumberName.MatchString(strings.Join(words, " ")) && !v.notNumber, seen && !v.notCount && len(words) == 0:
		return RowNumber
	case seen && !v.notTime && v.timeOfDay && (v.notNumber || !slices.Contains(words, "id")), slices.ContainsFunc(words, func(word string) bool { return slices.Contains(clockWords, word) }):
		return Clock
	case seen && (!v.notEmail || v.fraction && !v.notNumber), len(words) > 0 && slices.Contains(mutableWords, words[len(words)-1]):
		return Mutable
	case seen && !v.notUUID:
		return Random
	case v.seen >= minCounted && !v.notCount:
		return Counter
	default:
		return None
	}
}

// Words cuts a name such as customerID or ship_to.city into lower-case words.
func Words(name string) []string {
	var spaced []rune
	runes := []rune(name)
	for i, r := range runes {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) {
			r = ' '
		} else if i > 0 && unicode.IsUpper(r) {
			// In HTTPCode a word starts at the C, but IDs is one word.
			startsWord := i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])
			if !unicode.IsUpper(runes[i-1]) || startsWord {
				spaced = append(spaced, ' ')
			}
		}
		spaced = append(spaced, unicode.ToLower(r))
	}
	return strings.Fields(string(spaced))
}
