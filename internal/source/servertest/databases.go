package servertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
)

// openDir is a folder that another user can reach.
func openDir(t T) string {
	dir, err := os.MkdirTemp("", "idemgraph-sql")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	return dir
}

// succeeds is a Server.Ready that runs a command.
func succeeds(program string, args ...string) func(context.Context) error {
	return func(ctx context.Context) error { return exec.CommandContext(ctx, program, args...).Run() }
}

const postgresLogins = `
host    all owner 127.0.0.1/32 trust
hostssl all test  127.0.0.1/32 cert
host    all all   127.0.0.1/32 scram-sha-256
`

// StartPostgres returns the URL of a new database's owner, who alone needs no
// password. The user test needs the certificate. The server's zone and date style
// are not the usual ones.
func StartPostgres(t T, certificate Certificate) (owner, port string, stop func()) {
	bin := filepath.Dir(Installed(t, "/usr/lib/postgresql/*/bin/initdb"))
	dir, port := openDir(t), Port(t)
	owner = "postgres://owner@127.0.0.1:" + port + "/postgres?sslmode=disable"
	server := &Server{
		Dir: dir, User: "postgres", Ready: succeeds(bin+"/pg_isready", "-d", owner),
		Command: []string{
			bin + "/postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F",
			"-c", "DateStyle=German", "-c", "TimeZone=Asia/Tokyo", "-c", "hba_file=" + dir + "/hba",
		},
	}
	server.Give(t, WriteFile(t, t.TempDir()+"/hba", postgresLogins))
	pem := server.Give(t, certificate.Both)
	server.Command = append(server.Command, "--ssl=on", "--ssl_cert_file="+pem, "--ssl_key_file="+pem, "--ssl_ca_file="+pem)
	server.Run(t, bin+"/initdb", "--no-sync", "--no-locale", "--encoding=UTF8", "--username=owner", "data")
	server.Start(t)
	// Each connection has a process in a group of its own, which an immediate
	// shutdown ends and killing the first would not.
	stop = sync.OnceFunc(func() { server.Run(t, bin+"/pg_ctl", "stop", "-D", "data", "-m", "immediate") })
	t.Cleanup(stop)
	return owner, port, stop
}

// StartMariaDB starts a server with the database test, whose zone is not UTC. On
// the socket, root needs no password.
func StartMariaDB(t T, certificate Certificate) (server *Server, port, socket string) {
	program, dir, port := Installed(t, "/usr/sbin/mariadbd"), openDir(t), Port(t)
	socket = dir + "/socket"
	settings := []string{"--no-defaults", "--datadir=" + dir + "/data", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"}
	server = &Server{
		Dir: dir, User: "nobody", Ready: succeeds("mariadb", "--no-defaults", "--socket="+socket, "--user=root", "-e", "SELECT 1"),
		Command: slices.Concat([]string{program}, settings, []string{
			"--bind-address=127.0.0.1", "--port=" + port, "--socket=" + socket, "--skip-name-resolve",
			"--default-time-zone=+09:00", "--character-set-server=utf8mb4",
		}),
	}
	pem := server.Give(t, certificate.Both)
	server.Command = append(server.Command, "--ssl-cert="+pem, "--ssl-key="+pem, "--ssl-ca="+pem)
	server.Run(t, slices.Concat([]string{"mariadb-install-db"}, settings, []string{"--auth-root-authentication-method=normal", "--force"})...)
	return server.Start(t), port, socket
}
