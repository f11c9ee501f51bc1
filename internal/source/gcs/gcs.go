// Package gcs reads from Google Cloud Storage through its JSON API.
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/files"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

const (
	readScope = "https://www.googleapis.com/auth/devstorage.read_only"
	apiPath   = "/storage/v1"
	// objectFields are those of the type object.
	objectFields = "name,size,generation,md5Hash"
)

// New returns the store of gs://BUCKET/KEY.
func New(address remote.Address) (*remote.Store, error) {
	transport, err := address.Transport()
	if err != nil {
		return nil, err
	}
	if emulator := os.Getenv("STORAGE_EMULATOR_HOST"); emulator != "" && address.Endpoint == "" {
		address.Endpoint, address.Anonymous = withScheme("http", emulator), true
	}
	endpoint := withScheme("https", cmp.Or(address.Endpoint, "storage.googleapis.com"))
	endpoint = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), apiPath)
	d := &driver{
		address:   address,
		objects:   endpoint + apiPath + "/b/" + url.PathEscape(address.Host) + "/o",
		transport: transport,
		client:    sync.OnceValues(func() (*http.Client, error) { return authorize(address, transport) }),
	}
	return remote.NewStore(d, address.Path, address.String()), nil
}

func withScheme(scheme, endpoint string) string {
	if strings.Contains(endpoint, "://") {
		return endpoint
	}
	return scheme + "://" + endpoint
}

// authorize returns a client that signs its requests.
func authorize(address remote.Address, transport http.RoundTripper) (*http.Client, error) {
	plain := &http.Client{Transport: transport}
	if address.Anonymous {
		return plain, nil
	}
	// The context outlives any one request, since tokens are renewed through it.
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, plain)
	if address.Token != "" {
		return oauth2.NewClient(ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: address.Token})), nil
	}
	key, err := address.KeyData()
	if err != nil {
		return nil, err
	}
	if key == nil {
		found, err := google.FindDefaultCredentials(ctx, readScope)
		if err != nil {
			return nil, model.Refusef("%w; or give connect.key_file, or connect.anonymous for a public bucket", err)
		}
		return oauth2.NewClient(ctx, found.TokenSource), nil
	}
	var file struct {
		Type google.CredentialsType `json:"type"`
	}
	if json.Unmarshal(key, &file) != nil {
		return nil, model.Refusef("the key is not JSON: give the file of a service account")
	}
	given, err := google.CredentialsFromJSONWithType(ctx, key, file.Type, readScope)
	if err != nil {
		return nil, model.Refusef("the key cannot be used: %w", err)
	}
	return oauth2.NewClient(ctx, given.TokenSource), nil
}

type driver struct {
	address remote.Address
	// objects is the URL of the bucket's objects.
	objects   string
	transport *http.Transport
	client    func() (*http.Client, error)
}

type object struct {
	Name       string `json:"name"`
	Size       int64  `json:"size,string"`
	Generation string `json:"generation"`
	// MD5 is absent from an object that was composed of others.
	MD5 string `json:"md5Hash"`
}

func (d *driver) object(o object) files.Object {
	return files.Object{
		Name: d.address.Name(o.Name), Key: o.Name, Size: o.Size,
		Version: o.Generation, Tag: cmp.Or(o.MD5, o.Generation),
	}
}

func (d *driver) Find(ctx context.Context, pattern string) ([]files.Object, error) {
	stat := func(key string) (files.Object, error) {
		var found object
		err := d.getJSON(ctx, "/"+url.PathEscape(key), url.Values{"fields": {objectFields}}, &found)
		return d.object(found), err
	}
	list := func(prefix string, deep bool, visit func(files.Object)) error {
		query := url.Values{"prefix": {prefix}, "maxResults": {"1000"}, "fields": {"nextPageToken,items(" + objectFields + ")"}}
		if !deep {
			query.Set("delimiter", "/")
		}
		for {
			var page struct {
				Items []object `json:"items"`
				Next  string   `json:"nextPageToken"`
			}
			if err := d.getJSON(ctx, "", query, &page); errors.Is(err, fs.ErrNotExist) {
				return model.Refusef("there is no such bucket: check its name")
			} else if err != nil {
				return err
			}
			for _, item := range page.Items {
				visit(d.object(item))
			}
			if page.Next == "" {
				return nil
			}
			query.Set("pageToken", page.Next)
		}
	}
	return remote.FindKeys(pattern, stat, list)
}

func (d *driver) Get(ctx context.Context, object files.Object, offset int64) (io.ReadCloser, error) {
	// Asking for gzip gets the stored bytes of an object that was uploaded so, and
	// only those have the listed size and can be continued.
	response, err := d.get(ctx, "/"+url.PathEscape(object.Key),
		url.Values{"alt": {"media"}, "generation": {object.Version}}, "gzip", offset)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (d *driver) getJSON(ctx context.Context, path string, query url.Values, into any) error {
	response, err := d.get(ctx, path, query, "identity", 0)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewDecoder(response.Body).Decode(into), response.Body.Close()); err != nil {
		return fmt.Errorf("reading the server's answer: %w", err)
	}
	return nil
}

func (d *driver) get(ctx context.Context, path string, query url.Values, encoding string, offset int64) (*http.Response, error) {
	client, err := d.client()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.objects+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, model.Refusef("connect.endpoint must be HOST or http(s)://HOST:PORT")
	}
	request.Header.Set("Accept-Encoding", encoding)
	response, err := remote.SendFrom(client, request, offset)
	if denied, ok := errors.AsType[*oauth2.RetrieveError](err); ok && denied.Response.StatusCode < 500 {
		return nil, model.Refusef("the credentials were turned down with %q: check the key", denied.Response.Status)
	}
	return response, err
}

func (d *driver) Close() error {
	d.transport.CloseIdleConnections()
	return nil
}
