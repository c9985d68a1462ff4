package uses

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// These characters stand, within a word, for text that only a running task knows.
const (
	unknown       = "\uE000" // as from a record, or one of several branches
	commandOutput = "\uE001"
)

func isKnown(text string) bool { return !strings.ContainsAny(text, unknown+commandOutput) }

// oneOf stands for any of some values.
func oneOf(values ...string) string {
	if strings.Contains(strings.Join(values, ""), commandOutput) {
		return commandOutput
	}
	return unknown
}

// setByTask matches the variables that mrmini or bash give a value of the task's own.
var setByTask = regexp.MustCompile(`^(mapred|map_input_|BASH|MRMINI_SLOT$|TMPDIR$|[$?!_-]$|` +
	`(S?RANDOM|SECONDS|REPLY|OPTARG|OLDPWD|MAPFILE|HOSTNAME|HOSTTYPE|MACHTYPE|OSTYPE|E?UID|PPID)$)`)

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Get implements expand.Environ. The arguments are in "@".
func (s *shell) Get(name string) expand.Variable {
	args := s.vars["@"]
	position, err := strconv.Atoi(name)
	variable, found := s.vars[name]
	switch isArgument := err == nil && position > 0; {
	case name == "*", (isArgument || name == "#") && args.Kind == expand.String:
		return args
	case name == "#":
		return text(strconv.Itoa(len(args.List)))
	case isArgument && position <= len(args.List):
		return text(args.List[position-1])
	case name == "IFS" && !isKnown(variable.Str): // Words must not be split at the unknown.
		return expand.Variable{}
	case !found && setByTask.MatchString(name):
		return text(unknown)
	}
	return variable
}

// Set implements expand.WriteEnviron.
func (s *shell) Set(name string, variable expand.Variable) error {
	variable.Exported = s.vars[name].Exported
	s.vars[name] = variable
	return nil
}

// Each implements expand.Environ.
func (s *shell) Each(yield func(string, expand.Variable) bool) { maps.All(s.vars)(yield) }

func (s *shell) get(name string) string { return s.Get(name).String() }

func (s *shell) set(name, value string) { _ = s.Set(name, text(value)) } // It cannot fail.

func (s *shell) export(name, value string) {
	s.vars[name] = expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value}
}

func (s *shell) setArguments(args []string) {
	s.vars["@"] = expand.Variable{Set: true, Kind: expand.Indexed, List: args}
	if slices.Equal(args, []string{unknown}) { // So is their number.
		s.set("@", unknown)
	}
}

// fork returns a subshell.
func (s *shell) fork() *shell {
	child := *s
	child.vars, child.functions, child.printed = maps.Clone(s.vars), maps.Clone(s.functions), ""
	return &child
}

// maybe follows code that may or may not run. What it changes is unknown afterwards.
func (s *shell) maybe(follow func()) {
	before := maps.Clone(s.vars)
	follow()
	for name, now := range s.vars {
		if then := before[name]; now.Str != then.Str || now.Set != then.Set || !slices.Equal(now.List, then.List) {
			s.set(name, oneOf(then.Str, now.Str))
		}
	}
}

func (s *shell) assign(a *syntax.Assign) {
	switch {
	case a.Name == nil || a.Naked:
	case a.Array != nil:
		for _, element := range a.Array.Elems {
			s.addArguments(s.fields(element.Value))
		}
		fallthrough
	case a.Index != nil:
		s.set(a.Name.Value, unknown)
	case a.Append:
		s.set(a.Name.Value, s.get(a.Name.Value)+s.literal(a.Value))
	default:
		s.set(a.Name.Value, s.literal(a.Value))
	}
}

// fields expands words into a command's arguments.
func (s *shell) fields(words ...*syntax.Word) (all []string) {
	for _, word := range words {
		if word == nil {
			continue
		}
		fields, err := expand.Fields(s.expansion(), word)
		if err != nil || s.hidesUnknown(word) {
			fields = append(slices.DeleteFunc(fields, isKnown), unknown)
		}
		all = append(all, fields...)
	}
	return all
}

// literal expands a word that is not split.
func (s *shell) literal(word *syntax.Word) string {
	value, err := expand.Literal(s.expansion(), word)
	if err != nil || word != nil && s.hidesUnknown(word) {
		value += unknown
	}
	return value
}

// hidesUnknown reports whether a word may turn unknown text into some that seems known.
func (s *shell) hidesUnknown(word *syntax.Word) (hides bool) {
	syntax.Walk(word, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.ArithmExp:
			s.forgetNamesIn(n)
			hides = true
		case *syntax.ParamExp:
			isPlain := n.Exp == nil && n.Slice == nil && n.Repl == nil && n.Index == nil && !n.Length && !n.Excl
			hides = hides || !isPlain && n.Param != nil && !isKnown(s.get(n.Param.Value))
		}
		return true
	})
	return hides
}

// forgetNamesIn makes unknown the variables that some arithmetic may assign.
func (s *shell) forgetNamesIn(arithmetic syntax.Node) {
	syntax.Walk(arithmetic, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok && syntax.ValidName(word.Lit()) {
			s.set(word.Lit(), unknown)
		}
		return true
	})
}

func (s *shell) expansion() *expand.Config {
	return &expand.Config{
		Env: s,
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			child := s.fork()
			child.follow(substitution.Stmts...)
			if child.printed == "" { // as for $(<file)
				child.printed = commandOutput
			}
			_, err := io.WriteString(out, child.printed)
			return err
		},
		ProcSubst: func(substitution *syntax.ProcSubst) (string, error) {
			s.fork().follow(substitution.Stmts...)
			return unknown, nil
		},
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			local, _ := s.onThisHost(dir)
			entries, _ := os.ReadDir(local) // A pattern that matches nothing stands for itself.
			return entries, nil
		},
	}
}

// absolute returns the path that a task would open for a name.
func (s *shell) absolute(name string) string {
	if rest, found := strings.CutPrefix(name, "~/"); found { // Many programs expand it themselves.
		name = s.get("HOME") + "/" + rest
	}
	if !filepath.IsAbs(name) {
		name = s.get("PWD") + "/" + name
	}
	if !isKnown(name) {
		return unknown
	}
	path, _ := storage.Resolve(name) // An absolute path always has an answer.
	return path
}
