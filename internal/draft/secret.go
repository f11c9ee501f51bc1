package draft

import (
	"regexp"
	"strings"

	"github.com/idemgraph/idemgraph/internal/audit/suspect"
)

var (
	urlPassword = regexp.MustCompile(`^([^:/]+://[^:/]*:)(.*)(@[^@]*)$`)
	// secretParameter is a part of a URL's query that may grant access.
	secretParameter = regexp.MustCompile(`(?i)([?&]([^=&]*(?:sig|token|secret|passw|pwd|key|credential|auth)[^=&]*)=)([^&]+)`)
	oneVariable     = regexp.MustCompile(`^\$\{\w+\}$`)
)

// hideSecrets puts variables in place of a URL's password and tokens, and warns
// that they must be set. Their names start with the given words.
func (d *drafter) hideSecrets(address string, words []string) string {
	if !strings.Contains(address, "://") {
		return address
	}
	hide := func(secret, role string) string {
		if oneVariable.MatchString(secret) {
			return secret
		}
		name := variableName(append(words[:len(words):len(words)], suspect.Words(role)...))
		d.warn("the job does not hold the %s of the URL: set %s to it before the job runs", role, name)
		return "${" + name + "}"
	}
	address = secretParameter.ReplaceAllStringFunc(address, func(parameter string) string {
		parts := secretParameter.FindStringSubmatch(parameter)
		return parts[1] + hide(parts[3], parts[2])
	})
	if parts := urlPassword.FindStringSubmatch(address); parts != nil {
		return parts[1] + hide(parts[2], "password") + parts[3]
	}
	return address
}

var notInVariable = regexp.MustCompile(`\W`)

func variableName(words []string) string {
	return notInVariable.ReplaceAllString(upperSnake(words), "_")
}
