package sourcetest

import (
	"errors"
	"strings"
	"testing"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/source"
)

// Login is one way to ask a server for its data.
type Login struct {
	Name, URL string
	Connect   source.Connect
	// Refusal is a part of the message, or empty if the login gets in.
	Refusal string
}

// CheckLogins reads the source of each login, and expects either the transcript or
// a refusal that shows no secret.
func CheckLogins(t *testing.T, open func(source.Options) (source.Source, error), transcript string, logins ...Login) {
	for _, login := range logins {
		t.Run(login.Name, func(t *testing.T) {
			var records []Record
			src, err := open(source.Options{URL: login.URL, Connect: login.Connect})
			if err == nil {
				records, _, err = Read(t.Context(), src)
			}
			if login.Refusal == "" {
				if got := Transcript(records); got != transcript || err != nil {
					t.Fatalf("read %q, %v, want %q", got, err, transcript)
				}
				return
			}
			if !errors.Is(err, model.ErrRefused) || !strings.Contains(err.Error(), login.Refusal) {
				t.Fatalf("got %v, want a refusal that says %q", err, login.Refusal)
			}
			for _, secret := range []string{login.Connect.Password, login.Connect.Token, login.Connect.Key} {
				if secret != "" && strings.Contains(err.Error(), secret) {
					t.Errorf("the refusal shows a secret: %v", err)
				}
			}
		})
	}
}
