package hdfs

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source/remote"
)

func kerberosLogin(address remote.Address) (*client.Client, error) {
	krb, err := kerberosClient(address)
	if err == nil {
		err = krb.AffirmLogin()
	}
	if err != nil {
		return nil, model.Refusef("logging in with Kerberos: %w; run kinit, or check connect.kerberos", err)
	}
	return krb, nil
}

func kerberosClient(address remote.Address) (*client.Client, error) {
	settings := address.Kerberos
	conf, err := config.Load(cmp.Or(settings.Config, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, err
	}
	user, realm, _ := strings.Cut(address.User, "@")
	realm = cmp.Or(realm, conf.LibDefaults.DefaultRealm)
	fast := client.DisablePAFXFAST(settings.DisableFAST)
	switch {
	case address.Password != "":
		return client.NewWithPassword(user, realm, address.Password, conf, fast), nil
	case settings.Keytab != "":
		keys, err := keytab.Load(settings.Keytab)
		if err != nil {
			// The library's complaint about a damaged keytab quotes its bytes.
			return nil, fmt.Errorf("%s is not a keytab that can be read", settings.Keytab)
		}
		return client.NewWithKeytab(user, realm, keys, conf, fast), nil
	}
	cache, err := credentials.LoadCCache(cmp.Or(
		settings.Cache, strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid())))
	if err != nil {
		return nil, err
	}
	return client.NewFromCCache(cache, conf, fast)
}
