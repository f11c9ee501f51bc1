package job

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// What every front end takes by default.
const (
	// PasswordVariable is the environment variable with the target's password.
	PasswordVariable = "IDEMGRAPH_PASSWORD"
	// StateFolder is the name of the folder for state and rejects.
	StateFolder = ".idemgraph"
)

// TargetURL returns the target with its variables expanded: a URL, which may
// hold a password, or the path of a SQLite file with Dir joined to it.
func (j *Job) TargetURL() (string, error) {
	if j.Target == "" {
		return j.Path(j.Name + ".db"), nil
	}
	target, err := Expand(j.Target)
	switch {
	case err != nil:
		return "", j.Refusef(0, "target: %w", err)
	case target == "":
		return "", j.Refusef(0, "target: %s is empty", j.Target)
	case strings.Contains(target, "://"):
		return target, nil
	default:
		return j.Path(target), nil
	}
}

// Password reads PasswordFile. It returns "" if the job names none.
func (j *Job) Password() (string, error) {
	if j.PasswordFile == "" {
		return "", nil
	}
	path, err := Expand(j.PasswordFile)
	if err != nil {
		return "", j.Refusef(0, "password_file: %w", err)
	}
	password, err := ReadPassword(j.Path(path))
	if err != nil {
		return "", j.Refusef(0, "password_file: %w", err)
	}
	return password, nil
}

// ReadPassword returns the content of a file, less its final line end.
func ReadPassword(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimRight(string(content), "\r\n"), err
}

// ResolvedTLS returns TLS with its variables expanded and Dir joined to its
// paths, or nil if the job has none.
func (j *Job) ResolvedTLS() (*TLS, error) {
	tls := j.TLS
	if err := expandAll(reflect.ValueOf(&tls).Elem()); err != nil {
		return nil, j.Refusef(0, "tls: %w", err)
	}
	if tls != nil {
		tls.CA, tls.Cert, tls.Key = j.Path(tls.CA), j.Path(tls.Cert), j.Path(tls.Key)
	}
	return tls, nil
}

// Path makes a relative name start at Dir. An empty one stays empty.
func (j *Job) Path(name string) string {
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(j.Dir, name)
}

// Resolved returns the hook with its variables expanded.
func (h Hook) Resolved() (Hook, error) {
	if err := expandAll(reflect.ValueOf(&h).Elem()); err != nil {
		return Hook{}, model.Refusef("hooks: %w", err)
	}
	return h, nil
}

// Resolved returns the source's options with their variables expanded. They may
// hold secrets. Paths stay as written.
func (s *Source) Resolved() (source.Options, error) {
	options := s.Options
	if err := expandAll(reflect.ValueOf(&options).Elem()); err != nil {
		return source.Options{}, model.Refusef("source %s: %w", s.Name(), err)
	}
	if s.URL != "" && len(s.Vertices) > 0 && len(s.Vertices[0].Key) == 1 {
		options.KeyField = s.Vertices[0].Key[0].Field
	}
	return options, nil
}

// Name is the source's path or address as written. It holds no secret.
func (s *Source) Name() string { return withoutSecrets(cmp.Or(s.Path, s.URL)) }
