package nebulatest

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	nebula "github.com/vesoft-inc/nebula-go/v3"
)

// Partitions is the partition count of the spaces that NewSpace makes.
const Partitions = 3

// URL returns the target URL of a space, with the root password and every graphd.
func (c *Cluster) URL(space string) string { return c.URLAs(User, Password, space) }

// URLAs is URL for another account.
func (c *Cluster) URLAs(user, password, space string) string {
	hosts := make([]string, len(c.Graphd))
	for i, d := range c.Graphd {
		hosts[i] = d.Addr
	}
	u := url.URL{Scheme: "nebula", User: url.UserPassword(user, password), Host: strings.Join(hosts, ","), Path: "/" + space}
	if c.CAFile != "" {
		u.RawQuery = url.Values{"tls": {"true"}, "ca": {c.CAFile}}.Encode()
	}
	return u.String()
}

// SpaceName returns a name that this cluster has not given out before. The
// space does not exist yet.
func (c *Cluster) SpaceName() string { return fmt.Sprintf("scratch_%d", c.names.Add(1)) }

// Await repeats a request until it succeeds, as is needed after a schema change.
func (c *Cluster) Await(ctx context.Context, space, statement string) error {
	return poll(ctx, func() error {
		_, err := c.Query(space, statement)
		return err
	})
}

// Query runs one request as root on the first graphd that is up, in a space
// unless that is "". It goes through NebulaGraph's own client, and returns
// strings as they are and other values as that client prints them.
func (c *Cluster) Query(space, statement string) ([][]string, error) {
	session, release, err := c.session()
	if err != nil {
		return nil, err
	}
	defer release()
	if space != "" {
		if _, err := session.ExecuteAndCheck("USE `" + space + "`"); err != nil {
			return nil, err
		}
	}
	result, err := session.ExecuteAndCheck(statement)
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", statement, err)
	}
	return resultText(result)
}

func (c *Cluster) session() (session *nebula.Session, release func(), err error) {
	// Log-ins in the same microsecond would get the same session id.
	c.login.Lock()
	defer c.login.Unlock()
	var failures []error
	for _, d := range c.Graphd {
		addr := netip.MustParseAddrPort(d.Addr)
		hosts := []nebula.HostAddress{{Host: addr.Addr().String(), Port: int(addr.Port())}}
		pool, err := nebula.NewSslConnectionPool(hosts, nebula.PoolConfig{TimeOut: patience, MaxConnPoolSize: 1}, c.tls, nebula.DefaultLogger{})
		if err != nil {
			failures = append(failures, err)
			continue
		}
		if session, err = pool.GetSession(User, Password); err != nil {
			pool.Close()
			return nil, nil, err
		}
		return session, func() { session.Release(); pool.Close() }, nil
	}
	return nil, nil, errors.Join(failures...)
}

func resultText(result *nebula.ResultSet) ([][]string, error) {
	var rows [][]string
	for i := range result.GetRowSize() {
		record, err := result.GetRowValuesByIndex(i)
		if err != nil {
			return nil, err
		}
		row := make([]string, result.GetColSize())
		for j := range row {
			value, err := record.GetValueByIndex(j)
			if err != nil {
				return nil, err
			}
			if row[j], err = value.AsString(); err != nil {
				row[j] = value.String()
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}
