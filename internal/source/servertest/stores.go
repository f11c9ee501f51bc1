package servertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

const ftpScript = `
import sys
from pyftpdlib import authorizers, handlers, servers
_, scheme, port, folder, certificate = sys.argv

class Implicit(handlers.TLS_FTPHandler):
    tls_data_required = True
    def handle(self):
        self.secure_connection(self.ssl_context)
    def handle_ssl_established(self):
        super().handle()

handler = Implicit if scheme == "ftps" else handlers.TLS_FTPHandler
handler.certfile, handler.auth_failed_timeout = certificate, 0
handler.authorizer = authorizers.DummyAuthorizer()
handler.authorizer.add_user("reader", "secret", folder)
handler.authorizer.add_anonymous(folder)
servers.FTPServer(("127.0.0.1", int(port)), handler).serve_forever()
`

// StartFTP serves a folder to anonymous, and to reader with the password secret.
// With the scheme ftps it starts in TLS, and otherwise offers to change to it.
func StartFTP(t T, scheme, folder string, certificate Certificate) (server *Server, port string) {
	Installed(t, "/usr/lib/python3/dist-packages/pyftpdlib")
	port = Port(t)
	server = &Server{Command: []string{"/usr/bin/python3", "-c", ftpScript, scheme, port, folder, certificate.Both}, Ready: Listening(port)}
	return server.Start(t), port
}

// NewSSHKey returns the file of a new private key. The public one adds ".pub".
func NewSSHKey(t T, kind, passphrase string) string {
	keygen, path := Installed(t, "/usr/bin/ssh-keygen"), filepath.Join(t.TempDir(), "key")
	new(Server).Run(t, keygen, "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", path)
	return path
}

// sshAccounts stands in for the machine's accounts. It takes the ids of the test's
// user, which are all that an sshd without root can change to.
const sshAccounts = `sshd:*:65534:65534::/:/bin/false
reader:%s:%d:%d::/:/bin/sh
`

// SSHPassword is new in each process, since it opens all that the test's user can read.
var SSHPassword = rand.Text()

// StartSFTP serves a folder, as its home, to the user reader, who has userKey or
// SSHPassword.
func StartSFTP(t T, folder, userKey string, hostKeys ...string) (server *Server, port string) {
	sshd, wrapper, port := Installed(t, "/usr/sbin/sshd"), Installed(t, "/usr/lib/*/libnss_wrapper.so"), Port(t)
	if os.Getuid() == 0 {
		Must(t, os.MkdirAll("/run/sshd", 0o755)) // As root it will not start without.
	}
	hasher := exec.Command(Installed(t, "/usr/bin/openssl"), "passwd", "-6", "-stdin")
	hasher.Stdin = strings.NewReader(SSHPassword)
	hash, err := hasher.Output()
	Must(t, err)
	dir := t.TempDir()
	accounts := WriteFile(t, filepath.Join(dir, "passwd"), fmt.Sprintf(sshAccounts, bytes.TrimSpace(hash), os.Getuid(), os.Getgid()))
	config := WriteFile(t, filepath.Join(dir, "sshd_config"), strings.Join([]string{
		"ListenAddress 127.0.0.1:" + port, "HostKey " + strings.Join(hostKeys, "\nHostKey "), "AuthorizedKeysFile " + userKey + ".pub",
		"PidFile none", "StrictModes no", "PermitRootLogin yes", "DisableForwarding yes",
		"Subsystem sftp internal-sftp", "ForceCommand internal-sftp -R -d " + folder, "",
	}, "\n"))
	server = &Server{Ready: Listening(port), Command: []string{
		"env", "LD_PRELOAD=" + wrapper, "NSS_WRAPPER_PASSWD=" + accounts, "NSS_WRAPPER_GROUP=/etc/group", sshd, "-D", "-e", "-f", config,
	}}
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
		for (int i = 1; i < args.length; i++) {
			var setting = args[i].split("=", 2);
			conf.set(setting[0], setting[1]);
		}
		org.apache.hadoop.security.UserGroupInformation.setConfiguration(conf);
		new org.apache.hadoop.hdfs.MiniDFSCluster.Builder(conf, new java.io.File("data"))
			.nameNodePort(Integer.parseInt(args[0])).build();
		Thread.sleep(Long.MAX_VALUE);
	}
}`

// HDFS returns a cluster, to be started once the caller has set Ready. Its
// superuser is the one that HADOOP_USER_NAME names at that time. Each setting is
// NAME=VALUE.
func HDFS(t T, settings ...string) (server *Server, port string) {
	java, dir, port := Java(t, "hdfs"), t.TempDir(), Port(t)
	program := WriteFile(t, filepath.Join(dir, "Cluster.java"), hdfsCluster)
	return &Server{Command: slices.Concat(java, []string{program, port}, settings), Dir: dir}, port
}

// PutHDFS stores a file in the folder /exports.
func PutHDFS(client *hdfs.Client, name string, content []byte) error {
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
