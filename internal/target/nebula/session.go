package nebula

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/vesoft-inc/fbthrift/thrift/lib/go/thrift"
	ngtypes "github.com/vesoft-inc/nebula-go/v3/nebula"
	"github.com/vesoft-inc/nebula-go/v3/nebula/graph"

	"github.com/idemgraph/idemgraph/internal/model"
)

const (
	// loginTimeout is short, so that a silent host soon gives way to the next.
	loginTimeout   = 10 * time.Second
	signoutTimeout = 2 * time.Second
	readBuffer     = 64 << 10
)

// session is one log-in on a connection of its own. nebula-go's sessions are not
// used: they resend requests unasked, and cannot be cancelled.
type session struct {
	host   string
	conn   net.Conn
	client *graph.GraphServiceClient
	id     int64
	zone   *time.Location
	// spaceID is that of the space in use, or 0.
	spaceID int64
	// broken is true once the connection or the log-in is of no more use.
	broken bool
}

// request is one exchange with graphd.
type request struct {
	text []byte
	// writes is true if the request changes data.
	writes bool
	// row, if set, receives each row of the result as it arrives. The slice is
	// valid only during the call. After an error no more rows are passed.
	row func([]model.Value) error
	// plan receives the answer to EXPLAIN or PROFILE.
	plan *graph.PlanDescription
}

// connect reaches any of the daemons, with no TLS if config is nil. timeout bounds
// each read and write.
func connect(ctx context.Context, addr string, config *tls.Config, timeout time.Duration) (net.Conn, thrift.Transport, error) {
	dial := new(net.Dialer).DialContext
	if config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	conn, err := dial(ctx, "tcp", addr)
	if err != nil {
		return nil, nil, err
	}
	socket, err := thrift.NewSocket(thrift.SocketConn(conn), thrift.SocketTimeout(timeout))
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, thrift.NewHeaderTransport(thrift.NewBufferedTransport(socket, readBuffer)), nil
}

// openSession connects to host and logs in.
func openSession(ctx context.Context, host string, config Config, tlsConfig *tls.Config) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, min(loginTimeout, config.Timeout))
	defer cancel()
	conn, transport, err := connect(ctx, host, tlsConfig, config.Timeout)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, model.Refusef("graphd at %s: %w; name its authority with ca=FILE in the target URL, or its name with server_name=NAME", host, err)
	}
	if err != nil {
		return nil, classify(&connectionError{host: host, err: err}, false)
	}
	s := &session{host: host, conn: conn, client: graph.NewGraphServiceClientFactory(transport, thrift.NewHeaderProtocolFactory())}
	if err := s.authenticate(ctx, config); err != nil {
		s.hangUp()
		return nil, err
	}
	return s, nil
}

func (s *session) authenticate(ctx context.Context, config Config) error {
	var answer *graph.AuthResponse
	err := s.exchange(ctx, func() (err error) {
		answer, err = s.client.Authenticate([]byte(config.User), []byte(config.Password))
		return err
	})
	if err != nil {
		err = fmt.Errorf("no answer to the log-in (is this graphd's port, and does tls= match the server?): %w", err)
		return classify(&connectionError{host: s.host, err: err}, false)
	}
	if answer.ErrorCode != ngtypes.ErrorCode_SUCCEEDED {
		failure := &ServerError{Code: answer.ErrorCode, Message: string(answer.ErrorMsg)}
		if says(failure, badCredentials) {
			return model.Refusef("graphd at %s refused the log-in of %q: %w; check the user, and the password in IDEMGRAPH_PASSWORD",
				s.host, config.User, failure)
		}
		if says(failure, tooManySessions) {
			return classify(fmt.Errorf("%w; a killed client's sessions last for graphd's session_idle_timeout_secs: "+
				"end them from another account or machine (SHOW SESSIONS, KILL SESSION), or raise the limit", failure), false)
		}
		return classify(failure, false)
	}
	s.id = answer.GetSessionID()
	if offset := answer.GetTimeZoneOffsetSeconds(); offset != 0 {
		// The server knows no daylight saving, whatever its zone is called.
		s.zone = time.FixedZone(string(answer.TimeZoneName), int(offset))
	}
	return nil
}

// exchange runs talk, which the end of ctx cuts short. After any failure the
// stream is out of step, and so the session is broken.
func (s *session) exchange(ctx context.Context, talk func() error) error {
	stop := context.AfterFunc(ctx, s.hangUp)
	err := talk()
	if cut := !stop(); cut || err != nil {
		s.broken = true
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// execute sends r once. It returns the error of r.row, or else a classified one.
func (s *session) execute(ctx context.Context, r *request) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	answer, sent := reply{request: r}, false
	err := s.exchange(ctx, func() error {
		args := graph.GraphServiceExecuteArgs{SessionId: s.id, Stmt: r.text}
		if err := s.client.CC.SendMsg("execute", &args, thrift.CALL); err != nil {
			return err
		}
		sent = true
		return s.client.CC.RecvMsg("execute", &answer)
	})
	switch {
	case answer.rowErr != nil:
		return answer.rowErr
	case err != nil:
		return classify(&connectionError{host: s.host, sent: sent, err: err}, r.writes)
	case answer.status.Code == ngtypes.ErrorCode_SUCCEEDED:
		return nil
	}
	failure := &answer.status
	s.broken = s.broken || sessionLost(failure)
	if says(failure, spaceLost) || says(failure, spaceUnknown) {
		s.spaceID = 0
	}
	return classify(failure, r.writes)
}

// signOut ends the given sessions, which need not be s's own. A session outlives
// its connection by hours, and a user may have only a few hundred.
func (s *session) signOut(ids ...int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), signoutTimeout)
	defer cancel()
	return s.exchange(ctx, func() error {
		for _, id := range ids {
			if err := s.client.Signout(id); err != nil {
				return err
			}
		}
		// Signing out has no answer, and graphd drops what is still queued when a
		// connection closes. The answer to a later call shows that it has been read.
		_, err := s.client.VerifyClientVersion(graph.NewVerifyClientVersionReq())
		return err
	})
}

// hangUp closes the connection. Nothing is buffered, so an error loses nothing.
func (s *session) hangUp() { _ = s.conn.Close() }
