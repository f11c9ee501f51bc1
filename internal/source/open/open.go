// Package open picks the driver for a source. It links every driver, so only
// the command imports it.
package open

import (
	"cmp"
	"context"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/ftp"
	"github.com/idemgraph/idemgraph/internal/source/gcs"
	"github.com/idemgraph/idemgraph/internal/source/hdfs"
	"github.com/idemgraph/idemgraph/internal/source/kafka"
	"github.com/idemgraph/idemgraph/internal/source/pulsar"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/s3"
	"github.com/idemgraph/idemgraph/internal/source/sftp"
	"github.com/idemgraph/idemgraph/internal/source/sql"
	"github.com/idemgraph/idemgraph/internal/source/stream"
	"github.com/idemgraph/idemgraph/internal/source/web"
)

// Source returns the source that opts describe. Relative paths start at dir.
// It connects to nothing until it is used; close it if it is an io.Closer.
func Source(_ context.Context, opts source.Options, dir string) (source.Source, error) {
	location := cmp.Or(opts.URL, opts.Path)
	scheme := remote.Scheme(location)
	newStore, newBroker := stores[scheme], brokers[scheme]
	switch {
	case newBroker != nil && opts.URL != "":
		return stream.Open(opts, dir, newBroker)
	case newStore != nil && opts.URL != "":
		return nil, model.Refusef("url is for databases and topics: give a file's %s:// address as path", scheme)
	case newStore != nil && opts.Query == "":
		return remote.Open(opts, dir, newStore)
	case opts.Query != "", opts.URL != "":
		return sql.New(opts, dir)
	case scheme == "file":
		_, opts.Path, _ = strings.Cut(location, "://")
	case scheme != "":
		return nil, model.Refusef("a path cannot start with %s://: use s3, oss, gs, hdfs, sftp, ftp, ftps, ftpes, "+
			"http or https, or give a database or a topic as url", scheme)
	}
	return files.New(opts, files.Local{Dir: dir})
}

// IsPath reports whether a location belongs in Options.Path, and not in URL.
func IsPath(location string) bool {
	scheme := remote.Scheme(location)
	return scheme == "" || scheme == "file" || stores[scheme] != nil
}

var brokers = map[string]stream.BrokerMaker{
	"kafka": kafka.New, "kafka+ssl": kafka.New, "kafka+tls": kafka.New,
	"pulsar": pulsar.New, "pulsar+ssl": pulsar.New,
}

var stores = map[string]remote.StoreMaker{
	"s3": s3.New, "s3a": s3.New, "oss": s3.New,
	"gs": gcs.New, "gcs": gcs.New,
	"hdfs": hdfs.New,
	"sftp": sftp.New,
	"ftp":  ftp.New, "ftps": ftp.New, "ftpes": ftp.New,
	"http": web.New, "https": web.New,
}

// IsTopic reports whether a location is a broker's.
func IsTopic(location string) bool { return brokers[remote.Scheme(location)] != nil }
