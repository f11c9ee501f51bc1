package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
)

// Send makes a request, and returns the response only if it is a success. Its
// errors leave the URL out, since a query may be a secret.
func Send(client *http.Client, request *http.Request) (*http.Response, error) {
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	_ = response.Body.Close() // The status says all that is used.
	return nil, StatusError(response.StatusCode, response.Status)
}

// StatusError is the error that a Driver gives for an HTTP status. answer is the
// server's own word for it.
func StatusError(status int, answer string) error {
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		return fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return ErrChanged
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return model.Refusef("the server answered %q: check the credentials, and that they may read this", answer)
	case status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return model.Refusef("the server answered %q: check the address", answer)
	}
	return fmt.Errorf("the server answered %q", answer)
}

// SendFrom is Send for a body that is wanted from offset on. A server that knows
// no ranges sends it all, and the start is skipped.
func SendFrom(client *http.Client, request *http.Request, offset int64) (*http.Response, error) {
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := Send(client, request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusPartialContent {
		_, err = io.CopyN(io.Discard, response.Body, offset)
	} else if got := response.Header.Get("Content-Range"); !strings.HasPrefix(got, fmt.Sprintf("bytes %d-", offset)) {
		err = fmt.Errorf("the server sent the range %q", got)
	}
	if err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return response, nil
}
