package curiosity

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
)

// maxReplyBytes bounds the memory for one reply.
const maxReplyBytes = 64 << 20

// client makes the requests that the official client makes.
type client struct {
	http *http.Client
	// base ends in a slash, and the routes follow it.
	base, token string
	// connector is the name under which the workspace lists the commits.
	connector string
}

// declinedError is a reply with the status 200 that reports a failure.
type declinedError struct{ route, message string }

func (e *declinedError) Error() string {
	return fmt.Sprintf("Curiosity declined the %s: %s", e.route, e.message)
}

// post returns the payload of a request's reply.
func (c *client) post(ctx context.Context, route string, query url.Values, body []byte) (json.RawMessage, error) {
	address := c.base + route
	if query != nil {
		address += "?" + query.Encode()
	}
	if body == nil {
		body = []byte("null")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return nil, transportError(route, err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, transportError(route, err)
	case len(text) > maxReplyBytes:
		return nil, fmt.Errorf("the reply to a %s is over %d MiB", route, maxReplyBytes>>20)
	case response.StatusCode != http.StatusOK:
		return nil, statusError(route, response.StatusCode, c.quote(string(text)))
	}
	var reply struct {
		Success *bool
		Message string
		Payload json.RawMessage
	}
	if json.Unmarshal(text, &reply) != nil || reply.Success == nil {
		return nil, fmt.Errorf("the reply to a %s is not one of Curiosity's; check the target's host and path: %s", route, c.quote(string(text)))
	}
	if !*reply.Success {
		return nil, &declinedError{route, c.quote(reply.Message)}
	}
	return reply.Payload, nil
}

// quote fits a server's words into a message.
func (c *client) quote(text string) string {
	return fmt.Sprintf("%.300q", strings.ReplaceAll(text, c.token, "TOKEN"))
}

func transportError(route string, err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // its text repeats the query, with users' details
	}
	class := target.Unanswered
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		class = target.Transient
	} else if isTLSMistake(err) {
		return model.Refusef("cannot talk to Curiosity: %w; set `tls:` in the job, or ?tls=false in the URL if it speaks plain HTTP", err)
	}
	return &target.Error{Class: class, Err: fmt.Errorf("the %s did not get through to Curiosity: %w", route, err)}
}

func statusError(route string, status int, text string) error {
	err := fmt.Errorf("the %s got the status %d from Curiosity: %s", route, status, text)
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return model.Refusef("%w; the password must be a library token of this workspace", err)
	case status == http.StatusRequestEntityTooLarge:
		return &target.Error{Class: target.BadRow, Err: err}
	case status == http.StatusTooManyRequests || status == http.StatusConflict || status == http.StatusServiceUnavailable:
		return &target.Error{Class: target.Transient, Err: err}
	case status >= http.StatusInternalServerError:
		return &target.Error{Class: target.Unanswered, Err: err}
	default:
		return err
	}
}

// commit applies operations. After an error any of them may be applied.
func (c *client) commit(ctx context.Context, operations []operation) error {
	if len(operations) == 0 {
		return nil
	}
	body, err := json.Marshal(operations)
	if err == nil {
		_, err = c.post(ctx, "connector-started", url.Values{"name": {c.connector}}, nil)
	}
	if err == nil {
		_, err = c.post(ctx, "commit", nil, body)
	}
	if err == nil {
		_, err = c.post(ctx, "connector-finished", url.Values{"name": {c.connector}, "success": {"True"}}, nil)
	}
	return err
}

func (c *client) query(ctx context.Context, steps ...step) (r result, err error) {
	body, err := json.Marshal(steps)
	if err != nil {
		return r, err
	}
	payload, err := c.post(ctx, "query", nil, body)
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal(payload, &r); err != nil || r.Nodes == nil && r.Counts == nil {
		return r, fmt.Errorf("the result of a query is not as Curiosity's client describes it: %s", c.quote(string(payload)))
	}
	return r, nil
}

func (c *client) count(ctx context.Context, nodeType string) (int, error) {
	r, err := c.query(ctx, startAtType(nodeType), emitCount())
	return r.Counts[countKey], err
}

// nodes runs a query that ends with the step emit. It has the nodes counted too,
// since a limit on results, if there is one, is not documented.
func (c *client) nodes(ctx context.Context, emit step, steps ...step) ([]emitted, error) {
	r, err := c.query(ctx, append(steps, emitCount(), emit)...)
	nodes := r.Nodes[nodesKey]
	if err == nil && len(nodes) != r.Counts[countKey] {
		return nil, fmt.Errorf("a query found %d nodes, but Curiosity returned %d", r.Counts[countKey], len(nodes))
	}
	return nodes, err
}

// createUser makes or refreshes a user.
func (c *client) createUser(ctx context.Context, name, email, first, last string) (ref, error) {
	return c.create(ctx, userType, "create-user", url.Values{"userName": {name}, "email": {email}, "firstName": {first}, "lastName": {last}})
}

// createTeam makes or refreshes a team.
func (c *client) createTeam(ctx context.Context, name, description string) (ref, error) {
	return c.create(ctx, teamType, "create-team", url.Values{"teamName": {name}, "description": {description}})
}

func (c *client) create(ctx context.Context, nodeType, route string, query url.Values) (ref, error) {
	payload, err := c.post(ctx, route, query, nil)
	if err != nil {
		return ref{}, err
	}
	var uid string
	err = json.Unmarshal(payload, &uid)
	if uid = strings.Trim(uid, `"`); err != nil || uid == "" {
		return ref{}, fmt.Errorf("the reply to a %s has no UID: %s", route, c.quote(cmp.Or(string(payload), "nothing")))
	}
	return ref{Type: nodeType, UID: uid}, nil
}
