package importer

import (
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"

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

// record is a filter's one variable.
const record = "Record"

var asksLength = regexp.MustCompile(`\blen\(\s*Record\s*\)`)

// whereOf checks a filter as nebula-importer does, and spells it as a job's expression.
func whereOf(filter string) (string, error) {
	program, err := expr.Compile(filter, expr.Env(map[string]any{record: []string{}}), expr.AsBool(), expr.Optimize(false))
	if err != nil {
		return "", err
	}
	// A job is refused if it names a column that a file lacks. A filter that asks
	// for the row's length may mean to, and so is given the row as a list.
	r := renaming{cells: "$text", words: map[file.Location]string{}}
	if asksLength.MatchString(filter) {
		r.cells = "$text[:]"
	}
	if ast.Walk(new(program.Node()), &r); r.hasNil {
		return "", errors.New(`a cell is text and never nil: compare it with ""`)
	}
	text := []rune(filter)
	for _, at := range slices.SortedFunc(maps.Keys(r.words), func(a, b file.Location) int { return b.From - a.From }) {
		text = slices.Replace(text, at.From, at.To, []rune(r.words[at])...)
	}
	where := job.Literal(string(text))
	_, err = expression.Compile(where)
	return where, err
}

// renaming finds the words of a filter that a job spells otherwise.
type renaming struct {
	// cells stands for the row, as it was written.
	cells  string
	words  map[file.Location]string
	hasNil bool
}

func (r *renaming) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == record {
			r.words[n.Location()] = r.cells
		}
	case *ast.BuiltinNode:
		// In the version of the language that nebula-importer has, len counts bytes.
		if n.Name == "len" && n.Arguments[0].Type().Kind() == reflect.String {
			r.words[n.Location()] = "byteLen"
		}
	case *ast.NilNode:
		r.hasNil = true
	}
}
