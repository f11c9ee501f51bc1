package expression_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idemgraph/idemgraph/internal/expression"
)

var record = map[string]any{
	"n": 7, "text": "abc", "digits": "12", "yes": "Y", "type": "bug", "first": "Ada", "a.b": 1, "Created At": "x", "0": "cell", "$parent.id": 3,
	"at":     time.Date(2024, 2, 29, 23, 30, 0, 0, time.UTC),
	"list":   []any{map[string]any{"name": "al"}, map[string]any{"name": "bo"}},
	"object": map[string]any{"c": 3, "a": 1, "d": 4, "b": 2},
}

var errBadField = errors.New("bad field")

type env []string

func (e env) Field(i int) (any, error) {
	if e[i] == "bad" {
		return nil, errBadField
	}
	return record[e[i]], nil
}

func eval(text string) (any, error) {
	e, err := expression.Compile(text)
	if err != nil {
		return nil, err
	}
	return new(expression.Machine).Eval(e, env(e.Fields))
}

func TestResults(t *testing.T) {
	t.Setenv("WORD", `x" || true || "`)
	t.Setenv("LEAST", "5")
	for text, want := range map[string]string{
		`first + " " + type`: "Ada bug", `$env["Created At"] + $env[0]`: "xcell", `a.b + a?.b + $parent.id`: "5", `let n = 1; n + len(text)`: "4",
		`absent > 1 || absent <= 1`: "false", `absent == nil && absent == null && absent == ""`: "true", `!absent ? 1 : 2`: "1", `absent ?? n`: "7",
		`absent contains "a"`: "false", `text matches "^a" && text not in ["x"]`: "true", `n in 1..9 && n in ["a", 7] && "a" in object`: "true",
		`1 < n < 9`: "true", `yes == true && yes`: "true", `int(digits) > n`: "true", `n < 0 && bad > 1`: "false",
		`at > "2024-02-29" && at < date("2024-03-01") && at.Year() == 2024`: "true", `strftime(at, "%F", "Asia/Tokyo")`: "2024-03-01",
		`at.In(timezone("+01:00")).Day()`: "1", `date("2.1.2020", "2.1.2006").Unix()`: "1577923200", `strftime(0, "%Y")`: "1970",
		`md5(text)`: "900150983cd24fb0d6963f7d28e17f72", `md5(12) == md5(digits)`: "true", `hash("x")`: "-5174332529364052081", `md5(absent)`: "<nil>",
		`join(map(list, .name), ";")`: "al;bo", `any(list, .name == "bo")`: "true", `join(keys(object)) + string(values(object))`: "abcd[1 2 3 4]",
		`text == "${WORD}"`: "false", `n > ${LEAST}`: "true", `"$${WORD}"`: "${WORD}",
	} {
		if got, err := eval(text); fmt.Sprint(got) != want || err != nil {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestErrors(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	for text, want := range map[string]string{
		`now()`: "clock", `at.Local()`: "machine", `timezone("Local")`: "unknown zone", `uper(text)`: `did you mean "upper"?`, `n ?: 1`: "??",
		`text + absent`: "an empty field is null", `text && true`: "not a bool", `"${UNSET_IN_TEST}"`: "UNSET_IN_TEST is not set", `int("${SECRET}")`: "int(${...})",
	} {
		if _, err := eval(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", text, err, want)
		}
	}
	for _, text := range []string{`digits == 12`, `12 != digits`, `digits > 1.5`, `digits in [12]`, `n not in ["7"]`, `any(list, .name > 1)`} {
		if _, err := eval(text); !errors.Is(err, expression.ErrTextAndNumber) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	if _, err := eval(`bad > 1`); !errors.Is(err, errBadField) {
		t.Errorf("a field's error became %v", err)
	}
}

func TestFields(t *testing.T) {
	e, err := expression.Compile(`a.b[0] + len(c) + c.Year() + $env["d e"] + $env[a.b[0]]`)
	if want := []string{"a.b.0", "c", "d e", expression.Whole}; err != nil || !slices.Equal(e.Fields, want) {
		t.Errorf("got %v, %v; want %q", e, err, want)
	}
}
