// Package importer reads the configs of nebula-importer v4, and translates them
// into jobs. It also keeps that tool's log lines, which scripts read.
package importer

import (
	"cmp"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/idemgraph/idemgraph/internal/job"
)

// Config is a config file. Its keys and defaults are nebula-importer's.
type Config struct {
	Client  client   `yaml:"client"`
	Manager manager  `yaml:"manager"`
	Log     logging  `yaml:"log"`
	Sources []*input `yaml:"sources"`

	// Warnings tell of the keys that have no effect, each with its place.
	Warnings []string `yaml:"-"`
	// file has only File and Dir, by which messages and relative paths go.
	file job.Job
}

type client struct {
	Version                  string        `yaml:"version"`
	Address                  string        `yaml:"address"`
	User                     string        `yaml:"user"`
	Password                 string        `yaml:"password"`
	ConcurrencyPerAddress    int           `yaml:"concurrencyPerAddress"`
	ReconnectInitialInterval time.Duration `yaml:"reconnectInitialInterval"`
	Retry                    int           `yaml:"retry"`
	RetryInitialInterval     time.Duration `yaml:"retryInitialInterval"`
	SSL                      struct {
		Enable             bool   `yaml:"enable"`
		CertPath           string `yaml:"certPath"`
		KeyPath            string `yaml:"keyPath"`
		CAPath             string `yaml:"caPath"`
		InsecureSkipVerify bool   `yaml:"insecureSkipVerify"`
	} `yaml:"ssl"`
}

type manager struct {
	SpaceName           string        `yaml:"spaceName"`
	Batch               int           `yaml:"batch"`
	ReaderConcurrency   int           `yaml:"readerConcurrency"`
	ImporterConcurrency int           `yaml:"importerConcurrency"`
	StatsInterval       time.Duration `yaml:"statsInterval"`
	Hooks               struct {
		Before []hook `yaml:"before"`
		After  []hook `yaml:"after"`
	} `yaml:"hooks"`
}

type hook struct {
	Statements []string      `yaml:"statements"`
	Wait       time.Duration `yaml:"wait"`
}

type logging struct {
	Level   string   `yaml:"level"`
	Console *bool    `yaml:"console"`
	Files   []string `yaml:"files"`
	Fields  []struct {
		Key   string `yaml:"key"`
		Value any    `yaml:"value"`
	} `yaml:"fields"`
}

// input is an entry of sources.
type input struct {
	Path  string     `yaml:"path"`
	S3    *s3Store   `yaml:"s3"`
	OSS   *ossStore  `yaml:"oss"`
	FTP   *ftpStore  `yaml:"ftp"`
	SFTP  *sftpStore `yaml:"sftp"`
	HDFS  *hdfsStore `yaml:"hdfs"`
	GCS   *gcsStore  `yaml:"gcs"`
	Batch int        `yaml:"batch"`
	CSV   struct {
		Delimiter  string `yaml:"delimiter"`
		Comment    string `yaml:"comment"`
		WithHeader bool   `yaml:"withHeader"`
		LazyQuotes bool   `yaml:"lazyQuotes"`
	} `yaml:"csv"`
	Tags  []*tag   `yaml:"tags"`
	Edges []*edge  `yaml:"edges"`
	At    position `yaml:",inline"`
}

type ossStore struct {
	Endpoint        string `yaml:"endpoint"`
	AccessKeyID     string `yaml:"accessKeyID"`
	AccessKeySecret string `yaml:"accessKeySecret"`
	Bucket          string `yaml:"bucket"`
	Key             string `yaml:"key"`
}

type s3Store struct {
	Common ossStore `yaml:",inline"`
	Region string   `yaml:"region"`
	Token  string   `yaml:"token"`
}

type gcsStore struct {
	Endpoint              string `yaml:"endpoint"`
	CredentialsFile       string `yaml:"credentialsFile"`
	CredentialsJSON       string `yaml:"credentialsJSON"`
	WithoutAuthentication bool   `yaml:"withoutAuthentication"`
	Bucket                string `yaml:"bucket"`
	Key                   string `yaml:"key"`
}

type ftpStore struct {
	Host     string `yaml:"host"`
	Port     int    `yaml:"port"`
	User     string `yaml:"user"`
	Password string `yaml:"password"`
	Path     string `yaml:"path"`
}

type sftpStore struct {
	Common     ftpStore `yaml:",inline"`
	KeyFile    string   `yaml:"keyFile"`
	KeyData    string   `yaml:"keyData"`
	Passphrase string   `yaml:"passphrase"`
}

type hdfsStore struct {
	Address                string `yaml:"address"`
	User                   string `yaml:"user"`
	Path                   string `yaml:"path"`
	ServicePrincipalName   string `yaml:"servicePrincipalName"`
	Krb5ConfigFile         string `yaml:"krb5ConfigFile"`
	Password               string `yaml:"password"`
	KeyTabFile             string `yaml:"keyTabFile"`
	CCacheFile             string `yaml:"ccacheFile"`
	DataTransferProtection string `yaml:"dataTransferProtection"`
	DisablePAFXFAST        bool   `yaml:"disablePAFXFAST"`
}

// element is what tags and edges have in common.
type element struct {
	Name   string `yaml:"name"`
	Mode   string `yaml:"mode"`
	Filter *struct {
		Expr string `yaml:"expr"`
	} `yaml:"filter"`
	IgnoreExistedIndex bool    `yaml:"ignoreExistedIndex"`
	Props              []*prop `yaml:"props"`
}

type tag struct {
	Common element  `yaml:",inline"`
	ID     *id      `yaml:"id"`
	At     position `yaml:",inline"`
}

type edge struct {
	Common element `yaml:",inline"`
	Src    end     `yaml:"src"`
	Dst    end     `yaml:"dst"`
	Rank   *struct {
		Index int `yaml:"index"`
	} `yaml:"rank"`
	At position `yaml:",inline"`
}

type end struct {
	ID *id `yaml:"id"`
}

type id struct {
	Type  string `yaml:"type"`
	Index int    `yaml:"index"`
	// ConcatItems are columns if they are integers, and constants if strings.
	ConcatItems []any   `yaml:"concatItems"`
	Function    *string `yaml:"function"`
}

type prop struct {
	Name               string   `yaml:"name"`
	Type               string   `yaml:"type"`
	Index              *int     `yaml:"index"`
	Nullable           bool     `yaml:"nullable"`
	NullValue          string   `yaml:"nullValue"`
	AlternativeIndices []int    `yaml:"alternativeIndices"`
	DefaultValue       *string  `yaml:"defaultValue"`
	At                 position `yaml:",inline"`
}

// position is where a block starts, for messages.
type position struct{ line int }

// UnmarshalYAML is given the block that p is inline in, and then any that `<<` adds to it.
func (p *position) UnmarshalYAML(block *yaml.Node) error {
	p.line = cmp.Or(p.line, block.Line)
	return nil
}

// orDefault returns a setting unless it is zero or negative.
func orDefault[T int | time.Duration](setting, otherwise T) T {
	if setting > 0 {
		return setting
	}
	return otherwise
}

// Sessions is the most requests that the config lets be in flight.
func (c *Config) Sessions() int {
	return orDefault(c.Client.ConcurrencyPerAddress, 10) * len(c.Client.addresses())
}

// Patience is how long the config has a failed request tried again.
func (c *Config) Patience() time.Duration {
	const growth, longestWait, longest = 1.5, 2 * time.Minute, time.Hour
	var total time.Duration
	wait := min(orDefault(c.Client.RetryInitialInterval, time.Second), longestWait)
	for tries := orDefault(c.Client.Retry, 3); tries > 0 && total < longest; tries-- {
		total, wait = total+wait, min(time.Duration(growth*float64(wait+1)), longestWait)
	}
	return max(min(total, longest).Round(time.Millisecond), time.Millisecond)
}

// StatsInterval is the period of the progress message.
func (c *Config) StatsInterval() time.Duration {
	return orDefault(c.Manager.StatsInterval, 10*time.Second)
}
