// Package job describes what to load: the job file as plain structs, which the
// other front ends build in Go. The zero value of every field is its default,
// and Line is where a block starts in the file, or 0.
//
// Any text may hold ${VAR}. Parse expands it, except in the fields tagged
// `expand:"late"`, which may hold secrets and are expanded by whoever uses them.
package job

import (
	"fmt"
	"time"

	"github.com/idemgraph/idemgraph/internal/source"
)

// Job is a whole job file.
type Job struct {
	// Name is the job's identity in the graph.
	Name string `yaml:"name"`
	// Target is a SQLite file or a URL. The default is NAME.db.
	Target string `yaml:"target,omitempty" expand:"late"`
	// PasswordFile holds the target's password.
	PasswordFile string `yaml:"password_file,omitempty" expand:"late"`
	// TLS, when present, encrypts the connections to the target.
	TLS *TLS `yaml:"tls,omitempty" expand:"late"`
	// VID is how keys become ids.
	VID VID `yaml:"vid,omitempty"`
	// Adopt lets the job add to tags that have rows with other ids, as --adopt does.
	Adopt bool `yaml:"adopt,omitempty"`
	// Zone is the default for times that name no zone.
	Zone string `yaml:"zone,omitempty"`
	// Space shapes a space that has to be created.
	Space Space `yaml:"space,omitempty"`
	// Hooks are statements to run around the load.
	Hooks Hooks `yaml:"hooks,omitempty"`
	// Sources are the inputs, each with its mappings.
	Sources []Source `yaml:"sources"`

	// File names the job in messages. Relative paths start from Dir.
	File string `yaml:"-"`
	Dir  string `yaml:"-"`
}

// Place spells a line of the job for messages.
func (j *Job) Place(line int) string {
	file := j.File
	if file == "" {
		file = "job " + j.Name
	}
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// TLS says whom to trust and who we are. With no field set, the system's
// authorities are trusted.
type TLS struct {
	// CA is a PEM file of the authorities to trust.
	CA string `yaml:"ca,omitempty"`
	// Cert is the PEM file of the client's certificate.
	Cert string `yaml:"cert,omitempty"`
	// Key is the PEM file of the client's private key.
	Key string `yaml:"key,omitempty"`
	// ServerName is the name expected in the server's certificate.
	ServerName string `yaml:"server_name,omitempty"`
	// InsecureSkipVerify accepts any certificate.
	InsecureSkipVerify bool `yaml:"insecure_skip_verify,omitempty"`
}

// Space shapes a space that has to be created.
type Space struct {
	// Partitions is the number of partitions.
	Partitions int `yaml:"partitions,omitempty"`
	// Replicas is the number of copies of each partition.
	Replicas int `yaml:"replicas,omitempty"`
	// VIDType is INT64 or FIXED_STRING(N).
	VIDType string `yaml:"vid_type,omitempty"`

	Line int `yaml:"-"`
}

// Hooks are statements to run around the load.
type Hooks struct {
	// Before run in order before anything is read from the target.
	Before []Hook `yaml:"before,omitempty"`
	// After run in order once the load has ended.
	After []Hook `yaml:"after,omitempty"`
	// Patience is how long a statement is tried again while its failure may pass,
	// as when the space that it uses is new. By default it is tried once.
	Patience time.Duration `yaml:"patience,omitempty"`
}

// Hook is some requests and a pause.
type Hook struct {
	// Statements are sent one by one, with no space chosen.
	Statements []string `yaml:"statements,omitempty" expand:"late"`
	// Wait is the pause that follows them, such as 10s.
	Wait time.Duration `yaml:"wait,omitempty"`
}

// Source is one input and what its records become.
type Source struct {
	source.Options `yaml:",inline" expand:"late"`

	// Mirror says that the source is a complete snapshot.
	Mirror Mirror `yaml:"mirror,omitempty"`
	// Optional are the fields that every record may lack.
	Optional []string `yaml:"optional,omitempty"`
	// AcceptRejects is how many rejects still count as success.
	AcceptRejects int64 `yaml:"accept_rejects,omitempty"`
	// Zone is the default for times that name no zone.
	Zone string `yaml:"zone,omitempty"`
	// Decimal is the default decimal mark: "." or ",".
	Decimal string `yaml:"decimal,omitempty"`
	// Trim false keeps the blanks around keys.
	Trim *bool `yaml:"trim,omitempty"`

	// Vertices are the vertices that each record gives.
	Vertices []Vertex `yaml:"vertices,omitempty"`
	// Edges are the edges that each record gives.
	Edges []Edge `yaml:"edges,omitempty"`

	Line int `yaml:"-"`
}
