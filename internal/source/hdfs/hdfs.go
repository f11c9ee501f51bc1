// Package hdfs reads from Hadoop's file system.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/user"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

// New returns the store of hdfs://USER@NAMENODE:PORT,NAMENODE:PORT/PATH. With no
// host, or the name of a name service, Hadoop's configuration gives the name nodes.
func New(address remote.Address) (*remote.Store, error) {
	return remote.NewTree(address, func(dial remote.DialFunc) (remote.Session, error) {
		options, err := clientOptions(address)
		if err != nil {
			return nil, err
		}
		options.NamenodeDialFunc = func(_ context.Context, network, address string) (net.Conn, error) { return dial(network, address) }
		options.DatanodeDialFunc = options.NamenodeDialFunc
		client, err := hdfs.NewClient(options)
		if err != nil {
			return nil, err
		}
		return session{client}, nil
	})
}

func clientOptions(address remote.Address) (hdfs.ClientOptions, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return hdfs.ClientOptions{}, model.Refusef("reading Hadoop's configuration: %w", err)
	}
	options := hdfs.ClientOptionsFromConf(conf)
	if address.Host != "" {
		options.Addresses = namenodes(address, conf)
	}
	if len(options.Addresses) == 0 {
		return options, model.Refusef("no name node is known: put one in the URL, or set HADOOP_CONF_DIR")
	}

	options.DataTransferProtection = cmp.Or(address.Kerberos.Protection, options.DataTransferProtection)
	if address.Kerberos.Service != "" || options.KerberosClient != nil {
		options.KerberosServicePrincipleName = cmp.Or(address.Kerberos.Service, options.KerberosServicePrincipleName)
		options.KerberosClient, err = kerberosLogin(address)
		return options, err
	}
	if options.User = cmp.Or(address.User, os.Getenv("HADOOP_USER_NAME")); options.User == "" {
		me, err := user.Current()
		if err != nil {
			return options, model.Refusef("name a user in the URL or in HADOOP_USER_NAME: %w", err)
		}
		options.User = me.Username
	}
	return options, nil
}

func namenodes(address remote.Address, conf hadoopconf.HadoopConf) []string {
	ids := conf["dfs.ha.namenodes."+address.Host]
	if ids == "" {
		return address.Hosts("8020")
	}
	var hosts []string
	for id := range strings.SplitSeq(ids, ",") {
		hosts = append(hosts, conf["dfs.namenode.rpc-address."+address.Host+"."+strings.TrimSpace(id)])
	}
	return hosts
}

type session struct{ *hdfs.Client }

func (s session) Home() (string, error) { return "/user/" + s.User(), nil }

// Stat is a session's first call. A name node that wants Kerberos answers it with
// an error for the whole connection, of which the client keeps only its number.
func (s session) Stat(path string) (fs.FileInfo, error) {
	info, err := s.Client.Stat(path)
	if err != nil && strings.Contains(err.Error(), "unexpected sequence number") {
		return nil, model.Refusef("the name node turned the connection down: if it uses Kerberos, check connect.kerberos")
	}
	return info, err
}

func (s session) Open(path string, offset int64) (io.ReadCloser, error) {
	file, err := s.Client.Open(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Checksum is made of the sums that the data nodes keep for each block.
func (s session) Checksum(path string) ([]byte, error) {
	file, err := s.Client.Open(path)
	if err != nil {
		return nil, err
	}
	sum, err := file.Checksum()
	return sum, errors.Join(err, file.Close())
}
