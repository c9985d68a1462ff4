// Package config is the table of settings and limits: each setting's name,
// Hadoop aliases, unit, default and help.
package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Settings maps keys to values as users wrote them. Once checked, known keys
// stand under their own names and have valid values; the others are a job's
// parameters.
type Settings map[string]string

// Parse checks key=value pairs, of which the last for a setting wins.
func Parse(pairs []string) (Settings, error) {
	settings := Settings{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("setting %q has no value: write key=value", pair)
		}
		if err := settings.Set(key, value); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// Check returns a checked copy of settings that came from elsewhere. It leaves out the
// secrets that Set refuses, since stored settings may hold some and must still open.
func Check[V ~string | ~[]byte](unchecked map[string]V) (Settings, error) {
	settings := Settings{}
	for _, key := range slices.Sorted(maps.Keys(unchecked)) {
		value := string(unchecked[key])
		if err := settings.Set(key, value); err != nil && !isSecret(key, value) {
			return nil, err
		}
	}
	return settings, nil
}

// DropInvalid removes the stored settings that Check would refuse. A key that has
// become a setting was a job's own parameter before, and may hold any value.
func DropInvalid(stored map[string][]byte) {
	maps.DeleteFunc(stored, func(key string, value []byte) bool { return Settings{}.Set(key, string(value)) != nil })
}

// Set checks a value, and stores it under its setting's own name.
func (s Settings) Set(key, value string) error {
	if key == "" || !utf8.ValidString(key) {
		return fmt.Errorf("%q is not the name of a setting", key)
	}
	if err := refuse(key, value); err != nil {
		return err
	}
	if info := table[key]; info != nil {
		if err := info.check(value); err != nil {
			return fmt.Errorf("bad value %q for %s: %w", value, key, err)
		}
		key = info.Name
	}
	s[key] = value
	return nil
}

// Over returns s with defaults added for the keys that it lacks.
func (s Settings) Over(defaults Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, s)
	return merged
}

// Bytes returns the settings in the form that messages carry.
func (s Settings) Bytes() map[string][]byte {
	encoded := make(map[string][]byte, len(s))
	for key, value := range s {
		encoded[key] = []byte(value)
	}
	return encoded
}

// Reference matches Hadoop's ${name} in a value, and captures the name.
var Reference = regexp.MustCompile(`\$\{([^}$ ]+)\}`)

// Warnings returns a line for each setting that may not do what was meant.
func (s Settings) Warnings() []string {
	return slices.Concat(s.nearMisses(), s.unexpandedReferences(), s.ignoredMemoryKeys())
}

// unexpandedReferences finds each ${name} that looks like one of Hadoop's keys, or
// is a key of s. Others, such as ${1} or ${HOME}, are for the job's own program.
func (s Settings) unexpandedReferences() []string {
	var warnings []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		for _, match := range Reference.FindAllStringSubmatch(s[key], -1) {
			reference, name := match[0], match[1]
			if _, isKey := s[name]; isKey || strings.Contains(name, ".") {
				warnings = append(warnings, fmt.Sprintf(
					"%s keeps %s as written: only `mrmini streaming` expands it, and only if it has a value",
					key, reference))
				break
			}
		}
	}
	return warnings
}

// nearMisses finds the unknown keys that are close to a known one.
func (s Settings) nearMisses() []string {
	const mostTypos = 2
	var warnings []string
	known := slices.Sorted(maps.Keys(table))
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if table[key] != nil {
			continue
		}
		distance := func(name string) int { return levenshtein.ComputeDistance(key, name) }
		nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
		if distance(nearest) <= mostTypos {
			warnings = append(warnings, fmt.Sprintf(
				"%q is not a setting, so it only reaches the job as a parameter; did you mean %s?", key, nearest))
		}
	}
	return warnings
}
