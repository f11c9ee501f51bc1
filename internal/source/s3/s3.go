// Package s3 reads from Amazon S3 and from stores that speak its protocol,
// Alibaba Cloud's OSS among them.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// New returns the store of s3://BUCKET/KEY or oss://BUCKET/KEY.
func New(address remote.Address) (*remote.Store, error) {
	endpoint, err := endpointOf(address)
	if err != nil {
		return nil, err
	}
	transport, err := address.Transport()
	if err != nil {
		return nil, err
	}
	region := address.Region
	if address.Scheme != ossScheme {
		region = cmp.Or(region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	}
	core, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      credentialsOf(address),
		Secure:     endpoint.Scheme == "https",
		Region:     region,
		Transport:  transport,
		MaxRetries: 1, // The store retries.
	})
	if err != nil {
		return nil, model.Refusef("%s: connect.endpoint: %w", address, err)
	}
	return remote.NewStore(&driver{address, core, transport}, address.Path, address.String()), nil
}

const ossScheme = "oss"

func endpointOf(address remote.Address) (*url.URL, error) {
	endpoint := cmp.Or(address.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if address.Scheme == ossScheme {
		if endpoint = cmp.Or(address.Endpoint, os.Getenv("OSS_ENDPOINT")); endpoint == "" {
			return nil, model.Refusef("%s: give the bucket's endpoint, such as oss-cn-hangzhou.aliyuncs.com, "+
				"in connect.endpoint or OSS_ENDPOINT", address)
		}
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || strings.Trim(parsed.Path, "/") != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, model.Refusef("%s: the endpoint must be HOST or http(s)://HOST:PORT, with no path", address)
	}
	return parsed, nil
}

type driver struct {
	address   remote.Address
	core      *minio.Core
	transport *http.Transport
}

func (d *driver) Find(ctx context.Context, pattern string) ([]files.Object, error) {
	stat := func(key string) (files.Object, error) {
		info, err := d.core.StatObject(ctx, d.address.Host, key, minio.StatObjectOptions{})
		return d.object(info), classify(err)
	}
	list := func(prefix string, deep bool, visit func(files.Object)) error {
		for info := range d.core.ListObjectsIter(ctx, d.address.Host, minio.ListObjectsOptions{Prefix: prefix, Recursive: deep}) {
			if info.Err != nil {
				return classify(info.Err)
			}
			visit(d.object(info))
		}
		return ctx.Err() // The client ends a cancelled listing as if it were whole.
	}
	return remote.FindKeys(pattern, stat, list)
}

func (d *driver) object(info minio.ObjectInfo) files.Object {
	object := files.Object{Name: d.address.Name(info.Key), Key: info.Key, Size: info.Size, Version: info.ETag}
	if info.ETag != "" {
		object.Tag = fmt.Sprintf("%d %s", info.Size, info.ETag)
	}
	return object
}

func (d *driver) Get(ctx context.Context, object files.Object, offset int64) (io.ReadCloser, error) {
	var options minio.GetObjectOptions
	if offset > 0 {
		if object.Version == "" {
			return nil, remote.ErrUnversioned
		}
		options.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	body, info, _, err := d.core.GetObject(ctx, d.address.Host, object.Key, options)
	if err != nil {
		return nil, classify(err)
	}
	// Not every store honours If-Match, but all name the version that they send.
	if object.Version != "" && info.ETag != object.Version || info.Size >= 0 && info.Size != object.Size-offset {
		return nil, errors.Join(remote.ErrChanged, body.Close())
	}
	return body, nil
}

func (d *driver) Close() error {
	d.transport.CloseIdleConnections()
	return nil
}

func classify(err error) error {
	answer, ok := errors.AsType[minio.ErrorResponse](err)
	switch {
	case !ok:
		return err
	case answer.Code == minio.NoSuchBucket:
		return model.Refusef("there is no such bucket: check its name and the endpoint")
	case answer.StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrChanged
	}
	return remote.StatusError(answer.StatusCode, answer.Code+": "+answer.Message)
}
