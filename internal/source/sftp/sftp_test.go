package sftp

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/idemgraph/idemgraph/internal/source"
	"github.com/idemgraph/idemgraph/internal/source/remote/remotetest"
	"github.com/idemgraph/idemgraph/internal/source/servertest"
)

func TestOpenSSH(t *testing.T) {
	home, data := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("SSH_AUTH_SOCK", "")
	newKey := func(kind, passphrase string) (string, ssh.PublicKey) {
		path := servertest.NewSSHKey(t, kind, passphrase)
		line, err := os.ReadFile(path + ".pub")
		servertest.Must(t, err)
		public, _, _, _, err := ssh.ParseAuthorizedKey(line)
		servertest.Must(t, err)
		return path, public
	}
	hostKey, hostPublic := newKey("ed25519", "")
	secondHostKey, secondHostPublic := newKey("ecdsa", "")
	userKey, _ := newKey("ed25519", "open sesame")
	strangerKey, strangerPublic := newKey("ed25519", "")

	server, port := servertest.StartSFTP(t, data, userKey, hostKey, secondHostKey)
	relay := servertest.NewRelay(t, port)

	fingerprint := ssh.FingerprintSHA256(hostPublic)
	s := remotetest.Server{
		New: New, URL: "sftp://reader@" + relay.Host + data + "/", Globs: true,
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
		trusting := unpinned
		trusting.AcceptUnknownHost = true
		s.CheckRead(t, trusting)
		know(strangerPublic)
		s.CheckRefused(t, trusting, "not the one in known_hosts")
		s.CheckRefused(t, unpinned, "not the one in known_hosts")
		know(secondHostPublic)
		s.CheckRead(t, unpinned)
		unpinned.HostKey = ssh.FingerprintSHA256(strangerPublic)
		s.CheckRefused(t, unpinned, "not that of connect.host_key")
	})
	t.Run("Password", func(t *testing.T) {
		s.CheckRead(t, source.Connect{Password: servertest.SSHPassword, HostKey: fingerprint})
	})
	t.Run("Agent", func(t *testing.T) {
		socket := filepath.Join(t.TempDir(), "agent")
		t.Setenv("SSH_AUTH_SOCK", socket)
		agent := &servertest.Server{Dir: t.TempDir(), Command: []string{"ssh-agent", "-D", "-a", socket}, Ready: func(context.Context) error {
			_, err := os.Stat(socket)
			return err
		}}
		agent.Start(t)
		s.CheckRefused(t, source.Connect{HostKey: fingerprint}, "did not let reader in")
		unlocked := agent.Give(t, userKey)
		agent.Run(t, "ssh-keygen", "-p", "-P", "open sesame", "-N", "", "-f", unlocked)
		agent.Run(t, "ssh-add", unlocked)
		s.CheckRead(t, source.Connect{HostKey: fingerprint})
	})
	t.Run("DefaultKeyAndHomeFolder", func(t *testing.T) {
		servertest.Must(t, os.MkdirAll(filepath.Join(home, ".ssh"), 0o700))
		servertest.Must(t, os.Link(userKey, filepath.Join(home, ".ssh", "id_ed25519")))
		atHome := s
		atHome.URL = "sftp://reader@" + relay.Host + "/~/"
		atHome.CheckRead(t, source.Connect{Passphrase: "open sesame", HostKey: fingerprint})
	})
	t.Run("LockedKey", func(t *testing.T) {
		s.CheckRefused(t, source.Connect{KeyFile: userKey, HostKey: fingerprint}, "connect.passphrase")
	})
	remotetest.Run(t, s)
}
