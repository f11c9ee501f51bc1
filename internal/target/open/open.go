// Package open picks the driver for a target's address.
package open

import (
	"cmp"
	"context"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/idemgraph/idemgraph/internal/job"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/curiosity"
	"github.com/idemgraph/idemgraph/internal/target/nebula"
	"github.com/idemgraph/idemgraph/internal/target/nebula/sst"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage"
	"github.com/idemgraph/idemgraph/internal/target/sqlite"
)

// The ways into NebulaGraph.
const (
	ViaGraphd  = "graphd"
	ViaStorage = "storage"
	ViaSST     = "sst"
)

// Vias lists the ways into NebulaGraph, the default first.
var Vias = []string{ViaGraphd, ViaStorage, ViaSST}

// Config says which graph to open, and how. Only Address is required.
type Config struct {
	// Address is a URL, or the path of a SQLite file.
	Address string
	// Password serves if the URL holds none.
	Password string
	TLS      *job.TLS
	// Patience, if set, caps how long a server may stay silent.
	Patience time.Duration
	Logger   *slog.Logger
	Via      string
	// SSTDirs are the folders of ViaSST.
	SSTDirs []string
	// Job is needed by Curiosity, which cannot say what schemas it has.
	Job *job.Job
}

// IsServer reports whether an address is a URL and not a path.
func IsServer(address string) bool { return strings.Contains(address, "://") }

// brokenURL matches a server's address that must not become a file's name.
var brokenURL = regexp.MustCompile(`^(.*[/\\])?(nebula:|curiosity:|[^/\\]*:\d+(/[^/\\.]*)?$)`)

const addressForms = "a SQLite file, nebula://user@host:9669/space or curiosity://host"

// Target opens a graph, and creates nothing. Its errors quote no password.
func Target(ctx context.Context, config Config) (target.Target, error) {
	switch {
	case strings.HasPrefix(config.Address, nebula.Scheme):
		return openNebula(ctx, config)
	case cmp.Or(config.Via, ViaGraphd) != ViaGraphd:
		return nil, model.Refusef("--via %s needs a NebulaGraph target, such as nebula://user@host:9669/space", config.Via)
	case strings.HasPrefix(config.Address, curiosity.Scheme):
		return openCuriosity(config)
	case IsServer(config.Address):
		return nil, model.Refusef("the target's URL is of no known kind; name %s", addressForms)
	case brokenURL.MatchString(config.Address):
		return nil, model.Refusef("the target looks like a server's address but is no URL; name %s", addressForms)
	default:
		return sqlite.Open(config.Address), nil
	}
}

func openNebula(ctx context.Context, config Config) (target.Target, error) {
	server, err := nebula.ParseURL(config.Address)
	if err != nil {
		return nil, err
	}
	server.Password, server.Logger = cmp.Or(server.Password, config.Password), config.Logger
	if server.Timeout == 0 {
		server.Timeout = min(config.Patience, nebula.DefaultTimeout)
	}
	server.TLS = cmp.Or(server.TLS, tlsFiles(config.TLS))
	switch config.Via {
	case ViaStorage:
		return opened(storage.Open(ctx, server))
	case ViaSST:
		return opened(sst.Open(ctx, server, config.SSTDirs))
	default:
		return opened(nebula.Open(ctx, server))
	}
}

func openCuriosity(config Config) (target.Target, error) {
	tls, err := tlsFiles(config.TLS).Load()
	if err != nil {
		return nil, err
	}
	workspace := curiosity.Config{URL: config.Address, Token: config.Password, TLS: tls, Timeout: min(config.Patience, curiosity.DefaultTimeout)}
	return opened(curiosity.Open(workspace, config.Job))
}

func tlsFiles(tls *job.TLS) *nebula.TLS {
	if tls == nil {
		return nil
	}
	return &nebula.TLS{CAFile: tls.CA, CertFile: tls.Cert, KeyFile: tls.Key, ServerName: tls.ServerName, SkipVerify: tls.InsecureSkipVerify}
}

// opened keeps a driver's nil pointer from becoming a Target that is not nil.
func opened(t target.Target, err error) (target.Target, error) {
	if err != nil {
		return nil, err
	}
	return t, nil
}
