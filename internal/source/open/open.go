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
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/s3"
	"github.com/idemgraph/idemgraph/internal/source/sftp"
	"github.com/idemgraph/idemgraph/internal/source/sql"
	"github.com/idemgraph/idemgraph/internal/source/web"
)

// Source returns the source that opts describe. Relative paths start at dir.
// It connects to nothing until it is used; close it if it is an io.Closer.
func Source(_ context.Context, opts source.Options, dir string) (source.Source, error) {
	location := cmp.Or(opts.URL, opts.Path)
	scheme := remote.Scheme(location)
	newStore := stores[scheme]
	switch {
	case newStore != nil && opts.Query == "":
		return remote.Open(opts, dir, newStore)
	case opts.Query != "", opts.URL != "" && scheme != "file":
		return sql.New(opts, dir)
	case scheme == "file":
		_, location, _ = strings.Cut(location, "://")
	case scheme != "":
		return nil, model.Refusef("a path cannot start with %s://: use s3, oss, gs, hdfs, sftp, ftp, ftps, ftpes, "+
			"http or https, or give a database or a topic as url", scheme)
	}
	opts.Path = location
	return files.New(opts, files.Local{Dir: dir})
}

var stores = map[string]remote.StoreMaker{
	"s3": s3.New, "s3a": s3.New, "oss": s3.New,
	"gs": gcs.New, "gcs": gcs.New,
	"hdfs": hdfs.New,
	"sftp": sftp.New,
	"ftp":  ftp.New, "ftps": ftp.New, "ftpes": ftp.New,
	"http": web.New, "https": web.New,
}
