package draft

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
)

// probeRecords is how many records show whether a file has a header.
const probeRecords = 100

var errSeenEnough = errors.New("seen enough")

// top is the start of a source's first file.
type top struct {
	file    string
	header  *source.Header
	records int
	// rows holds the cells under a header.
	rows [][]string
	// fields are the header's names, or else those of the first record.
	fields []string
	// wrapped are the paths of what would be the records if the first were a
	// mere wrapper, and keyed says that they stand in an object.
	wrapped []string
	keyed   bool
}

// probe finds where an input's records are, and whether it has a header. One
// JSON document may give several inputs.
func (d *drafter) probe(ctx context.Context, in input) ([]input, error) {
	if in.URL != "" {
		return []input{in}, nil
	}
	t, err := d.readTop(ctx, in.Options)
	if err != nil {
		return nil, err
	}
	in.fields, in.named = t.fields, t.header == nil && t.keyed && in.Records != ""
	extension := strings.ToLower(path.Ext(t.file))
	switch {
	case t.header != nil && (t.header.Delimiter != 0 || in.Delimiter != "" || extension == ".xlsx") && isRecord(t.header.Names, t.rows):
		in.Header.Positional = true
		if t, err = d.readTop(ctx, in.Options); err != nil {
			return nil, err
		}
		in.Header = source.HeaderOption{}
		for i := range t.header.Width {
			in.Header.Names = append(in.Header.Names, fmt.Sprintf("column%d", i+1))
		}
		in.fields = in.Header.Names
	case t.records == 1 && len(t.wrapped) > 0 && in.Records == "" && extension != ".jsonl" && extension != ".ndjson":
		return in.unwrap(t.wrapped), nil
	}
	return []input{in}, nil
}

func (in input) unwrap(paths []string) (inputs []input) {
	for _, records := range paths {
		part := in
		part.Records, part.named = job.Literal(records), records == "."
		if own := wordsOfName(records[strings.LastIndexByte(records, '.')+1:]); len(paths) > 1 || !isVague(own) && !slices.Contains([]string{"items", "records"}, own[0]) {
			part.words = own
		}
		inputs = append(inputs, part)
	}
	return inputs
}

func (d *drafter) readTop(ctx context.Context, options source.Options) (*top, error) {
	src, err := d.open(ctx, options)
	if err != nil {
		return nil, err
	}
	t := &top{}
	_, err = src.Read(ctx, "", func(chunk *source.Chunk) error {
		if t.file != "" && chunk.File != t.file {
			return errSeenEnough
		}
		if t.file, t.header = chunk.File, chunk.Header; t.header != nil {
			t.fields = t.header.Names
		}
		return chunk.Decode(t.add)
	})
	if errors.Is(err, errSeenEnough) {
		err = nil
	}
	return t, err
}

func (t *top) add(record *source.Record) error {
	switch t.records++; {
	case t.records > probeRecords:
		return errSeenEnough
	case record.Err != nil:
	case t.header != nil:
		row := make([]string, len(record.Value.Items))
		for i, cell := range record.Value.Items {
			row[i] = strings.TrimSpace(string(cell.Text[:min(len(cell.Text), longestName)]))
		}
		t.rows = append(t.rows, row)
	case t.records == 1:
		for _, member := range record.Value.Items {
			t.fields = append(t.fields, string(member.Name))
		}
		t.keyed = record.Value.Name != nil
		if t.wrapped = listsOfObjects(&record.Value, ""); isDictionary(&record.Value) {
			t.wrapped = []string{"."}
		}
	}
	return nil
}

// listsOfObjects returns the paths of such lists in an object with no id of its own.
func listsOfObjects(node *source.Node, prefix string) (paths []string) {
	hasID := slices.ContainsFunc(node.Items, func(member source.Node) bool {
		return len(member.Items) == 0 && slices.Equal(wordsOfName(string(member.Name)), []string{"id"})
	})
	if node.Kind != source.Object || hasID {
		return nil
	}
	for i := range node.Items {
		member := &node.Items[i]
		if name := prefix + string(member.Name); member.Kind == source.Object {
			paths = append(paths, listsOfObjects(member, name+".")...)
		} else if len(member.Items) > 0 && member.Items[0].Kind == source.Object {
			paths = append(paths, name)
		}
	}
	return paths
}

// isDictionary reports whether a node holds only objects, which start alike.
func isDictionary(node *source.Node) bool {
	return node.Kind == source.Object && len(node.Items) > 1 && !slices.ContainsFunc(node.Items, func(member source.Node) bool {
		return member.Kind != source.Object || len(member.Items) == 0 || !slices.ContainsFunc(node.Items[0].Items, func(first source.Node) bool {
			return slices.Equal(first.Name, member.Items[0].Name)
		})
	})
}

var (
	number = regexp.MustCompile(`^[+-]?\d[\d.,]*$`)
	year   = regexp.MustCompile(`^(19|20)\d\d$`)
	digits = regexp.MustCompile(`\d+`)
	// code is a value that no column would be called.
	code       = regexp.MustCompile(`\d|@|^\p{Lu}{2,4}$`)
	letterCode = regexp.MustCompile(`^[A-Z]+$`)
	lowerRun   = regexp.MustCompile(`\p{Ll}+`)
	upperRun   = regexp.MustCompile(`\p{Lu}+`)
)

// shapeOf reduces user-17 and admin-204 to the same text.
func shapeOf(cell string) string {
	if number.MatchString(cell) {
		return "9"
	}
	if letterCode.MatchString(cell) {
		return strings.Repeat("A", len(cell))
	}
	return digits.ReplaceAllString(upperRun.ReplaceAllString(lowerRun.ReplaceAllString(cell, "a"), "A"), "9")
}

// isRecord reports whether a file's first row is more like the rows below it than
// like their names.
func isRecord(first []string, rows [][]string) bool {
	if slices.ContainsFunc(first, isUsualName) && !slices.ContainsFunc(first, number.MatchString) {
		return false
	}
	// Files that were joined repeat their header.
	rows = slices.DeleteFunc(rows, func(row []string) bool { return slices.Equal(row, first) })
	// A table may have a column for each year.
	years := 0
	for _, cell := range first {
		if year.MatchString(cell) {
			years++
		}
	}
	votes := 0
	for i, cell := range first {
		if cell != "" && (!year.MatchString(cell) || years < 2) {
			votes += vote(cell, i, rows)
		}
	}
	return votes > 0
}

// vote is 1 if a cell looks like a value of the column below it, -1 if it stands
// out from them, and 0 if nothing shows.
func vote(cell string, column int, rows [][]string) int {
	if cell == `\N` || number.MatchString(cell) || slices.ContainsFunc(rows, func(row []string) bool { return slices.Contains(row, cell) }) {
		return 1
	}
	var coded, alike int
	for _, row := range rows {
		if column < len(row) && code.MatchString(row[column]) {
			if coded++; shapeOf(row[column]) == shapeOf(cell) {
				alike++
			}
		}
	}
	switch {
	case 2*alike > len(rows), 2*coded > len(rows) && alike > 0 && digits.MatchString(cell):
		return 1
	case 2*coded > len(rows) && alike == 0, isUsualName(cell):
		return -1
	default:
		return 0
	}
}
