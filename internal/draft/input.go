package draft

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
)

// input is one source of the job to be. Its options are as the job spells them.
type input struct {
	source.Options
	// words say what its records are.
	words []string
	// files are the local files that Path names, and fields their first names.
	files, fields []string
	// named is true if the records are the values of an object.
	named bool
}

// String holds no password.
func (in *input) String() string { return (&job.Source{Options: in.Options}).Name() }

func (in *input) headerless() bool { return !in.Header.InFile() }

// gather turns the request's inputs into one for each kind of record.
func (d *drafter) gather(ctx context.Context) (inputs []input, err error) {
	for _, options := range d.Inputs {
		found, err := d.expand(ctx, options)
		if err != nil {
			return nil, err
		}
		for _, in := range found {
			inputs = addInput(inputs, in)
		}
	}
	return inputs, nil
}

// expand looks at each file of a local glob, and keeps the glob if they are alike.
func (d *drafter) expand(ctx context.Context, options source.Options) ([]input, error) {
	if options.URL != "" || strings.Contains(options.Path, "://") {
		return d.probe(ctx, input{Options: options, words: wordsOfSource(options)})
	}
	objects, err := files.Local{}.List(ctx, options.Path)
	if err != nil {
		return nil, err
	}
	names := []string{options.Path}
	if len(objects) > 0 {
		names = nil
		for _, object := range objects {
			names = append(names, object.Key)
		}
		slices.Sort(names)
	}
	glob := filepath.ToSlash(options.Path)
	var found []input
	for _, name := range names {
		name = filepath.ToSlash(name)
		options.Path = job.Literal(name)
		probed, err := d.probe(ctx, input{Options: options, words: wordsOfSource(options), files: []string{name}})
		if err != nil {
			return nil, err
		}
		found = append(found, probed...)
	}
	whole := found[0]
	sameWords := !slices.ContainsFunc(found, func(in input) bool { return !slices.Equal(in.words, whole.words) })
	sameFields := !slices.ContainsFunc(found, func(in input) bool { return !slices.Equal(in.fields, whole.fields) })
	if !sameWords && !sameFields || slices.ContainsFunc(found, func(in input) bool { return !in.readsLike(&whole) }) {
		return found, nil
	}
	whole.Path, whole.files = job.Literal(glob), names
	if !sameWords {
		whole.words = wordsOfSource(whole.Options)
	}
	return []input{whole}, nil
}

func (in *input) readsLike(other *input) bool {
	return in.Records == other.Records && in.Sheet == other.Sheet && slices.Equal(in.Header.Names, other.Header.Names)
}

// addInput joins the parts of one export, such as orders-1.csv and orders-2.csv.
func addInput(inputs []input, in input) []input {
	for i := range inputs {
		whole := &inputs[i]
		if len(in.files) == 0 || len(whole.files) == 0 || !in.readsLike(whole) ||
			!slices.Equal(in.words, whole.words) || !slices.Equal(in.fields, whole.fields) {
			continue
		}
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(whole.files, in.files))))
		if len(all) == len(whole.files) {
			return inputs
		}
		if glob, ok := globOf(all); ok {
			whole.files, whole.Path = all, job.Literal(glob)
			return inputs
		}
	}
	return append(inputs, in)
}

var globMarks = regexp.MustCompile(`[*?\[\]{},\\]`)

// globOf returns a glob for exactly the given files, if they share a folder.
func globOf(paths []string) (glob string, ok bool) {
	dir, _ := path.Split(paths[0])
	var names []string
	for _, p := range paths {
		own, name := path.Split(p)
		if own != dir || globMarks.MatchString(p) {
			return "", false
		}
		names = append(names, name)
	}
	return dir + "{" + strings.Join(names, ",") + "}", true
}
