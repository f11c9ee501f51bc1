package sftp

import (
	"crypto/ed25519"
	"errors"
	"net"
	"os"
	"os/user"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

func login(address remote.Address, dial remote.DialFunc) (*ssh.Client, error) {
	host := address.Hosts("22")[0]
	config := &ssh.ClientConfig{User: address.User}
	if config.User == "" {
		me, err := user.Current()
		if err != nil {
			return nil, model.Refusef("name a user, as in sftp://USER@%s/: %w", address.Host, err)
		}
		config.User = me.Username
	}
	var err error
	if config.Auth, err = authMethods(address, dial); err != nil {
		return nil, err
	}
	if config.HostKeyCallback, config.HostKeyAlgorithms, err = hostKeyCheck(address, host); err != nil {
		return nil, err
	}

	conn, err := dial("tcp", host)
	if err != nil {
		return nil, err
	}
	client, channels, requests, err := ssh.NewClientConn(conn, host, config)
	if err != nil {
		// The library gives this failure no type. Message 51 is a denial that comes
		// before any question of the keyboard-interactive method.
		if text := err.Error(); strings.Contains(text, "unable to authenticate") || strings.Contains(text, "message type 51") {
			return nil, model.Refusef("the server did not let %s in: check the user, and connect.key_file or connect.password", config.User)
		}
		return nil, err
	}
	return ssh.NewClient(client, channels, requests), nil
}

// authMethods uses the credentials given, or else OpenSSH's agent and default keys.
func authMethods(address remote.Address, dial remote.DialFunc) ([]ssh.AuthMethod, error) {
	key, err := address.KeyData()
	if err != nil {
		return nil, err
	}
	var methods []ssh.AuthMethod
	if key != nil {
		signer, err := parseKey(key, address.Passphrase)
		if err != nil {
			return nil, model.Refusef("the private key cannot be used: %w; check it and connect.passphrase", err)
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if address.Password != "" {
		methods = append(methods, ssh.Password(address.Password),
			ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{address.Password}, len(questions)), nil
			}))
	}
	if methods == nil {
		methods = append(methods, ssh.PublicKeys(defaultSigners(address.Passphrase, dial)...))
	}
	return methods, nil
}

// defaultSigners passes over what cannot be read, as OpenSSH does.
func defaultSigners(passphrase string, dial remote.DialFunc) []ssh.Signer {
	var signers []ssh.Signer
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" {
		if conn, err := dial("unix", socket); err == nil {
			signers, _ = agent.NewClient(conn).Signers()
		}
	}
	for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
		if key, err := os.ReadFile(remote.Resolve("", "~/.ssh/"+name)); err == nil {
			if signer, err := parseKey(key, passphrase); err == nil {
				signers = append(signers, signer)
			}
		}
	}
	return signers
}

func parseKey(key []byte, passphrase string) (ssh.Signer, error) {
	signer, err := ssh.ParsePrivateKey(key)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(key, []byte(passphrase))
	}
	return signer, err
}

// hostKeyCheck also returns the kinds of key to ask for: a server has several,
// and only some may be known.
func hostKeyCheck(address remote.Address, host string) (ssh.HostKeyCallback, []string, error) {
	// OpenSSH prefers Ed25519, so that is the fingerprint which people have seen.
	algorithms := append([]string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys...)
	if address.HostKey != "" {
		return func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if got := ssh.FingerprintSHA256(key); got != address.HostKey {
				return model.Refusef("the server's %s host key is %s, not that of connect.host_key: ask its owner which is right", key.Type(), got)
			}
			return nil
		}, algorithms, nil
	}

	lists := []string{address.KnownHosts}
	if address.KnownHosts == "" {
		lists = slices.DeleteFunc([]string{remote.Resolve("", "~/.ssh/known_hosts"), "/etc/ssh/ssh_known_hosts"}, func(list string) bool {
			_, err := os.Stat(list)
			return err != nil
		})
	}
	check, err := knownhosts.New(lists...)
	if err != nil {
		return nil, nil, model.Refusef("reading the known hosts: %w", err)
	}
	return func(host string, peer net.Addr, key ssh.PublicKey) error {
		err := check(host, peer, key)
		if err == nil {
			return nil
		}
		if unknown, ok := errors.AsType[*knownhosts.KeyError](err); ok && len(unknown.Want) == 0 {
			if address.AcceptUnknownHost {
				return nil
			}
			return model.Refusef("the server's host key %s is not known: if its owner confirms it, "+
				"give it as connect.host_key or add it to known_hosts", ssh.FingerprintSHA256(key))
		}
		return model.Refusef("the server's host key %s is not the one in known_hosts (%w): ask its owner which is right",
			ssh.FingerprintSHA256(key), err)
	}, append(knownAlgorithms(check, host), algorithms...), nil
}

// knownAlgorithms learns the host's known keys from the complaint about a key
// that nobody has.
func knownAlgorithms(check ssh.HostKeyCallback, host string) []string {
	nobody, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil
	}
	var algorithms []string
	if mismatch, ok := errors.AsType[*knownhosts.KeyError](check(host, &net.TCPAddr{}, nobody)); ok {
		for _, known := range mismatch.Want {
			if known.Key.Type() == ssh.KeyAlgoRSA {
				algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			}
			algorithms = append(algorithms, known.Key.Type())
		}
	}
	return algorithms
}
