package draft

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/xlsx"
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

// probe finds where an input's records are, and whether it has a header. A JSON
// document or a workbook may give several inputs.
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
	d.warnOfFolders(t)
	if t.isOneColumnOfNumbers() && in.Delimiter == "" {
		d.warn("%s has one column; if blanks part its cells, set `delimiter: ' '`", t.file)
	}
	switch {
	case t.header != nil && len(t.header.Sheets) > 1 && in.Sheet == "":
		return d.probeSheets(ctx, in, t)
	case t.header != nil && (t.header.Delimiter != 0 || in.Delimiter != "" || t.header.Sheets != nil) && isRecord(t.header.Names, t.rows):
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

// probeSheets returns an input for each sheet of a workbook that holds a table.
func (d *drafter) probeSheets(ctx context.Context, book input, first *top) (inputs []input, err error) {
	for _, sheet := range first.header.Sheets {
		in := book
		in.Sheet = job.Literal(sheet)
		in.words = wordsOfSource(in.Options)
		t, err := d.readTop(ctx, in.Options)
		switch {
		case errors.Is(err, xlsx.ErrEmptySheet):
		case errors.Is(err, model.ErrRefused):
			d.warn("the sheet %q is left out: %v", sheet, err)
		case err != nil:
			return nil, err
		case t.records == 0:
			d.warn("%s: the sheet %q has no records, and is left out", first.file, sheet)
		default:
			probed, err := d.probe(ctx, in)
			if err != nil {
				return nil, err
			}
			inputs = append(inputs, probed...)
		}
	}
	if len(inputs) == 0 {
		return []input{book}, nil
	}
	return inputs, nil
}

// warnOfFolders points out a value that only the path holds, as Spark and Hive write it.
func (d *drafter) warnOfFolders(t *top) {
	for folder := range strings.SplitSeq(path.Dir(filepath.ToSlash(t.file)), "/") {
		if name, _, ok := strings.Cut(folder, "="); ok && !slices.Contains(t.fields, name) {
			d.warn("%q is only in the names of folders, which are not read: export it as a column if the graph needs it", name)
		}
	}
}

var spacedNumbers = regexp.MustCompile(`^\S*\d( +\S*\d)+$`)

func (t *top) isOneColumnOfNumbers() bool {
	return len(t.rows) > 0 && !slices.ContainsFunc(t.rows, func(row []string) bool { return len(row) != 1 || !spacedNumbers.MatchString(row[0]) })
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
