package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Hadoop's keys for the environment of tasks. Each holds a list, as in A=1,B=2.
// One variable, whose value may then hold commas, is set by KEY.NAME.
const (
	adminEnvKey  = "mapreduce.admin.user.env"
	mapEnvKey    = "mapreduce.map.env"
	reduceEnvKey = "mapreduce.reduce.env"
)

// MapVariables returns the items that Hadoop's keys add to a map's environment, as
// written. They should be NAME=value, and the last of a name wins.
func (s Settings) MapVariables() []string { return s.taskVariables(mapEnvKey, "mapred.map.child.env") }

// ReduceVariables is MapVariables for a reduce.
func (s Settings) ReduceVariables() []string {
	return s.taskVariables(reduceEnvKey, "mapred.reduce.child.env")
}

func (s Settings) taskVariables(key, oldKey string) []string {
	list := cmp.Or(s[key], s[oldKey], s["mapred.child.env"])
	return slices.Concat(
		splitList(s[adminEnvKey]), s.variablesUnder(adminEnvKey),
		splitList(list), s.variablesUnder(key))
}

func (s Settings) variablesUnder(listKey string) []string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if name, ok := strings.CutPrefix(key, listKey+"."); ok {
			pairs = append(pairs, name+"="+s[key])
		}
	}
	return pairs
}

// Linux refuses to start a program that has a longer variable, or whose
// variables and arguments together are over a quarter of its stack limit.
const (
	longestVariable = 128<<10 - 1
	settingsRoom    = 512 << 10
)

// Environment returns the settings as a command's variables, and the keys that do not fit.
func (s Settings) Environment() (variables, leftOut []string) {
	const pointerAndEnd = 8 + 1 // what the kernel adds to each variable
	room := settingsRoom
	for _, key := range slices.Sorted(maps.Keys(s)) {
		names := []string{key}
		if known := Lookup(key); known != nil {
			names = append(names, known.Aliases...)
		}
		for _, name := range names {
			variable := VariableName(name) + "=" + s[key]
			if len(variable)+pointerAndEnd > room || !IsVariable(variable) {
				leftOut = append(leftOut, key)
				break
			}
			room -= len(variable) + pointerAndEnd
			variables = append(variables, variable)
		}
	}
	return variables, leftOut
}

// IsVariable reports whether a program can be started with a NAME=value.
func IsVariable(variable string) bool {
	return len(variable) <= longestVariable && !strings.Contains(variable, "\x00")
}

// VariableName returns the name that a key has in a command's environment.
func VariableName(key string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, key)
}
