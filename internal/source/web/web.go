// Package web reads a file over HTTP or HTTPS.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

const maxRedirects = 10

// New returns the store of the one file at address. Its name leaves the query
// out, which is where signed URLs keep their secret.
func New(address remote.Address) (*remote.Store, error) {
	location, err := url.Parse(address.String())
	if err != nil {
		return nil, model.Refusef("the URL of a file on %s is malformed: write a %% in it as %%25", address.Host)
	}
	transport, err := address.Transport()
	if err != nil {
		return nil, err
	}
	d := &driver{
		address: address,
		name:    address.Name(strings.TrimPrefix(location.EscapedPath(), "/")),
		client:  &http.Client{Transport: transport, CheckRedirect: checkRedirect},
	}
	return remote.NewStore(d, location.String(), d.name), nil
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // It would show the query to the next server.
	switch {
	case len(via) > maxRedirects:
		return model.Refusef("the server redirected more than %d times: check the address", maxRedirects)
	case via[0].URL.Scheme == "https" && next.URL.Scheme != "https":
		return model.Refusef("the server redirected from HTTPS to plain HTTP on %s: if that is meant, use that URL", next.URL.Host)
	}
	return nil
}

type driver struct {
	address remote.Address
	name    string
	client  *http.Client
}

func (d *driver) send(ctx context.Context, method, location string, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, location, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "idemgraph")
	if d.address.Token != "" {
		request.Header.Set("Authorization", "Bearer "+d.address.Token)
	} else if d.address.User != "" {
		request.SetBasicAuth(d.address.User, d.address.Password)
	}
	return remote.SendFrom(d.client, request, offset)
}

func (d *driver) Find(ctx context.Context, location string) ([]files.Object, error) {
	response, err := d.send(ctx, http.MethodHead, location, 0)
	if err != nil {
		// A signed URL is good for GET alone, and so are many programs.
		response, err = d.send(ctx, http.MethodGet, location, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	object := files.Object{Name: d.name, Key: location, Size: files.UnknownSize, Version: version(response)}
	if object.Version != "" {
		object.Size = response.ContentLength
	}
	if etag := strongETag(response); etag != "" {
		// An ETag tells only the versions of one URL apart, and a redirect may move.
		object.Tag = fmt.Sprintf("%s %d %s", response.Request.URL.Path, object.Size, etag)
	}
	return []files.Object{object}, response.Body.Close()
}

func strongETag(response *http.Response) string {
	if etag := response.Header.Get("ETag"); !strings.HasPrefix(etag, "W/") {
		return etag
	}
	return ""
}

// version is empty for content that may be made anew for each request.
func version(response *http.Response) string {
	if response.Header.Get("Accept-Ranges") != "bytes" && response.StatusCode != http.StatusPartialContent {
		return strongETag(response)
	}
	return cmp.Or(strongETag(response), response.Header.Get("Last-Modified"))
}

func (d *driver) Get(ctx context.Context, object files.Object, offset int64) (io.ReadCloser, error) {
	if offset > 0 && object.Version == "" {
		return nil, remote.ErrUnversioned
	}
	response, err := d.send(ctx, http.MethodGet, object.Key, offset)
	if err != nil {
		return nil, err
	}
	if object.Version != "" && version(response) != object.Version {
		return nil, errors.Join(remote.ErrChanged, response.Body.Close())
	}
	if object.Size == files.UnknownSize && response.ContentLength < 0 && response.ProtoMajor == 1 &&
		!slices.Contains(response.TransferEncoding, "chunked") {
		return &unframed{body: response.Body, length: offset, again: func() (*http.Response, error) {
			return d.send(ctx, http.MethodGet, object.Key, 0)
		}}, nil
	}
	return response.Body, nil
}

// unframed is a body that ends when the connection does, so that a cut looks like
// its end. Only a second download of the same length shows that it was whole.
type unframed struct {
	body   io.ReadCloser
	length int64
	again  func() (*http.Response, error)
}

func (u *unframed) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	u.length += int64(n)
	if err != io.EOF {
		return n, err
	}
	return n, cmp.Or(u.confirm(), io.EOF)
}

func (u *unframed) Close() error { return u.body.Close() }

func (u *unframed) confirm() error {
	response, err := u.again()
	if err != nil {
		return fmt.Errorf("checking its length: %w", err)
	}
	length, err := io.Copy(io.Discard, response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return fmt.Errorf("checking its length: %w", err)
	}
	if length != u.length {
		return remote.ErrChanged
	}
	return nil
}

func (d *driver) Close() error {
	d.client.CloseIdleConnections()
	return nil
}
