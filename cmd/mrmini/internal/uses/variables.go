package uses

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// These characters stand, within a word, for text that only a running task knows.
const (
	unknown  = "\uE000" // such as a piece of a record
	somePath = "\uE001" // one of several values, all of which have been counted
	anyPath  = "\uE002" // one of several paths, or the output of a command in the job's own line
)

var (
	// setByTask matches the variables that mrmini or bash give a value of the task's own.
	setByTask = regexp.MustCompile(`^(mapred|map_input_|BASH|MRMINI_SLOT$|[$?!#_-]$|` +
		`(S?RANDOM|SECONDS|REPLY|OPTARG|OLDPWD|MAPFILE|HOSTNAME|HOSTTYPE|MACHTYPE|OSTYPE|E?UID|PPID)$)`)
	number = regexp.MustCompile(`\d+`)
	// pathIdiom matches the commands with which a script works out where it is.
	pathIdiom = regexp.MustCompile(
		`^(cd|basename|dirname|realpath|readlink\t-f)\t(?:--\t|-P\t)*([^\t\n]+?)/?\n(pwd(\t-P)?\n)?$`)
)

func isKnown(text string) bool { return !strings.ContainsAny(text, unknown+somePath+anyPath) }

// oneOf stands for any of some values.
func oneOf(values ...string) string {
	one := unknown
	for _, value := range values {
		switch {
		case value != somePath && strings.ContainsAny(value, "/*?"+somePath+anyPath):
			return anyPath
		case value == somePath || value != "" && isKnown(value):
			one = somePath
		}
	}
	return one
}

// isUnknownPath reports whether a word puts a path together from what only a task knows.
// An unknown value that stands alone is data, or has been counted.
func (s *scope) isUnknownPath(word string) bool {
	if isKnown(word) || word == somePath || strings.Trim(word, unknown) == "" {
		return false
	}
	start, rest, _ := strings.Cut(strings.ReplaceAll(word, somePath, unknown), unknown)
	rest, _, hasSlash := strings.Cut(strings.ReplaceAll(rest, unknown, "*"), "/")
	return strings.Contains(word, anyPath) || strings.HasPrefix(word, somePath) || start == "" && hasSlash ||
		slices.ContainsFunc(s.searched["PWD"], func(dir string) bool {
			matches, _ := filepath.Glob(from(dir, start+"*"+rest)) // Most words are no paths.
			return len(matches) > 0 && !isNoInput(matches[0])
		})
}

// get knows an assigned value in the code that surely assigns it. An absolute path is
// known everywhere, since nothing in its place would lead nowhere.
func (s *scope) get(name string) string {
	value, found := s.vars[name]
	code, isAssigned := s.assignedIn[name]
	switch {
	case IsSearchPath(name):
		return strings.Join(s.searched[name], ":")
	case name == "PWD":
		return s.dir
	case name == "IFS":
		return ""
	case name == "0":
		return cmp.Or(s.zero, somePath)
	case name == "BASH_SOURCE":
		return s.script
	case strings.Trim(name, "0123456789@*") == "":
		return somePath
	case isAssigned && code != s.code && !filepath.IsAbs(value), !found && setByTask.MatchString(name):
		return oneOf(value)
	}
	return value
}

func (s *scope) set(name, value string) {
	if !IsSearchPath(name) {
		s.vars[name] = value
	} else if s.search(name, strings.Split(strings.ReplaceAll(value, ";", ":"), ":")...); !isKnown(value) {
		s.doubtHere("chooses its %s only when it runs", name)
	}
}

func (s *scope) search(name string, dirs ...string) {
	for _, dir := range dirs {
		if dir != "" && !slices.Contains(s.searched[name], dir) {
			s.searched[name] = append(s.searched[name], dir)
		}
	}
}

// assign makes a variable unknown if it has had another value.
func (s *scope) assign(name, value string, surelyRuns bool) {
	had, found := s.vars[name]
	if _, isAssigned := s.assignedIn[name]; !isAssigned && surelyRuns {
		s.assignedIn[name] = s.code
	} else if !isAssigned && !found {
		s.assignedIn[name] = ""
	}
	if found && had != value { // A program may still find it in its environment.
		s.addMentioned(value, true)
		s.set(name, oneOf(had, value))
	} else {
		s.set(name, value)
	}
	for word := range strings.FieldsSeq(had + " " + value) {
		if oneOf(word) != anyPath { // Its use may raise no doubt.
			s.addArguments(word)
		}
	}
}

// fields expands words into a command's arguments.
func (s *scope) fields(words ...*syntax.Word) (all []string) {
	for _, word := range words {
		fields, err := expand.Fields(s.expansion(), word)
		if err != nil || s.hidesUnknown(word) {
			fields = []string{s.literal(word)}
		}
		all = append(all, fields...)
	}
	return all
}

// literal expands a word that is not split.
func (s *scope) literal(word *syntax.Word) string {
	value, err := expand.Literal(s.expansion(), word)
	if err != nil || word != nil && s.hidesUnknown(word) {
		value = number.ReplaceAllString(value, unknown) + unknown
	}
	return value
}

// hidesUnknown reports whether a word may turn unknown text into some that seems known.
func (s *scope) hidesUnknown(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		switch n := node.(type) {
		case *syntax.ArithmExp:
			return true
		case *syntax.ParamExp:
			isEdited := n.Exp != nil && !hasDefault(n) || n.Slice != nil || n.Repl != nil
			if (isEdited || n.Length || n.Excl) && !isKnown(s.get(n.Param.Value)) {
				return true
			}
		}
	}
	return false
}

// hasDefault is true of ${name:-default}, ${name:=default} and ${name:?message}.
func hasDefault(n *syntax.ParamExp) bool {
	return n.Exp != nil && strings.ContainsAny(n.Exp.Op.String(), "-=?")
}

func (s *scope) expansion() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(s.get),
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			_, err := io.WriteString(out, s.outputOf(substitution))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			local, _ := s.onThisHost(dir)
			entries, _ := os.ReadDir(local) // A pattern that matches nothing stands for itself.
			return entries, nil
		},
	}
}

func (s *scope) outputOf(substitution *syntax.CmdSubst) string {
	var commands string
	syntax.Walk(substitution, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if isCall {
			commands += strings.Join(s.fields(call.Args...), "\t") + "\n"
		}
		return !isCall
	})
	switch match := pathIdiom.FindStringSubmatch(commands); {
	case commands == "pwd\n":
		return s.dir
	case strings.HasPrefix(commands, "mktemp"):
		return s.get("TMPDIR") + "/" + unknown
	case commands == "nproc\n", match == nil && s.script != "": // In a script it is mostly a piece of a record.
		return unknown
	case match == nil:
		return anyPath
	case !isKnown(commands):
		return match[2] + unknown
	case match[1] == "basename":
		return filepath.Base(match[2])
	case match[1] == "dirname":
		return filepath.Dir(match[2])
	case match[1] == "cd" && match[4] == "":
		return filepath.Clean(from(s.dir, match[2]))
	default:
		return withoutLinks(from(s.dir, match[2]))
	}
}
