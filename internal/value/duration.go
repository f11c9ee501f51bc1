package value

import (
	"errors"
	"math/big"
	"regexp"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

// maxDurationBytes keeps exact arithmetic quick on text that is no duration.
const maxDurationBytes = 200

var (
	errNotDuration   = errors.New("is not a duration such as P1Y2M3DT4H, 1h30m or 01:30:00; for a plain number, set `format` to unix, unix_ms, unix_us or unix_days")
	errDurationRange = errors.New("is out of range for duration")
)

// durationSpellings have one group for the sign, then the years and months if
// they have them, then one for each of their units, given in nanoseconds.
var durationSpellings = []struct {
	pattern  *regexp.Regexp
	calendar bool
	units    []int64
}{
	{durationPattern(`(?i)P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?`, `[+-]?`), true, []int64{7 * 864e11, 864e11, 36e11, 6e10, 1e9}},
	{durationPattern(`(?:#d)?(?:#h)?(?:#m)?(?:#s)?(?:#ms)?(?:#[uµμ]s)?(?:#ns)?`, ""), false, []int64{864e11, 36e11, 6e10, 1e9, 1e6, 1e3, 1}},
	{durationPattern(`(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)`, ""), false, []int64{36e11, 6e10, 1e9}},
}

func durationPattern(pattern, amountSign string) *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?)` + strings.ReplaceAll(pattern, "#", `(`+amountSign+`\d*[.,]?\d+)`) + `$`)
}

func (p *Parser) duration(text []byte, origin Origin) (model.Value, error) {
	if p.unit != 0 {
		micros, err := p.count(text, origin, p.unit)
		return model.SpanValue(0, micros), err
	}
	if len(text) > maxDurationBytes {
		return model.Value{}, errNotDuration
	}
	for _, spelling := range durationSpellings {
		groups := spelling.pattern.FindStringSubmatch(string(text))
		if groups == nil || strings.Join(groups[2:], "") == "" {
			continue
		}
		amounts, months := groups[2:], new(big.Rat)
		if spelling.calendar {
			amounts, months = amounts[2:], total(amounts, []int64{12, 1})
		}
		micros := total(amounts, spelling.units)
		micros.Quo(micros, big.NewRat(1000, 1))
		if groups[1] == "-" {
			months.Neg(months)
			micros.Neg(micros)
		}
		return p.span(months, micros)
	}
	return model.Value{}, errNotDuration
}

func total(amounts []string, units []int64) *big.Rat {
	sum := new(big.Rat)
	for i, unit := range units {
		if amount, ok := new(big.Rat).SetString(strings.Replace(amounts[i], ",", ".", 1)); ok {
			sum.Add(sum, amount.Mul(amount, big.NewRat(unit, 1)))
		}
	}
	return sum
}

func (p *Parser) span(months, micros *big.Rat) (model.Value, error) {
	wholeMicros := new(big.Int).Quo(micros.Num(), micros.Denom())
	switch {
	case !months.IsInt():
		return model.Value{}, errors.New("has a part of a month, which has no fixed length; write it in days")
	case !micros.IsInt() && !p.options.Truncate:
		return model.Value{}, errSubMicro
	case months.Num().BitLen() > 31 || !wholeMicros.IsInt64():
		return model.Value{}, errDurationRange
	default:
		return model.SpanValue(int32(months.Num().Int64()), wholeMicros.Int64()), nil
	}
}
