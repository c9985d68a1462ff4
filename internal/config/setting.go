package config

import (
	"cmp"
	"fmt"
	"slices"
)

// Info describes a setting to users.
type Info struct {
	Name    string
	Aliases []string // Hadoop's other names for it
	Unit    string   // the form of its values
	Default string
	Help    string

	check func(string) error
}

// A Setting is a row of the table, with the type of its values.
type Setting[T any] struct {
	*Info
	parse func(string) (T, error)
}

// table holds every setting under its name and under each alias.
var table = map[string]*Info{}

func define[T any](name string, unit unit[T], fallback, help string, aliases ...string) Setting[T] {
	info := &Info{Name: name, Aliases: aliases, Unit: unit.name, Default: fallback, Help: help}
	info.check = func(value string) error {
		_, err := unit.parse(value)
		return err
	}
	for _, key := range append([]string{name}, aliases...) {
		if table[key] != nil {
			panic("config: two settings are called " + key)
		}
		table[key] = info
	}
	return Setting[T]{info, unit.parse}
}

// Get returns the setting's value in settings that have been checked, or its
// default. With neither it returns the zero value.
func (s Setting[T]) Get(settings Settings) T {
	text, ok := settings[s.Name]
	if !ok {
		text = s.Default
	}
	value, err := s.parse(text)
	if err != nil && text != "" {
		panic(fmt.Sprintf("config: unchecked value %q for %s: %v", text, s.Name, err))
	}
	return value
}

// IsSet reports whether settings give the setting a value.
func (s Setting[T]) IsSet(settings Settings) bool {
	_, ok := settings[s.Name]
	return ok
}

// Lookup returns the setting that has key as its name or as an alias, or nil.
func Lookup(key string) *Info { return table[key] }

// All returns the settings in name order.
func All() []*Info {
	var all []*Info
	for key, info := range table {
		if key == info.Name {
			all = append(all, info)
		}
	}
	slices.SortFunc(all, func(a, b *Info) int { return cmp.Compare(a.Name, b.Name) })
	return all
}
