package importer

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
)

// A spelling says how the config's texts go into a job, which is either run at
// once or printed. Fields that a job expands late always take job.Literal.
type spelling interface {
	// text is for a field that the job's parser would expand.
	text(text string) string
	// secret is for a field that is expanded late. name suggests a variable.
	secret(name, value string) string
	// source is for the path of a local source, as written in the config.
	source(c *Config, path string) string
}

// asValues spells a job that is run as it is.
type asValues struct{}

func (asValues) text(text string) string       { return text }
func (asValues) secret(_, value string) string { return job.Literal(value) }

func (asValues) source(_ *Config, path string) string {
	if path == "-" {
		return "./-" // To a job it would be standard input.
	}
	return globOf(path)
}

// translation keeps its first error and goes on, so that it reads as a table of
// what each key becomes.
type translation struct {
	*Config
	spelling spelling
	warnings []string
	err      error
	// intIDs is true once an id is known to be an integer.
	intIDs bool
}

func (t *translation) refuse(line int, format string, args ...any) {
	if t.err == nil {
		t.err = t.file.Refusef(line, format, args...)
	}
}

func (t *translation) warn(line int, format string, args ...any) {
	t.warnings = append(t.warnings, t.file.Place(line)+": "+fmt.Sprintf(format, args...))
}

// Job returns the job that loads what the config does. It holds the config's
// secrets, and has no sources if the config has only hooks.
func (c *Config) Job() *job.Job {
	return (&translation{Config: c, spelling: asValues{}}).job()
}

func (t *translation) job() *job.Job {
	j := &job.Job{
		Name: t.spelling.text(t.name()), Target: t.target(), VID: job.VIDKey, Adopt: true, Zone: "server",
		Hooks: job.Hooks{Before: t.hooks(t.Manager.Hooks.Before), After: t.hooks(t.Manager.Hooks.After)},
		File:  t.file.File, Dir: t.file.Dir,
	}
	if len(j.Hooks.Before)+len(j.Hooks.After) > 0 {
		j.Hooks.Patience = t.Patience()
	}
	for _, in := range t.Sources {
		s := job.Source{Options: t.options(in), Trim: new(false), Line: in.At.line}
		for _, tag := range withoutNil(in.Tags) {
			s.Vertices = append(s.Vertices, t.vertex(tag))
		}
		for _, edge := range withoutNil(in.Edges) {
			s.Edges = append(s.Edges, t.edge(edge))
		}
		if len(s.Vertices)+len(s.Edges) == 0 {
			t.warn(in.At.line, "the source %s is skipped, since it has no `tags:` or `edges:`", s.Name())
			continue
		}
		j.Sources = append(j.Sources, s)
	}
	if len(j.Sources) == 0 && len(t.Sources) > 0 {
		t.refuse(t.Sources[0].At.line, "the config would load nothing: give a source `tags:` or `edges:`, at the depth of its location")
	}
	j.Space.VIDType = t.vidType()
	return j
}

// name is that of the config's file, so that each config of a space is a job of
// its own. A pipe's name, such as /dev/fd/63, says as much as any.
func (t *translation) name() string {
	base := filepath.Base(t.file.File)
	return cmp.Or(strings.Trim(strings.TrimSuffix(base, filepath.Ext(base)), ". "), "import")
}

func (t *translation) target() string {
	c := &t.Client
	if len(c.addresses()) == 0 {
		t.refuse(0, "client.address is missing: name graphd, as in 127.0.0.1:9669")
	}
	if t.Manager.SpaceName == "" {
		t.refuse(0, "manager.spaceName is missing: name the space to load")
	}
	login := escape(cmp.Or(c.User, "root"))
	if c.Password != "" {
		login += ":" + t.spelling.secret(job.PasswordVariable, escape(c.Password))
	}
	return "nebula://" + login + "@" + job.Literal(strings.Join(c.addresses(), ",")) + "/" + escape(t.Manager.SpaceName) + t.tlsOptions()
}

// tlsOptions stand in the URL, so that --target replaces them too.
func (t *translation) tlsOptions() string {
	ssl := &t.Client.SSL
	if !ssl.Enable {
		return ""
	}
	options := "?tls=true"
	if ssl.InsecureSkipVerify {
		options = "?tls=skip-verify"
	}
	for _, file := range [][2]string{{"ca", ssl.CAPath}, {"cert", ssl.CertPath}, {"key", ssl.KeyPath}} {
		if option, path := file[0], file[1]; path != "" {
			options += "&" + option + "=" + strings.ReplaceAll(escape(absolute(t.file.Path(path))), "%2F", "/")
		}
	}
	return options
}

// absolute makes a path mean the same from any folder.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" {
		return full
	}
	return path
}

func (t *translation) hooks(hooks []hook) (translated []job.Hook) {
	for _, h := range hooks {
		next := job.Hook{Wait: max(h.Wait, 0)}
		for _, statement := range h.Statements {
			if statement != "" {
				next.Statements = append(next.Statements, t.statement(statement))
			}
		}
		if next.Wait > 0 || len(next.Statements) > 0 {
			translated = append(translated, next)
		}
	}
	return translated
}

const quoted = `"(?:[^"\\]|\\.)+"|'(?:[^'\\]|\\.)+'`

var (
	// passwordClause has a group for each password of CREATE USER or ALTER USER, of
	// CHANGE PASSWORD, and of a host in SIGN IN TEXT SERVICE.
	passwordClause = regexp.MustCompile(strings.NewReplacer("TEXT", quoted, " ", `\s*`).Replace(
		`(?i)\bWITH PASSWORD (TEXT)|\bCHANGE PASSWORD \S+ FROM (TEXT) TO (TEXT)|: \d+ , (?:HTTPS? , )?(?:TEXT) , (TEXT) \)`))
	vidTypeClause = regexp.MustCompile(`(?i)\bvid_type\s*=\s*(FIXED_STRING\(\d+\))`)
)

// statement treats the passwords in nGQL as secrets.
func (t *translation) statement(statement string) string {
	var spelt strings.Builder
	done := 0
	for _, match := range passwordClause.FindAllStringSubmatchIndex(statement, -1) {
		for group := 2; group < len(match); group += 2 {
			if start, end := match[group]+1, match[group+1]-1; start > 0 {
				spelt.WriteString(job.Literal(statement[done:start]) + t.spelling.secret("HOOK_PASSWORD", statement[start:end]))
				done = end
			}
		}
	}
	return spelt.String() + job.Literal(statement[done:])
}

// vidType shapes a target that does not exist yet, such as a new SQLite file.
func (t *translation) vidType() string {
	if t.intIDs {
		return "INT64"
	}
	for _, h := range t.Manager.Hooks.Before {
		if match := vidTypeClause.FindStringSubmatch(strings.Join(h.Statements, "\n")); match != nil {
			return strings.ToUpper(match[1])
		}
	}
	return ""
}

// escape makes text fit any part of a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
