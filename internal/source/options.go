package source

import "errors"

// Options say where a source's records are and how to read them. A job file
// embeds them in each of its sources. The zero value of every field is its
// default.
type Options struct {
	// Path is a file, a glob, the URL of either, or "-" for standard input.
	Path string `yaml:"path,omitempty"`
	// URL is the address of a database or of a topic.
	URL string `yaml:"url,omitempty"`
	// Query is the SQL whose rows are the records.
	Query string `yaml:"query,omitempty"`
	// Cursor is the column of Query by which increments are read.
	Cursor string `yaml:"cursor,omitempty"`
	// Connect holds the credentials and settings of a remote source.
	Connect Connect `yaml:"connect,omitempty"`

	// Group is the consumer group or subscription that keeps a topic's position.
	Group string `yaml:"group,omitempty"`
	// MessageKey is the field that a message's key fills.
	MessageKey string `yaml:"message_key,omitempty"`
	// KeyField is the one field that keys the source's first vertex mapping, if any.
	// A tombstone's key stands for it, unless MessageKey names another.
	KeyField string `yaml:"-"`
	// Wait is how long a message's edge waits for its vertex, as in 24h.
	Wait string `yaml:"wait,omitempty"`

	// Format is one of Formats. By default the file's extension decides.
	Format string `yaml:"format,omitempty"`
	// Encoding names the character set of text that is neither UTF-8 nor marked
	// with a BOM.
	Encoding string `yaml:"encoding,omitempty"`
	// Nulls are the texts that stand for null.
	Nulls []string `yaml:"nulls,omitempty"`

	// Delimiter is the character between cells. By default the file shows it.
	Delimiter string `yaml:"delimiter,omitempty"`
	// Header says where the names of the columns come from.
	Header HeaderOption `yaml:"header,omitempty"`
	// SkipHeader drops the first row of a file whose Header is a list or false.
	SkipHeader bool `yaml:"skip_header,omitempty"`
	// Footer settles last rows that look like totals or notes, which by default
	// are rejects: true leaves them out, and false takes them for records.
	Footer *bool `yaml:"footer,omitempty"`
	// Comment starts the lines that are not records.
	Comment string `yaml:"comment,omitempty"`
	// LazyQuotes keeps a quote that is out of place as text.
	LazyQuotes bool `yaml:"lazy_quotes,omitempty"`

	// Sheet is the name of a workbook's sheet.
	Sheet string `yaml:"sheet,omitempty"`
	// Records is the dotted path of a JSON array, or of an object whose values
	// are the records. "." is the document.
	Records string `yaml:"records,omitempty"`

	// Fields are the top-level fields that the job reads, as it spells them: a
	// name or a dotted path. A driver may leave the others out, and looks for a
	// header that has them. Nil means all, and is the right value when a field
	// is chosen by position or the whole record is used.
	Fields []string `yaml:"-"`
}

// MayHaveFooter reports whether a file's last rows are to be looked at for one.
func (o *Options) MayHaveFooter() bool {
	if o.Footer != nil {
		return *o.Footer
	}
	return o.Header.InFile()
}

// Narrower is a Source that makes use of Options.Fields. They are known only
// once the job is compiled, which is after its sources are made.
type Narrower interface {
	// Narrow sets Options.Fields. It is not called during a Read.
	Narrow(fields []string)
}

// Formats are the values of Options.Format.
var Formats = []string{"csv", "tsv", "json", "jsonl", "parquet", "xlsx"}

// HeaderOption is written as true (the default: the file has a header row), as
// a list of names for a file that has none, or as false for cells that are
// known only by position.
type HeaderOption struct {
	// Names are those of a list.
	Names []string
	// Positional is true for false.
	Positional bool
}

// InFile reports whether the names come from the file.
func (h HeaderOption) InFile() bool { return h.Names == nil && !h.Positional }

// IsZero reports whether h is the default.
func (h HeaderOption) IsZero() bool { return h.InFile() }

// UnmarshalYAML reads a bool or a list of names.
func (h *HeaderOption) UnmarshalYAML(unmarshal func(any) error) error {
	var inFile bool
	if unmarshal(&inFile) == nil {
		*h = HeaderOption{Positional: !inFile}
		return nil
	}
	var names []string
	if unmarshal(&names) != nil || len(names) == 0 {
		return errors.New("header must be a list of column names, true or false")
	}
	*h = HeaderOption{Names: names}
	return nil
}

// MarshalYAML gives what UnmarshalYAML reads.
func (h HeaderOption) MarshalYAML() (any, error) {
	if h.Names != nil {
		return h.Names, nil
	}
	return !h.Positional, nil
}
