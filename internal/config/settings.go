// Package config is the table of settings and limits: each setting's name,
// Hadoop aliases, unit, default and help.
package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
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
