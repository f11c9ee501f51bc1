package servertest

import (
	"fmt"
	"path/filepath"
	"slices"
)

// Realm names the files of a running Kerberos realm, TEST. It has the service
// hdfs/localhost, and the user reader with the password secret.
type Realm struct {
	Config string
	// Keytab has the keys of both, and Cache a ticket of the user's.
	Keytab, Cache string
}

const kerberosConfig = `[libdefaults]
default_realm = TEST
dns_lookup_kdc = false
dns_lookup_realm = false
udp_preference_limit = 1
[realms]
TEST = {
	kdc = 127.0.0.1:%[1]s
	kdc_listen = 127.0.0.1:%[1]s
	kdc_tcp_listen = 127.0.0.1:%[1]s
	database_name = %[2]s/principals
	key_stash_file = %[2]s/stash
}
`

// StartKerberos starts MIT's key distribution centre.
func StartKerberos(t T) Realm {
	kdc, admin, kinit := Installed(t, "/usr/sbin/krb5kdc"), Installed(t, "/usr/sbin/kadmin.local"), Installed(t, "/usr/bin/kinit")
	dir, port := t.TempDir(), Port(t)
	realm := Realm{
		Config: WriteFile(t, filepath.Join(dir, "krb5.conf"), fmt.Sprintf(kerberosConfig, port, dir)),
		Keytab: filepath.Join(dir, "keytab"), Cache: filepath.Join(dir, "cache"),
	}
	within := func(command ...string) []string {
		return slices.Concat([]string{"env", "KRB5_CONFIG=" + realm.Config, "KRB5_KDC_PROFILE=" + realm.Config}, command)
	}
	server := &Server{Dir: dir, Command: within(kdc, "-n"), Ready: Listening(port)}
	server.Run(t, within("/usr/sbin/kdb5_util", "create", "-s", "-P", "master")...)
	server.Run(t, within(admin, "addprinc", "+requires_preauth", "-pw", "secret", "reader")...)
	server.Run(t, within(admin, "addprinc", "-randkey", "hdfs/localhost")...)
	server.Run(t, within(admin, "ktadd", "-norandkey", "-k", realm.Keytab, "reader", "hdfs/localhost")...)
	server.Start(t)
	server.Run(t, within(kinit, "-k", "-t", realm.Keytab, "-c", realm.Cache, "reader")...)
	return realm
}
