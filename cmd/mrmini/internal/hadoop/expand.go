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

func (s scope) lookup(name string) (value string, found bool) {
	if variable, ok := strings.CutPrefix(name, "env."); ok {
		value, found = lookupVariable(variable)
	} else {
		value, found = lookupSystemProperty(name)
	}
	if !found {
		value, found = s[ownName(name)]
	}
	return value, found
}

// lookupVariable reads NAME, NAME-default or NAME:-default as a shell does.
func lookupVariable(expression string) (string, bool) {
	name, fallback, hasFallback := strings.Cut(expression, "-")
	if !hasFallback {
		return os.LookupEnv(name)
	}
	name, emptyIsUnset := strings.CutSuffix(name, ":")
	value, isSet := os.LookupEnv(name)
	if !isSet || (emptyIsUnset && value == "") {
		return fallback, true
	}
	return value, true
}

// lookupSystemProperty has those of Java's properties that describe the user.
func lookupSystemProperty(name string) (string, bool) {
	if name != "user.name" && name != "user.home" {
		return "", false
	}
	current, err := user.Current()
	if err != nil {
		return "", false
	}
	if name == "user.home" {
		return current.HomeDir, true
	}
	return current.Username, true
}
