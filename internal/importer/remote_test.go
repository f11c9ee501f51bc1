package importer_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const remoteCSV = "a,1\nb,2\n"

// Each function starts a server that has remoteCSV, and returns locations of it.
var servers = map[string]func(t *testing.T, data string) []string{
	"ftp": serveFTP, "sftp": serveSFTP, "gcs": serveGCS, "hdfs": serveHDFS, "s3 and oss": serveS3,
}

func TestRemoteSources(t *testing.T) {
	t.Parallel()
	for name, serve := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := t.TempDir()
			servertest.WriteFile(t, filepath.Join(data, "a.csv"), remoteCSV)
			for _, location := range serve(t, data) {
				s := newSite(t, sharedCluster(t))
				s.run("-c", s.config(s.creating(stringIDs, intTag), strings.Replace(tagOf("INT", ""), "path: a.csv", location, 1))).expect(t, 0)
				checkLines(t, s.graph(), rows("a", "1", "b", "2"))
			}
		})
	}
}

func serveFTP(t *testing.T, data string) []string {
	_, port := servertest.StartFTP(t, "ftp", data, servertest.NewCertificate(t))
	const form = "ftp: {host: 127.0.0.1, port: %s, user: reader, password: secret, path: %s}"
	return []string{fmt.Sprintf(form, port, "/a.csv"), fmt.Sprintf(form, port, "a.csv")}
}

func serveSFTP(t *testing.T, data string) []string {
	userKey := servertest.NewSSHKey(t, "ed25519", "sesame")
	_, port := servertest.StartSFTP(t, data, userKey, servertest.NewSSHKey(t, "ed25519", ""))
	const form = "sftp: {host: 127.0.0.1, port: %s, user: reader, passphrase: sesame, %s: %q, path: %s}"
	return []string{
		fmt.Sprintf(form, port, "keyFile", userKey, filepath.Join(data, "a.csv")),
		fmt.Sprintf(form, port, "keyData", readFile(t, userKey), "a.csv"),
	}
}

func serveGCS(t *testing.T, _ string) []string {
	server := servertest.StartGCS(t)
	servertest.Must(t, server.Put(t.Context(), "a.csv", strings.NewReader(remoteCSV)))
	return []string{"gcs: {endpoint: 'http://127.0.0.1:" + server.Port + "/storage/v1/', withoutAuthentication: true, bucket: exports, key: a.csv}"}
}

func serveHDFS(t *testing.T, _ string) []string {
	server, port := servertest.HDFS(t, "dfs.permissions.enabled=false")
	server.Ready = func(context.Context) error {
		client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{"127.0.0.1:" + port}, User: "owner"})
		if err != nil {
			return err
		}
		return errors.Join(servertest.PutHDFS(client, "a.csv", []byte(remoteCSV)), client.Close())
	}
	server.Start(t)
	const form = "hdfs: {address: '%s', user: reader, path: /exports/a.csv}"
	return []string{fmt.Sprintf(form, "127.0.0.1:"+port), fmt.Sprintf(form, "127.0.0.1:"+servertest.Port(t)+",127.0.0.1:"+port)}
}

func serveS3(t *testing.T, _ string) []string {
	server, port := servertest.SeaweedFS(t, "id", "sesame")
	client, err := minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewStaticV4("id", "sesame", ""), Region: "us-east-1"})
	servertest.Must(t, err)
	server.Ready = func(ctx context.Context) error { return client.MakeBucket(ctx, "exports", minio.MakeBucketOptions{}) }
	server.Start(t)
	_, err = client.PutObject(t.Context(), "exports", "in/a.csv", strings.NewReader(remoteCSV), int64(len(remoteCSV)), minio.PutObjectOptions{DisableContentSha256: true})
	servertest.Must(t, err)
	const object = "accessKeyID: id, accessKeySecret: sesame, bucket: exports, key: /in/a.csv}"
	return []string{
		"s3: {endpoint: 'http://127.0.0.1:" + port + "/', region: us-east-1, " + object,
		"oss: {endpoint: '127.0.0.1:" + port + "', " + object,
	}
}
