package source

// Connect says how to reach a server and who to be there. What it leaves out
// comes from the URL, and then from where that server's own tools would look.
// Relative file names start at the job's folder.
type Connect struct {
	// Endpoint replaces the address of S3, OSS or GCS.
	Endpoint string `yaml:"endpoint,omitempty"`
	// Region is that of an S3 bucket.
	Region string `yaml:"region,omitempty"`
	// Anonymous reads a public bucket, and looks for no credentials.
	Anonymous bool `yaml:"anonymous,omitempty"`

	// User is a user name, or the id of an access key.
	User string `yaml:"user,omitempty"`
	// Password is the user's password, or the secret of an access key.
	Password string `yaml:"password,omitempty"`
	// Token is a bearer token, or the session token of an access key.
	Token string `yaml:"token,omitempty"`
	// KeyFile holds an SSH private key, or the JSON credentials of Google Cloud
	// or of Pulsar's OAuth 2.
	KeyFile string `yaml:"key_file,omitempty"`
	// Key is the content of such a file, and wins over KeyFile.
	Key string `yaml:"key,omitempty"`
	// Passphrase unlocks an SSH private key.
	Passphrase string `yaml:"passphrase,omitempty"`

	// KnownHosts replaces OpenSSH's lists of host keys.
	KnownHosts string `yaml:"known_hosts,omitempty"`
	// HostKey is the SSH server's fingerprint, as in SHA256:..., and replaces
	// KnownHosts.
	HostKey string `yaml:"host_key,omitempty"`
	// AcceptUnknownHost trusts a server that KnownHosts does not list. One that it
	// lists with another key is still refused.
	AcceptUnknownHost bool `yaml:"accept_unknown_host,omitempty"`

	// SASL is Kafka's mechanism: plain, scram-sha-256 or scram-sha-512.
	SASL string `yaml:"sasl,omitempty"`
	// Audience is that of the token which Pulsar's OAuth 2 asks for.
	Audience string `yaml:"audience,omitempty"`

	TLS      TLS      `yaml:"tls,omitempty"`
	Kerberos Kerberos `yaml:"kerberos,omitempty"`
}

// TLS adjusts an encrypted connection.
type TLS struct {
	// CA is a PEM file of the authorities to trust in place of the system's.
	CA string `yaml:"ca,omitempty"`
	// Cert and Key are the PEM files of a client certificate.
	Cert string `yaml:"cert,omitempty"`
	Key  string `yaml:"key,omitempty"`
}

// Kerberos is the login to a secured HDFS. It uses the first of
// Connect.Password, Keytab and the credential cache.
type Kerberos struct {
	// Service is the name node's principal, such as nn/_HOST. It turns Kerberos on.
	Service string `yaml:"service,omitempty"`
	// Config replaces KRB5_CONFIG and /etc/krb5.conf.
	Config string `yaml:"config,omitempty"`
	Keytab string `yaml:"keytab,omitempty"`
	// Cache replaces KRB5CCNAME and the user's default credential cache.
	Cache string `yaml:"cache,omitempty"`
	// Protection is authentication, integrity or privacy, for data transfers.
	Protection string `yaml:"protection,omitempty"`
	// DisableFAST turns PA-FX-FAST off, as Active Directory needs.
	DisableFAST bool `yaml:"disable_fast,omitempty"`
}
