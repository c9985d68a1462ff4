package hadoop

import (
	"cmp"
	"fmt"
	"strings"
)

// An arity says which values follow an option.
type arity int

const (
	noValue  arity = iota
	oneValue       // and the option stands once
	repeated       // one value each time
	several        // every word up to the next option, as a shell's glob gives them
)

var arities = map[string]arity{
	"input": several, "output": oneValue,
	"mapper": oneValue, "combiner": oneValue, "reducer": oneValue, "numReduceTasks": oneValue,
	"inputformat": oneValue, "outputformat": oneValue, "partitioner": oneValue, "io": oneValue,
	"file": several, "files": repeated, "archives": repeated, "cmdenv": repeated,
	"D": repeated, "conf": repeated, "fs": oneValue, "jt": oneValue,
	"lazyOutput": noValue, "background": noValue, "verbose": noValue, "help": noValue,
	"cluster": oneValue, "local": noValue, "resume": noValue, "json": noValue,
}

var synonyms = map[string]string{
	"jobconf": "D", "dfs": "fs", "cacheFile": "files", "cacheArchive": "archives",
	"debug": "verbose", "info": "help", "h": "help", "detach": "background",
}

// unsupported holds the options that mrmini lacks, each with what to do instead.
var unsupported = map[string]string{
	"libjars":            "mrmini runs no Java classes",
	"inputreader":        "for records of several lines set -D textinputformat.record.delimiter",
	"mapdebug":           "use `mrmini job logs` and `mrmini job replay`",
	"reducedebug":        "use `mrmini job logs`",
	"tokenCacheFile":     "a cluster's only credential is the key in its directory",
	"additionalconfspec": "use -conf",
}

// options holds the values of the options that were given, in order.
type options map[string][]string

func (o options) has(name string) bool { return o[name] != nil }

func (o options) last(name string) string {
	if !o.has(name) {
		return ""
	}
	return o[name][len(o[name])-1]
}

func parseOptions(args []string) (options, error) {
	given := options{}
	for len(args) > 0 {
		word := args[0]
		if !strings.HasPrefix(word, "-") {
			return nil, fmt.Errorf("unexpected argument %q: put quotes around a value that holds spaces", word)
		}
		name, attached := splitOption(word)
		kind, known := arities[name]
		args = args[1:]
		switch advice := unsupported[name]; {
		case advice != "":
			return nil, fmt.Errorf("-%s is not supported: %s", name, advice)
		case !known || kind == noValue && attached != nil:
			return nil, fmt.Errorf("unknown option %q", word)
		case kind == oneValue && given.has(name):
			return nil, fmt.Errorf("-%s is given twice", name)
		case kind == noValue:
			given[name] = []string{"true"}
		case attached != nil:
			given[name] = append(given[name], attached...)
		case len(args) == 0:
			return nil, fmt.Errorf("%s needs a value", word)
		default:
			n := 1
			for kind == several && n < len(args) && !strings.HasPrefix(args[n], "-") {
				n++
			}
			given[name], args = append(given[name], args[:n]...), args[n:]
		}
	}
	return given, nil
}

// splitOption returns an option's own name, and the value that is attached to
// it in -Dkey=value and --name=value.
func splitOption(word string) (name string, attached []string) {
	if pair, ok := strings.CutPrefix(word, "-D"); ok && pair != "" {
		return "D", []string{pair}
	}
	name, value, hasValue := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	if hasValue {
		attached = []string{value}
	}
	return cmp.Or(synonyms[name], name), attached
}
