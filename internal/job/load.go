package job

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/yamlfile"
)

// The limits of a job file.
const (
	maxBytes = 4 << 20
	maxNodes = 1 << 20
)

// Load reads a job file. Every error matches model.ErrRefused.
func Load(path string) (*Job, error) {
	data, err := yamlfile.Read(path, maxBytes)
	if err != nil {
		return nil, model.Refusef("cannot read the job: %w", err)
	}
	return Parse(data, path)
}

// Parse reads the text of a job file. path names it in messages, and its folder
// becomes Dir. Only the file's shape is checked here; whether the mappings make
// sense is decided when they are compiled.
func Parse(data []byte, path string) (*Job, error) {
	j := &Job{File: path, Dir: filepath.Dir(path)}
	documents := yaml.NewDecoder(bytes.NewReader(data))
	var root, second yaml.Node
	if err := documents.Decode(&root); errors.Is(err, io.EOF) {
		return nil, j.Refusef(0, "the job is empty: it needs a name and sources")
	} else if err != nil {
		return nil, j.syntaxError(err)
	}
	if err := documents.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		return nil, j.syntaxError(err)
	} else if err == nil && !isNull(second.Content[0]) {
		return nil, j.Refusef(second.Line, "a second YAML document starts here: a file holds one job")
	}
	if err := yamlfile.Inline(&root, maxNodes); err != nil {
		return nil, j.Refusef(0, "%w", err)
	}
	// The text is not shown, since it may be that of a password file.
	top := root.Content[0]
	if top.Kind != yaml.MappingNode {
		return nil, j.Refusef(0, "this is not a job, which has `name:` and `sources:`; `idemgraph init FILE...` drafts one from data")
	}
	if yamlfile.Has(top, "client") && yamlfile.Has(top, "manager") {
		return nil, j.Refusef(0, "this is a config of nebula-importer: run it with `idemgraph -c`, or make it a job with `idemgraph convert`")
	}
	if err := (decoder{j}).decode(top, reflect.ValueOf(j).Elem(), slot{key: "the job"}); err != nil {
		return nil, err
	}
	if err := j.Validate(); err != nil {
		return nil, err
	}
	return j, nil
}

// Refusef formats a refusal that starts with a place in the job.
func (j *Job) Refusef(line int, format string, args ...any) error {
	return model.Refusef("%s: "+format, append([]any{j.Place(line)}, args...)...)
}

var yamlErrorStart = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (j *Job) syntaxError(err error) error {
	cause, line := err.Error(), 0
	if start := yamlErrorStart.FindStringSubmatch(cause); start != nil {
		cause = cause[len(start[0]):]
		line, _ = strconv.Atoi(start[1])
	}
	return j.Refusef(line, "not valid YAML: %s; check the indentation, and quote text that holds : # { } [ ] or a comma", cause)
}

const maxNameBytes = 200

// Validate checks what every command needs of a job, however it was made.
func (j *Job) Validate() error {
	if j.Name == "" {
		return j.Refusef(0, "the job has no name: add `name:`, which identifies it in the graph")
	}
	// The name also names a state folder and the default database.
	unsafe := func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }
	if strings.ContainsFunc(j.Name, unsafe) || strings.Trim(j.Name, ". ") == "" || len(j.Name) > maxNameBytes {
		return j.Refusef(0, "the name %q must be usable as a file's: no slash or control character, and at most %d bytes", j.Name, maxNameBytes)
	}
	if j.Space.Partitions < 0 || j.Space.Replicas < 0 {
		return j.Refusef(j.Space.Line, "partitions and replicas cannot be negative")
	}
	if len(j.Sources) == 0 {
		return j.Refusef(0, "the job has no sources: add `sources:` with a path and its vertices or edges")
	}
	for i := range j.Sources {
		s := &j.Sources[i]
		if len(s.Vertices)+len(s.Edges) == 0 {
			return j.Refusef(s.Line, "this source would load nothing: give it `vertices:` or `edges:`")
		}
		if s.AcceptRejects < 0 {
			return j.Refusef(s.Line, "accept_rejects cannot be negative")
		}
	}
	return nil
}
