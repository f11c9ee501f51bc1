package importer

import (
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/source"
)

// options say where a source is and how its CSV is read.
func (t *translation) options(in *input) source.Options {
	o := source.Options{
		Format: "csv", Header: source.HeaderOption{Positional: true}, SkipHeader: in.CSV.WithHeader, LazyQuotes: in.CSV.LazyQuotes,
		Delimiter: ",", Comment: t.firstCharacter(in, "comment", in.CSV.Comment),
	}
	if in.CSV.Delimiter != "" {
		o.Delimiter = t.firstCharacter(in, "delimiter", in.CSV.Delimiter)
	}
	if strings.ContainsAny(o.Delimiter+o.Comment, "\"\r\n") || o.Delimiter == o.Comment {
		t.refuse(in.At.line, "csv.delimiter and csv.comment must differ, and neither can be a quote or a line end")
	}
	o.Path, o.Connect = t.location(in)
	return o
}

func (t *translation) firstCharacter(in *input, key, text string) string {
	characters := []rune(text)
	if len(characters) <= 1 {
		return text
	}
	t.warn(in.At.line, `only the first character of csv.%s %q counts; a tab is "\t", in double quotes`, key, text)
	return string(characters[0])
}

// location picks among a source's places in nebula-importer's order.
func (t *translation) location(in *input) (path string, connect source.Connect) {
	var chosen string
	for _, place := range []struct {
		key       string
		given     bool
		translate func() (string, source.Connect)
	}{
		{"s3", in.S3 != nil, func() (string, source.Connect) { return t.s3(in.S3) }},
		{"oss", in.OSS != nil, func() (string, source.Connect) { return t.oss(in.OSS) }},
		{"ftp", in.FTP != nil, func() (string, source.Connect) { return t.server("ftp", in.FTP) }},
		{"sftp", in.SFTP != nil, func() (string, source.Connect) { return t.sftp(in.SFTP, in.At.line) }},
		{"hdfs", in.HDFS != nil, func() (string, source.Connect) { return t.hdfs(in.HDFS) }},
		{"gcs", in.GCS != nil, func() (string, source.Connect) { return t.gcs(in.GCS) }},
		{"path", in.Path != "", func() (string, source.Connect) { return t.spelling.source(t.Config, in.Path), source.Connect{} }},
	} {
		if place.given && chosen != "" {
			t.warn(in.At.line, "%s is ignored, since the source has %s too", place.key, chosen)
		} else if place.given {
			chosen = place.key
			path, connect = place.translate()
		}
	}
	if chosen == "" {
		t.refuse(in.At.line, "unset source: give it one of path, s3, oss, gcs, ftp, sftp and hdfs")
	}
	return path, connect
}

// inGoGlob matches what only a job's globs give a meaning, and an escaped character.
var inGoGlob = regexp.MustCompile(`\\.|[{}]|\[!|\*\*+`)

// globOf spells a glob of Go's as a job does.
func globOf(path string) string {
	if !strings.ContainsAny(path, "*?[") {
		return job.Literal(path)
	}
	return job.Literal(inGoGlob.ReplaceAllStringFunc(filepath.ToSlash(path), func(match string) string {
		switch match[0] {
		case '{', '}':
			return `\` + match
		case '[':
			return `[\!`
		case '*':
			return "*"
		default:
			return match
		}
	}))
}

func urlOf(scheme, host, path string) string {
	return job.Literal(scheme + "://" + host + "/" + strings.TrimLeft(path, "/"))
}

// workingFile is for the key files of remote sources, whose paths start at the
// working folder and not at the config's.
func workingFile(path string) string { return job.Literal(absolute(path)) }

func (t *translation) bucket(scheme, variables string, b *ossStore) (string, source.Connect) {
	return urlOf(scheme, b.Bucket, b.Key), source.Connect{
		Endpoint: job.Literal(b.Endpoint),
		User:     t.spelling.secret(variables+"_ACCESS_KEY_ID", b.AccessKeyID),
		Password: t.spelling.secret(variables+"_ACCESS_KEY_SECRET", b.AccessKeySecret),
	}
}

func (t *translation) s3(s *s3Store) (string, source.Connect) {
	path, connect := t.bucket("s3", "S3", &s.Common)
	connect.Region, connect.Token = job.Literal(s.Region), t.spelling.secret("S3_TOKEN", s.Token)
	return path, connect
}

func (t *translation) oss(s *ossStore) (string, source.Connect) {
	path, connect := t.bucket("oss", "OSS", s)
	// Alibaba's client takes a bare endpoint for HTTP. Its own hosts, which are
	// named with no port, all have HTTPS too.
	if _, _, err := net.SplitHostPort(s.Endpoint); err == nil && !strings.Contains(s.Endpoint, "://") {
		connect.Endpoint = "http://" + connect.Endpoint
	}
	return path, connect
}

func (t *translation) gcs(s *gcsStore) (string, source.Connect) {
	connect := source.Connect{Endpoint: job.Literal(s.Endpoint)}
	switch {
	case s.CredentialsFile != "":
		connect.KeyFile = workingFile(s.CredentialsFile)
	case s.CredentialsJSON != "":
		connect.Key = t.spelling.secret("GCS_CREDENTIALS_JSON", s.CredentialsJSON)
	default:
		connect.Anonymous = s.WithoutAuthentication
	}
	return urlOf("gs", s.Bucket, s.Key), connect
}

func (t *translation) server(scheme string, s *ftpStore) (string, source.Connect) {
	host, path := s.Host, s.Path
	if s.Port > 0 {
		host = net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(s.Port))
	}
	if !strings.HasPrefix(path, "/") {
		path = "~/" + path
	}
	return urlOf(scheme, host, path), source.Connect{
		User: job.Literal(s.User), Password: t.spelling.secret(strings.ToUpper(scheme)+"_PASSWORD", s.Password),
	}
}

func (t *translation) sftp(s *sftpStore, line int) (string, source.Connect) {
	t.warn(line, "the SFTP server's key is checked only if ~/.ssh/known_hosts lists %s", s.Common.Host)
	path, connect := t.server("sftp", &s.Common)
	connect.AcceptUnknownHost, connect.KeyFile = true, workingFile(s.KeyFile)
	connect.Key, connect.Passphrase = t.spelling.secret("SFTP_KEY", s.KeyData), t.spelling.secret("SFTP_PASSPHRASE", s.Passphrase)
	return path, connect
}

func (t *translation) hdfs(s *hdfsStore) (string, source.Connect) {
	return urlOf("hdfs", s.Address, s.Path), source.Connect{
		User: job.Literal(s.User), Password: t.spelling.secret("HDFS_PASSWORD", s.Password),
		Kerberos: source.Kerberos{
			Service: job.Literal(s.ServicePrincipalName), Protection: job.Literal(s.DataTransferProtection), DisableFAST: s.DisablePAFXFAST,
			Config: workingFile(s.Krb5ConfigFile), Keytab: workingFile(s.KeyTabFile), Cache: workingFile(s.CCacheFile),
		},
	}
}
