package servertest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

const ftpScript = `
import sys
from pyftpdlib import authorizers, handlers, servers
_, port, folder, certificate = sys.argv
handler = handlers.TLS_FTPHandler
handler.certfile, handler.auth_failed_timeout = certificate, 0
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user("reader", "secret", folder)
handler.authorizer.add_anonymous(folder)
servers.FTPServer(("127.0.0.1", int(port)), handler).serve_forever()
`

// StartFTP serves a folder to anonymous, and to reader with the password secret.
func StartFTP(t T, folder string, certificate Certificate) (server *Server, port string) {
	Installed(t, "/usr/lib/python3/dist-packages/pyftpdlib")
	port = Port(t)
	server = &Server{Command: []string{"/usr/bin/python3", "-c", ftpScript, port, folder, certificate.Both}, Ready: Listening(port)}
	return server.Start(t), port
}

// NewSSHKey returns the file of a new private key. The public one adds ".pub".
func NewSSHKey(t T, kind, passphrase string) string {
	keygen, path := Installed(t, "/usr/bin/ssh-keygen"), filepath.Join(t.TempDir(), "key")
	new(Server).Run(t, keygen, "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", path)
	return path
}

// StartSFTP lets the holder of userKey read, with folder as the home.
func StartSFTP(t T, folder, userKey string, hostKeys ...string) (server *Server, port string) {
	sshd, port := Installed(t, "/usr/sbin/sshd"), Port(t)
	if os.Getuid() == 0 {
		Must(t, os.MkdirAll("/run/sshd", 0o755)) // As root it will not start without.
	}
	config := WriteFile(t, filepath.Join(t.TempDir(), "sshd_config"), strings.Join([]string{
		"ListenAddress 127.0.0.1:" + port, "HostKey " + strings.Join(hostKeys, "\nHostKey "), "AuthorizedKeysFile " + userKey + ".pub",
		"PidFile none", "StrictModes no", "PasswordAuthentication no", "Subsystem sftp internal-sftp -R -d " + folder, "",
	}, "\n"))
	server = &Server{Command: []string{sshd, "-D", "-e", "-f", config}, Ready: Listening(port)}
	return server.Start(t), port
}

// SeaweedFS returns an S3 server, to be started once the caller has set Ready.
func SeaweedFS(t T, keyID, secret string) (server *Server, port string) {
	weed, dir, port := Installed(t, "seaweedfs/bin/weed"), t.TempDir(), Port(t)
	identities := WriteFile(t, filepath.Join(dir, "s3.json"), `{"identities": [{"name": "reader",
		"credentials": [{"accessKey": "`+keyID+`", "secretKey": "`+secret+`"}], "actions": ["Admin", "Read", "Write", "List"]}]}`)
	command := []string{
		weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=32", "-volume.minFreeSpace=0",
		"-s3", "-s3.config=" + identities, "-s3.port=" + port, "-s3.port.iceberg=0",
		"-s3.localSocket=" + filepath.Join(dir, "s3.sock"), "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
	}
	for _, flag := range strings.Fields("master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc") {
		command = append(command, "-"+flag+"="+Port(t))
	}
	return &Server{Command: command, Dir: dir}, port
}

// hdfsCluster runs a name node and a data node in one JVM.
const hdfsCluster = `
public class Cluster {
	public static void main(String[] args) throws Exception {
		var conf = new org.apache.hadoop.hdfs.HdfsConfiguration();
		conf.set("dfs.blocksize", "4m");
		new org.apache.hadoop.hdfs.MiniDFSCluster.Builder(conf, new java.io.File("data"))
			.nameNodePort(Integer.parseInt(args[0])).build();
		Thread.sleep(Long.MAX_VALUE);
	}
}`

// HDFS returns a cluster, to be started once the caller has set Ready. Its
// superuser is the one that HADOOP_USER_NAME names at that time.
func HDFS(t T) (server *Server, port string) {
	java, dir, port := Java(t, "hdfs"), t.TempDir(), Port(t)
	return &Server{Command: append(java, WriteFile(t, filepath.Join(dir, "Cluster.java"), hdfsCluster), port), Dir: dir}, port
}

// GCS is a stand-in for Google's store. It has the bucket exports, and checks no
// credentials.
type GCS struct {
	*Server
	Port string
}

// StartGCS starts one.
func StartGCS(t T) GCS {
	program, port := Installed(t, "gcs/fake-gcs-server"), Port(t)
	server := &Server{
		Command: []string{program, "-scheme=http", "-host=127.0.0.1", "-port=" + port, "-backend=memory", "-log-level=error", "-data=" + t.TempDir()},
		Ready: func(ctx context.Context) error {
			return send(ctx, http.MethodPost, "http://127.0.0.1:"+port+"/storage/v1/b", "application/json", strings.NewReader(`{"name": "exports"}`))
		},
	}
	return GCS{server.Start(t), port}
}

// Put stores an object.
func (g GCS) Put(ctx context.Context, name string, content io.Reader) error {
	address := "http://127.0.0.1:" + g.Port + "/upload/storage/v1/b/exports/o?uploadType=media&name=" + url.QueryEscape(name)
	return send(ctx, http.MethodPost, address, "application/octet-stream", content)
}

func send(ctx context.Context, method, address, contentType string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	if err := response.Body.Close(); err != nil || response.StatusCode < http.StatusMultipleChoices {
		return err
	}
	return fmt.Errorf("%s %s: %s", method, address, response.Status)
}
