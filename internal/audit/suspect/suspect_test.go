package suspect

import (
	"slices"
	"strings"
	"testing"
)

func TestDoubt(t *testing.T) {
	for _, c := range []struct {
		name, values string
		want         Doubt
	}{
		{"id", "1,2,3,4,5", Counter},
		{"id", "0,1,2,0,1,2,3", Counter},
		{"id", "1,2,3", None},
		{"id", "1,2,4,5,6", None},
		{"id", "001,002,003,004,005", None},
		{"flag", "1,1,1,1,1", None},
		{"row_num", "7,9", RowNumber},
		{"$index", "", RowNumber},
		{"Unnamed: 0", "0,1", RowNumber},
		{"", "0,1", RowNumber},
		{"line", "Victoria,Central", None},
		{"at", "2024-01-01T10:00:00Z,2024-01-01 10:00:01", Clock},
		{"at", "1700000000,1700000009", Clock},
		{"at", "1700000000123456789", Clock},
		{"tweet_id", "1700000000123456789", None},
		{"id", "18446744073709551615", None},
		{"exportedOn", "2024-01-01", Clock},
		{"day", "2024-01-01,2024-01-02", None},
		{"id", "0b9f5c1e-7a52-4c0e-9d55-3f1c2a6b8e90", Random},
		{"id", "0b9f5c1e-7a52-5c0e-9d55-3f1c2a6b8e90", None},
		{"login", "a@example.org,b@example.org", Mutable},
		{"x", "1,2.5", Mutable},
		{"orderStatus", "open", Mutable},
		{"status_code", "open", None},
		{"sku", "A-1,B-7", None},
	} {
		var v Values
		for text := range strings.SplitSeq(c.values, ",") {
			v.Add([]byte(text))
		}
		if got := v.Doubt(c.name); got != c.want {
			t.Errorf("%q with %s: %v; want: %v", c.name, c.values, got, c.want)
		}
	}
}

func TestWords(t *testing.T) {
	for name, want := range map[string][]string{
		"customerID":   {"customer", "id"},
		"tagIDs":       {"tag", "ids"},
		"HTTPCode":     {"http", "code"},
		"ship_to.city": {"ship", "to", "city"},
		"Größe (cm)":   {"größe", "cm"},
	} {
		if got := Words(name); !slices.Equal(got, want) {
			t.Errorf("Words(%q) = %q, want %q", name, got, want)
		}
	}
}
