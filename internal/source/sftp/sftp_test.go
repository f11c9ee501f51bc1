package sftp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

func TestOpenSSH(t *testing.T) {
	sshd, port := servertest.Installed(t, "/usr/sbin/sshd"), servertest.Port(t)
	home, data := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	server := &servertest.Server{Dir: home, Ready: servertest.Listening(port)}
	newKey := func(name, kind, passphrase string) (string, ssh.PublicKey) {
		path := filepath.Join(home, name)
		server.Run(t, "ssh-keygen", "-q", "-a", "1", "-t", kind, "-N", passphrase, "-f", path)
		line, err := os.ReadFile(path + ".pub")
		servertest.Must(t, err)
		public, _, _, _, err := ssh.ParseAuthorizedKey(line)
		servertest.Must(t, err)
		return path, public
	}
	hostKey, hostPublic := newKey("host", "ed25519", "")
	secondHostKey, secondHostPublic := newKey("host2", "ecdsa", "")
	userKey, _ := newKey("user", "ed25519", "open sesame")
	strangerKey, strangerPublic := newKey("stranger", "ed25519", "")

	if os.Getuid() == 0 {
		servertest.Must(t, os.MkdirAll("/run/sshd", 0o755)) // As root it will not start without.
	}
	server.Command = []string{sshd, "-D", "-e", "-f", servertest.WriteFile(t, filepath.Join(home, "sshd_config"), strings.Join([]string{
		"ListenAddress 127.0.0.1:" + port, "HostKey " + hostKey, "HostKey " + secondHostKey, "AuthorizedKeysFile " + userKey + ".pub",
		"PidFile none", "StrictModes no", "PasswordAuthentication no", "Subsystem sftp internal-sftp -R -d " + data, "",
	}, "\n"))}
	server.Start(t)
	relay := servertest.NewRelay(t, port)

	fingerprint := ssh.FingerprintSHA256(hostPublic)
	s := remotetest.Server{
		New: New, URL: "sftp://" + relay.Host + data + "/", Globs: true,
		Connect: source.Connect{KeyFile: userKey, Passphrase: "open sesame", HostKey: fingerprint},
		Wrong:   source.Connect{KeyFile: strangerKey, Password: "guessed", HostKey: fingerprint},
		Put:     remotetest.PutIn(data),
		Break:   func(*testing.T) { relay.Cut() },
		Kill: func() {
			server.Kill()
			relay.Cut() // Its sessions are processes of their own.
		},
	}
	t.Run("HostKeys", func(t *testing.T) {
		unpinned := source.Connect{KeyFile: userKey, Passphrase: "open sesame"}
		know := func(key ssh.PublicKey) {
			servertest.WriteFile(t, filepath.Join(home, ".ssh", "known_hosts"), knownhosts.Line([]string{relay.Host}, key)+"\n")
		}
		s.CheckRefused(t, unpinned, fingerprint+" is not known")
		know(strangerPublic)
		s.CheckRefused(t, unpinned, "not the one in known_hosts")
		know(secondHostPublic)
		s.CheckRead(t, unpinned)
		unpinned.HostKey = ssh.FingerprintSHA256(strangerPublic)
		s.CheckRefused(t, unpinned, "not that of connect.host_key")
	})
	t.Run("DefaultKeyAndHomeFolder", func(t *testing.T) {
		servertest.Must(t, os.MkdirAll(filepath.Join(home, ".ssh"), 0o700))
		servertest.Must(t, os.Link(userKey, filepath.Join(home, ".ssh", "id_ed25519")))
		atHome := s
		atHome.URL = "sftp://" + relay.Host + "/~/"
		atHome.CheckRead(t, source.Connect{Passphrase: "open sesame", HostKey: fingerprint})
	})
	t.Run("LockedKey", func(t *testing.T) {
		s.CheckRefused(t, source.Connect{KeyFile: userKey, HostKey: fingerprint}, "connect.passphrase")
	})
	remotetest.Run(t, s)
}
