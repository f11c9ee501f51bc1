package hdfs

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/colinmarc/hdfs/v2"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
	"github.com/idemgraph/idemgraph/internal/source/sourcetest"
)

func TestMiniCluster(t *testing.T) {
	server, port := servertest.HDFS(t)
	dir := server.Dir
	t.Setenv("HADOOP_USER_NAME", "owner")
	t.Setenv("HADOOP_CONF_DIR", dir)
	namenode := "127.0.0.1:" + port
	var client *hdfs.Client
	server.Ready = func(context.Context) (err error) {
		if client, err = hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{namenode}, User: "owner"}); err != nil {
			return err
		}
		if err := servertest.PutHDFS(client, "ready", []byte("0123456789")); err != nil {
			return errors.Join(err, client.Close())
		}
		return nil
	}
	server.Start(t)

	s := remotetest.Server{
		New: New, URL: "hdfs://" + namenode + "/exports/", Tags: true, Globs: true,
		Wrong: source.Connect{User: "stranger"},
		Put: func(t *testing.T, name string, content []byte) {
			servertest.Must(t, servertest.PutHDFS(client, name, content))
		},
		Kill: server.Kill,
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

func TestKerberos(t *testing.T) {
	realm := servertest.StartKerberos(t)
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	t.Setenv("JAVA_TOOL_OPTIONS", "-Djava.security.krb5.conf="+realm.Config)
	settings := []string{
		"hadoop.security.authentication=kerberos", "dfs.block.access.token.enable=true", "dfs.data.transfer.protection=privacy",
		"ignore.secure.ports.for.testing=true", "dfs.permissions.enabled=false",
	}
	for _, node := range []string{"namenode", "datanode"} {
		settings = append(settings, "dfs."+node+".kerberos.principal=hdfs/localhost@TEST", "dfs."+node+".keytab.file="+realm.Keytab)
	}
	server, port := servertest.HDFS(t, settings...)

	kerberos := source.Kerberos{Service: "hdfs/localhost", Config: realm.Config, Protection: "privacy", DisableFAST: true}
	byPassword := source.Connect{User: "reader", Password: "secret", Kerberos: kerberos}
	byKeytab, byCache, wrong := source.Connect{User: "reader@TEST", Kerberos: kerberos}, source.Connect{Kerberos: kerberos}, byPassword
	byKeytab.Kerberos.Keytab, byCache.Kerberos.Cache, wrong.Password = realm.Keytab, realm.Cache, "guessed"
	server.Ready = func(context.Context) error {
		options, err := clientOptions(remote.Address{Host: "127.0.0.1:" + port, Connect: byPassword})
		if err != nil {
			return err
		}
		client, err := hdfs.NewClient(options)
		if err != nil {
			return err
		}
		return errors.Join(servertest.PutHDFS(client, "one.csv", []byte("id\n1\n")), client.Close())
	}
	server.Start(t)

	url := "hdfs://127.0.0.1:" + port + "/exports/one.csv"
	open := func(opts source.Options) (source.Source, error) {
		return remote.Open(source.Options{Path: opts.URL, Connect: opts.Connect}, "", New)
	}
	sourcetest.CheckLogins(t, open, `2 {id:"1"}`, []sourcetest.Login{
		{Name: "Password", URL: url, Connect: byPassword},
		{Name: "Keytab", URL: url, Connect: byKeytab},
		{Name: "Cache", URL: url, Connect: byCache},
		{Name: "WrongPassword", URL: url, Connect: wrong, Refusal: "kinit"},
		{Name: "NoKerberos", URL: url, Connect: source.Connect{User: "reader"}, Refusal: "connect.kerberos"},
	}...)
}
