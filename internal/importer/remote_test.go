package importer_test

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

const remoteCSV = "a,1\nb,2\n"

// Each function starts a server that has remoteCSV, and returns locations of it.
var servers = map[string]func(t *testing.T, data, port string) []string{"ftp": serveFTP, "sftp": serveSFTP, "gcs": serveGCS, "s3 and oss": serveS3}

func TestRemoteSources(t *testing.T) {
	t.Parallel()
	for name, serve := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := t.TempDir()
			servertest.WriteFile(t, filepath.Join(data, "a.csv"), remoteCSV)
			for _, location := range serve(t, data, servertest.Port(t)) {
				s := newSite(t, sharedCluster(t))
				s.run("-c", s.config(s.creating(stringIDs, intTag), strings.Replace(tagOf("INT", ""), "path: a.csv", location, 1))).expect(t, 0)
				checkLines(t, s.graph(), rows("a", "1", "b", "2"))
			}
		})
	}
}

func serveFTP(t *testing.T, data, port string) []string {
	servertest.Installed(t, "/usr/lib/python3/dist-packages/pyftpdlib")
	command := []string{"/usr/bin/python3", "-m", "pyftpdlib", "-i", "127.0.0.1", "-p", port, "-d", data, "-u", "reader", "-P", "p@ss"}
	(&servertest.Server{Command: command, Ready: servertest.Listening(port)}).Start(t)
	const form = "ftp: {host: 127.0.0.1, port: %s, user: reader, password: p@ss, path: %s}"
	return []string{fmt.Sprintf(form, port, "/a.csv"), fmt.Sprintf(form, port, "a.csv")}
}

func serveSFTP(t *testing.T, data, port string) []string {
	sshd, keys := servertest.Installed(t, "/usr/sbin/sshd"), t.TempDir()
	server := &servertest.Server{Dir: keys, Ready: servertest.Listening(port)}
	hostKey, userKey := filepath.Join(keys, "host"), filepath.Join(keys, "user")
	server.Run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", hostKey)
	server.Run(t, "ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "sesame", "-f", userKey)
	if os.Getuid() == 0 {
		servertest.Must(t, os.MkdirAll("/run/sshd", 0o755)) // As root it will not start without.
	}
	server.Command = []string{sshd, "-D", "-e", "-f", servertest.WriteFile(t, filepath.Join(keys, "sshd_config"), strings.Join([]string{
		"ListenAddress 127.0.0.1:" + port, "HostKey " + hostKey, "AuthorizedKeysFile " + userKey + ".pub",
		"PidFile none", "StrictModes no", "PasswordAuthentication no", "Subsystem sftp internal-sftp -R -d " + data, "",
	}, "\n"))}
	server.Start(t)
	me, err := user.Current()
	servertest.Must(t, err)
	const form = "sftp: {host: 127.0.0.1, port: %s, user: %s, passphrase: sesame, %s: %q, path: %s}"
	return []string{
		fmt.Sprintf(form, port, me.Username, "keyFile", userKey, filepath.Join(data, "a.csv")),
		fmt.Sprintf(form, port, me.Username, "keyData", readFile(t, userKey), "a.csv"),
	}
}

func serveGCS(t *testing.T, data, port string) []string {
	program := servertest.Installed(t, "gcs/fake-gcs-server")
	servertest.WriteFile(t, filepath.Join(data, "exports", "a.csv"), remoteCSV)
	command := []string{program, "-scheme=http", "-host=127.0.0.1", "-port=" + port, "-backend=memory", "-log-level=error", "-data=" + data}
	(&servertest.Server{Command: command, Ready: servertest.Listening(port)}).Start(t)
	return []string{"gcs: {endpoint: 'http://127.0.0.1:" + port + "/storage/v1/', withoutAuthentication: true, bucket: exports, key: a.csv}"}
}

func serveS3(t *testing.T, _, port string) []string {
	weed, dir := servertest.Installed(t, "seaweedfs/bin/weed"), t.TempDir()
	identities := servertest.WriteFile(t, filepath.Join(dir, "s3.json"),
		`{"identities": [{"name": "reader", "credentials": [{"accessKey": "id", "secretKey": "sesame"}], "actions": ["Admin", "Read", "Write", "List"]}]}`)
	command := []string{
		weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0", "-s3", "-s3.config=" + identities, "-s3.port=" + port,
		"-s3.port.iceberg=0", "-s3.localSocket=" + filepath.Join(dir, "s3.sock"), "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
	}
	for _, flag := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		command = append(command, "-"+flag+"="+servertest.Port(t))
	}
	client, err := minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewStaticV4("id", "sesame", ""), Region: "us-east-1"})
	servertest.Must(t, err)
	(&servertest.Server{Command: command, Dir: dir, Ready: func(ctx context.Context) error {
		return client.MakeBucket(ctx, "exports", minio.MakeBucketOptions{})
	}}).Start(t)
	_, err = client.PutObject(t.Context(), "exports", "in/a.csv", strings.NewReader(remoteCSV), int64(len(remoteCSV)), minio.PutObjectOptions{DisableContentSha256: true})
	servertest.Must(t, err)
	const object = "accessKeyID: id, accessKeySecret: sesame, bucket: exports, key: /in/a.csv}"
	return []string{
		"s3: {endpoint: 'http://127.0.0.1:" + port + "/', region: us-east-1, " + object,
		"oss: {endpoint: '127.0.0.1:" + port + "', " + object,
	}
}
