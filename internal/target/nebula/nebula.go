// Package nebula is the target driver for NebulaGraph 3.8. It speaks nGQL to
// graphd. The drivers below it, which write past graphd, embed its Target for
// log-in and schema work.
package nebula

import (
	"cmp"
	"context"
	"encoding/binary"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/idemgraph/idemgraph/internal/identity"
	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// Target is one graph space, reached through graphd.
type Target struct {
	config Config
	pool   *pool
	// space is as last described, and nil while the space is not known to exist.
	space atomic.Pointer[Space]
	// storageHosts is how many the cluster had when the space was found missing. One
	// that is offline counts, or a restart could leave a new space without replicas.
	storageHosts atomic.Int64
	// maxRequest is the longest request that graphd is believed to take.
	maxRequest atomic.Int64
	// trustsCache is true if Describe takes graphd's copy of the schema for current.
	trustsCache atomic.Bool
	limits      listingLimits
}

var (
	_ target.Target       = (*Target)(nil)
	_ target.Counter      = (*Target)(nil)
	_ target.HalfLister   = (*Target)(nil)
	_ target.IndexChecker = (*Target)(nil)
	_ target.Scripter     = (*Target)(nil)
)

// Open logs in, so that a wrong address or password shows at once. The space
// need not exist. The context bounds only the log-in.
func Open(ctx context.Context, config Config) (*Target, error) {
	if len(config.Hosts) == 0 || config.Space == "" {
		return nil, model.Refusef("a NebulaGraph target needs a host and a space, as in %s", urlForm)
	}
	if err := checkName("space", config.Space); err != nil {
		return nil, err
	}
	config.User = cmp.Or(config.User, defaultUser)
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	tlsConfig, err := config.TLS.Load()
	if err != nil {
		return nil, err
	}
	t := &Target{config: config, pool: newPool(config, tlsConfig), limits: defaultListing}
	t.maxRequest.Store(defaultMaxRequest)
	t.trustsCache.Store(config.TrustCache)
	first, err := t.pool.take(ctx, anyHost)
	if err != nil {
		return nil, err
	}
	t.pool.release(first)
	return t, nil
}

// Config returns what t was opened with, defaults filled in.
func (t *Target) Config() Config { return t.config }

// Close signs out of every session. No call may be running.
func (t *Target) Close() error {
	t.pool.close()
	return nil
}

// Traits implements target.Target. For a space that has yet to be created, call
// Describe first: the default partition count depends on the cluster.
func (t *Target) Traits(space model.Space) target.Traits {
	space = t.withDefaults(space)
	return target.Traits{
		Partitions: space.Partitions,
		Partition:  func(id model.ID) int { return Partition(space, id) },
		// The server's time for a row is least from about 2,000 to 8,000 rows, and
		// four requests keep graphd and storaged both busy.
		BatchRows:  4096,
		BatchBytes: 1 << 20,
		Workers:    4 * len(t.config.Hosts),
		// graphd waits a minute for storaged, which then still holds the request.
		LateWindow: 2 * time.Minute,
		Halves:     true,
	}
}

// Partition returns the partition that holds id, counting from 0. NebulaGraph
// counts from 1.
func Partition(space model.Space, id model.ID) int {
	var n uint64
	switch {
	case space.IntIDs:
		n = uint64(id.Int())
	case len(id) == 8: // The server takes any eight bytes for a number.
		n = binary.LittleEndian.Uint64(id)
	default:
		n = identity.Murmur(id)
	}
	return int(n % uint64(space.Partitions))
}
