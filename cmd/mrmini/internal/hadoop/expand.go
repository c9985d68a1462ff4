package hadoop

import (
	"fmt"
	"os"
	"os/user"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
)

// maxSubstitutions is Hadoop's limit for one value, which ends every loop.
const maxSubstitutions = 20

// A scope holds the values, as written, to which ${name} may refer. A setting is
// there under its own name, whichever alias gave it.
type scope map[string]string

func newScope(properties []property) scope {
	s := scope{}
	for _, p := range properties {
		s[ownName(p.key)] = p.value
	}
	if account, err := user.Current(); err == nil { // Java's own properties win.
		s["user.name"], s["user.home"] = account.Username, account.HomeDir
	}
	return s
}

func ownName(key string) string {
	if info := config.Lookup(key); info != nil {
		return info.Name
	}
	return key
}

// expand replaces each ${name} by Hadoop's rules. It works from the left, also
// through what it has put in, and stops at the first name that has no value. A
// name whose value refers to itself leaves the whole text as it is.
func (s scope) expand(text string) (string, error) {
	expanded := text
	for range maxSubstitutions {
		match := config.Reference.FindStringSubmatch(expanded)
		if match == nil {
			return expanded, nil
		}
		reference, name := match[0], match[1]
		value, found := s.lookup(name)
		if !found {
			return expanded, nil
		}
		if strings.Contains(value, reference) {
			return text, nil
		}
		expanded = strings.Replace(expanded, reference, value, 1)
	}
	return "", fmt.Errorf("%q takes %d or more substitutions of ${name}: look for names that refer to each other",
		text, maxSubstitutions)
}

// lookup reads env.NAME, env.NAME-default and env.NAME:-default as a shell does.
func (s scope) lookup(name string) (value string, found bool) {
	if expression, isVariable := strings.CutPrefix(name, "env."); isVariable {
		variable, fallback, hasFallback := strings.Cut(expression, "-")
		variable, emptyIsUnset := strings.CutSuffix(variable, ":")
		if value, isSet := os.LookupEnv(variable); isSet && (value != "" || !emptyIsUnset) {
			return value, true
		} else if hasFallback {
			return fallback, true
		}
	}
	value, found = s[ownName(name)]
	return value, found
}
