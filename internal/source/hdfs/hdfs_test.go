package hdfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

func TestMiniCluster(t *testing.T) {
	server, port := servertest.HDFS(t)
	dir := server.Dir
	t.Setenv("HADOOP_USER_NAME", "owner")
	t.Setenv("HADOOP_CONF_DIR", dir)
	namenode := "127.0.0.1:" + port
	var client *hdfs.Client
	put := func(name string, content []byte) error {
		name = "/exports/" + name
		if err := client.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := client.MkdirAll(path.Dir(name), 0o700); err != nil {
			return err
		}
		file, err := client.Create(name)
		if err != nil {
			return err
		}
		if _, err := io.Copy(file, bytes.NewReader(content)); err != nil {
			return err
		}
		err = file.Close()
		for tries := 0; hdfs.IsErrReplicating(err) && tries < 500; tries++ {
			time.Sleep(20 * time.Millisecond)
			err = file.Close()
		}
		return err
	}
	server.Ready = func(context.Context) (err error) {
		if client, err = hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{namenode}, User: "owner"}); err != nil {
			return err
		}
		if err := put("ready", []byte("0123456789")); err != nil {
			return errors.Join(err, client.Close())
		}
		return nil
	}
	server.Start(t)

	s := remotetest.Server{
		New: New, URL: "hdfs://" + namenode + "/exports/", Tags: true, Globs: true,
		Wrong: source.Connect{User: "stranger"},
		Put:   func(t *testing.T, name string, content []byte) { servertest.Must(t, put(name, content)) },
		Kill:  server.Kill,
	}
	t.Run("OpensAtAnOffset", func(t *testing.T) {
		file, err := session{client}.Open("/exports/ready", 7)
		servertest.Must(t, err)
		if got, err := io.ReadAll(file); string(got) != "789" || errors.Join(err, file.Close()) != nil {
			t.Fatalf("read %q, %v", got, err)
		}
	})
	t.Run("NameService", func(t *testing.T) {
		property := func(name, value string) string {
			return "<property><name>" + name + "</name><value>" + value + "</value></property>"
		}
		servertest.WriteFile(t, filepath.Join(dir, "hdfs-site.xml"), "<configuration>"+property("dfs.ha.namenodes.lake", "down,up")+
			property("dfs.namenode.rpc-address.lake.down", "127.0.0.1:"+servertest.Port(t))+
			property("dfs.namenode.rpc-address.lake.up", namenode)+"</configuration>")
		named := s
		named.URL = "hdfs://lake/exports/"
		named.CheckRead(t, source.Connect{})
	})
	t.Run("NoKerberosLogin", func(t *testing.T) {
		s.CheckRefused(t, source.Connect{Kerberos: source.Kerberos{
			Service: "nn/_HOST", Cache: filepath.Join(dir, "none"),
			Config: servertest.WriteFile(t, filepath.Join(dir, "krb5.conf"), "[libdefaults]\ndefault_realm = EXAMPLE.COM\n"),
		}}, "kinit")
	})
	remotetest.Run(t, s)
}
