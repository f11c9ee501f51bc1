package draft

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// longestName is the most bytes of a name that are kept.
const longestName = 180

// namer hands out names that differ in more than case.
type namer map[string]bool

func newLabelNamer() namer { return namer{model.MarkerTag: true} }

// newPropNamer knows the names that a target keeps for the parts of a key.
func newPropNamer() namer {
	return namer{"_vid": true, "_tag": true, "_src": true, "_dst": true, "_rank": true, "_type": true}
}

// take returns the first choice that is free, or else the last with a number.
func (n namer) take(choices ...string) string {
	for i := 0; ; i++ {
		name := shorten(choices[min(i, len(choices)-1)])
		if i >= len(choices) {
			name += "_" + strconv.Itoa(i-len(choices)+2)
		}
		if lower := strings.ToLower(name); !n[lower] {
			n[lower] = true
			return name
		}
	}
}

func shorten(name string) string { return strings.ToValidUTF8(name[:min(len(name), longestName)], "") }

// prop names a column's prop as the data does, less what a target cannot take or query.
func (n namer) prop(name string) string {
	return n.take(cmp.Or(strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '.' || r == ':' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, name)), "value"))
}

// tagName spells order details as OrderDetail.
func tagName(words []string) string {
	var name strings.Builder
	for _, word := range singular(words) {
		first, size := utf8.DecodeRuneInString(word)
		name.WriteString(string(unicode.ToUpper(first)) + word[size:])
	}
	return cmp.Or(name.String(), "Item")
}

func upperSnake(words []string) string { return strings.ToUpper(strings.Join(words, "_")) }

// edgeType takes the name of an edge type, with the owner's words first if it must.
func (n namer) edgeType(owner, words []string) string {
	// SQLite keeps that prefix for itself.
	spell := func(name string) string { return strings.Replace(name, "SQLITE_", "SQLITE", 1) }
	return n.take(spell(upperSnake(words)), spell(upperSnake(owner)+"_"+upperSnake(words)))
}

// jobName is that of the only table, or else of the first one's database, file or folder.
func (d *drafter) jobName() string {
	first := d.tables[0]
	words := first.words
	if len(d.tables) > 1 && first.String() == d.tables[len(d.tables)-1].String() {
		words = wordsOfSource(source.Options{Path: first.Path, URL: first.URL})
	} else if len(d.tables) > 1 && len(first.files) > 0 {
		if absolute, err := filepath.Abs(first.files[0]); err == nil {
			dir := filepath.Dir(absolute)
			words = firstTelling(words, filepath.Base(dir), filepath.Base(filepath.Dir(dir)))
		}
	}
	name := shorten(strings.Join(words, "-"))
	if name == "" || slices.ContainsFunc(d.tables, func(t *table) bool { return t.Query != "" }) {
		// The default target must not be the database that is read.
		return strings.TrimPrefix(name+"-graph", "-")
	}
	return name
}
