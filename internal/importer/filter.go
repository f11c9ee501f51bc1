package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/idemgraph/idemgraph/internal/expression"
	"github.com/idemgraph/idemgraph/internal/job"
)

// filter returns the `where` of a mapping, which is empty if it has no filter.
func (t *translation) filter(line int, e *element) string {
	if e.Filter == nil {
		return ""
	}
	if strings.TrimSpace(e.Filter.Expr) == "" {
		t.refuse(line, "the filter of %s is empty: give it `expr:`, or remove it", e.Name)
		return ""
	}
	where, err := whereOf(e.Filter.Expr)
	if err != nil {
		t.refuse(line, "the filter of %s: %w", e.Name, err)
	}
	return where
}

var asksLength = regexp.MustCompile(`\blen\(\s*Record\s*\)`)

// whereOf checks a filter as nebula-importer does, and puts $text, the cells as
// they were written, in the place of its one variable.
func whereOf(filter string) (string, error) {
	const variable = "Record"
	if _, err := expr.Compile(filter, expr.Env(map[string]any{variable: []string{}}), expr.AsBool()); err != nil {
		return "", err
	}
	tokens, err := lexer.Lex(file.NewSource(filter))
	if err != nil {
		return "", err
	}
	// A job is refused if it names a column that a file lacks. A filter that asks
	// for the row's length may mean to, and so is given the row as a list.
	cells := "$text"
	if asksLength.MatchString(filter) {
		cells = "$text[:]"
	}
	text := []rune(filter)
	for _, token := range slices.Backward(tokens) {
		if token.Is(lexer.Identifier, variable) {
			text = slices.Replace(text, token.From, token.To, []rune(cells)...)
		}
	}
	where := job.Literal(string(text))
	_, err = expression.Compile(where)
	return where, err
}
