// Package nebulatest starts throwaway NebulaGraph clusters on loopback, for
// tests and benchmarks. It runs the real daemons, from the folder that
// NEBULA_HOME names or else from /usr/local/nebula.
package nebulatest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The account that every new cluster has.
const (
	User     = "root"
	Password = "nebula"
)

// patience bounds every wait. It is long because test machines are busy.
const patience = 2 * time.Minute

// ErrNotInstalled is returned by Start when the daemons cannot be found.
var ErrNotInstalled = errors.New("NebulaGraph is not installed (set NEBULA_HOME to its folder)")

// Options shape a Cluster. The zero value is one light daemon of each kind.
type Options struct {
	// Storaged and Graphd are how many of each to run.
	Storaged, Graphd int
	// Auth makes graphd check passwords and roles.
	Auth bool
	// TLS encrypts every connection, with the certificate in Cluster.CAFile.
	TLS bool
	// Zone is the server's timezone_name, such as "UTC+08:00".
	Zone string
	// Shipped keeps the settings that NebulaGraph ships with, but for a heartbeat
	// of one second. Otherwise the daemons get few threads and small buffers.
	Shipped bool
	// Further flags, such as "--max_allowed_query_size=4096", win over all others.
	MetadFlags, StoragedFlags, GraphdFlags []string
}

// Cluster is one metad with its storaged and graphd. On Linux the daemons die
// with the process that started them.
type Cluster struct {
	Metad    *Daemon
	Storaged []*Daemon
	Graphd   []*Daemon
	// Dir holds all data and logs, and is removed by Close.
	Dir string
	// CAFile is the self-signed certificate of a TLS cluster.
	CAFile string

	tls    *tls.Config
	claims []net.Listener
	login  sync.Mutex
	// names counts the names that have been given out.
	names atomic.Int64
}

// Home returns the folder in which NebulaGraph is expected.
func Home() string { return cmp.Or(os.Getenv("NEBULA_HOME"), "/usr/local/nebula") }

// Start returns a cluster in which spaces can be created. The context bounds
// only the start.
func Start(ctx context.Context, opts Options) (*Cluster, error) {
	if _, err := os.Stat(filepath.Join(Home(), "bin", "nebula-graphd")); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotInstalled, err)
	}
	dir, err := os.MkdirTemp("", "nebulatest-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir}
	if err := c.configure(opts); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	if err := c.boot(ctx); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// The flags that keep a cluster small, and working on a busy machine. Short raft
// heartbeats make elections quick.
var (
	lightMetad    = []string{"--minloglevel=1", "--num_io_threads=2", "--num_worker_threads=4", "--expired_time_factor=120"}
	lightGraphd   = []string{"--minloglevel=1", "--num_netio_threads=2", "--num_worker_threads=2", "--system_memory_high_watermark_ratio=1"}
	lightStoraged = []string{
		"--minloglevel=1", "--num_io_threads=2", "--num_worker_threads=8", "--reader_handlers=4",
		"--raft_heartbeat_interval_secs=3", "--wal_buffer_size=1048576", "--minimum_reserved_bytes=1048576",
		`--rocksdb_column_family_options={"write_buffer_size":"8388608"}`,
	}
)

func (c *Cluster) configure(opts Options) error {
	storageds, graphds := max(opts.Storaged, 1), max(opts.Graphd, 1)
	ports, err := c.reservePorts(1 + storageds + graphds)
	if err != nil {
		return err
	}
	common := []string{
		"--daemonize=false", "--heartbeat_interval_secs=1", "--ws_http_port=0",
		"--meta_server_addrs=" + loopback(ports[0]),
		"--timezone_file=" + filepath.Join(Home(), "share", "resources", "date_time_zonespec.csv"),
	}
	if opts.Zone != "" {
		common = append(common, "--timezone_name="+opts.Zone)
	}
	if opts.TLS {
		keyFile := filepath.Join(c.Dir, "key.pem")
		c.CAFile = filepath.Join(c.Dir, "cert.pem")
		if c.tls, err = writeCertificate(c.CAFile, keyFile); err != nil {
			return err
		}
		common = append(common, "--enable_ssl=true", "--cert_path="+c.CAFile, "--key_path="+keyFile)
	}
	next := func(kind string, light, extra []string) *Daemon {
		if opts.Shipped {
			light = nil
		}
		d := newDaemon(kind, c.Dir, ports[0], slices.Concat(common, light, extra))
		ports = ports[1:]
		return d
	}
	c.Metad = next("metad", lightMetad, opts.MetadFlags)
	for range storageds {
		c.Storaged = append(c.Storaged, next("storaged", lightStoraged, opts.StoragedFlags))
	}
	graphdFlags := append([]string{fmt.Sprintf("--enable_authorize=%t", opts.Auth)}, opts.GraphdFlags...)
	for range graphds {
		c.Graphd = append(c.Graphd, next("graphd", lightGraphd, graphdFlags))
	}
	return nil
}

func (c *Cluster) boot(ctx context.Context) error {
	if err := c.Metad.Start(ctx); err != nil {
		return err
	}
	for _, d := range c.Graphd {
		if err := d.Start(ctx); err != nil {
			return err
		}
	}
	// A storaged does not listen until it has been added.
	for _, d := range c.Storaged {
		if err := c.Await(ctx, "", "ADD HOSTS "+d.Addr); err != nil {
			return err
		}
		if err := d.Start(ctx); err != nil {
			return err
		}
	}
	return poll(ctx, func() error {
		hosts, err := c.Query("", "SHOW HOSTS")
		if slices.ContainsFunc(hosts, func(host []string) bool { return host[2] == "OFFLINE" }) {
			return fmt.Errorf("a storaged is offline: %v", hosts)
		}
		return err
	})
}

// Daemons returns all of the cluster's daemons.
func (c *Cluster) Daemons() []*Daemon {
	if c.Metad == nil {
		return nil
	}
	return slices.Concat([]*Daemon{c.Metad}, c.Storaged, c.Graphd)
}

// Close kills the daemons and removes their data.
func (c *Cluster) Close() error {
	for _, d := range c.Daemons() {
		d.Kill()
	}
	for _, claim := range c.claims {
		_ = claim.Close() // It never had a connection.
	}
	return os.RemoveAll(c.Dir)
}

// poll repeats try until it succeeds, and returns its last error if it never does.
func poll(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, context.Cause(ctx))
		case <-time.After(50 * time.Millisecond):
		}
	}
}
