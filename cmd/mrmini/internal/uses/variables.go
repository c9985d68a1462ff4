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

	"github.com/mrmini/mrmini/internal/mapred/placeholder"
)

// These characters stand, within a word, for text that only a running task knows.
const (
	someText    = "\uE000" // such as a piece of a record
	countedPath = "\uE001" // one of several values, all of which have been counted
	unseenPath  = "\uE002" // one of several paths, or the output of a command in the job's own line
)

var (
	// setByTask matches the variables that mrmini or bash give a value of the task's own.
	setByTask = regexp.MustCompile(`^(mapred|map_input_|BASH|MRMINI_SLOT$|[$?!#_-]$|` +
		`(S?RANDOM|SECONDS|REPLY|OPTARG|OLDPWD|MAPFILE|HOSTNAME|HOSTTYPE|MACHTYPE|OSTYPE|E?UID|PPID)$)`)
	number    = regexp.MustCompile(`\d+`)
	inputWord = regexp.MustCompile(`\{in\}(\[[\dx,-]+\])?`)
	// pathIdiom matches the programs, and then the options, whose output outputOf can work out.
	// Any other option may change it, as --suffix does. So may the lack of one, for readlink.
	pathIdiom = regexp.MustCompile(`^(basename |dirname |cd pwd (-P)*|readlink -[efm]|realpath (-[emP])*)$`)
)

func isKnown(text string) bool { return !strings.ContainsAny(text, someText+countedPath+unseenPath) }

// oneOf stands for any of some values.
func oneOf(values ...string) string {
	one := someText
	for _, value := range values {
		switch {
		case value != countedPath && strings.ContainsAny(value, "/*?"+countedPath+unseenPath):
			return unseenPath
		case value == countedPath || value != "" && isKnown(value):
			one = countedPath
		}
	}
	return one
}

// isUnknownPath reports whether a word puts a path together from what only a task knows.
// An unknown value that stands alone is data, or has been counted.
func (r reader) isUnknownPath(word string) bool {
	if isKnown(word) || word == countedPath || strings.Trim(word, someText) == "" {
		return false
	}
	start, rest, _ := strings.Cut(strings.ReplaceAll(word, countedPath, someText), someText)
	rest, _, hasSlash := strings.Cut(strings.ReplaceAll(rest, someText, "*"), "/")
	return strings.Contains(word, unseenPath) || strings.HasPrefix(word, countedPath) || start == "" && hasSlash ||
		slices.ContainsFunc(r.searched["PWD"], func(dir string) bool {
			matches, _ := filepath.Glob(from(dir, start+"*"+rest)) // Most words are no paths.
			return len(matches) > 0 && !isNoInput(matches[0])
		})
}

// get knows an assigned value in the code that surely assigns it. An absolute path is
// known everywhere, since nothing in its place would lead nowhere.
func (r reader) get(name string) string {
	value, found := r.vars[name]
	code, isAssigned := r.assignedIn[name]
	switch {
	case isSearchPath(name):
		return strings.Join(r.searched[name], ":")
	case name == "PWD":
		return r.dir
	case name == "IFS":
		return ""
	case name == "0":
		return cmp.Or(r.zero, countedPath)
	case name == "BASH_SOURCE":
		return r.script
	case strings.Trim(name, "0123456789@*") == "", r.IsEach && name == placeholder.InVariable:
		return countedPath
	case isAssigned && code != r.code && !filepath.IsAbs(value), !found && setByTask.MatchString(name):
		return oneOf(value)
	}
	return value
}

func (r reader) set(name, value string) {
	if !isSearchPath(name) {
		r.vars[name] = value
	} else if r.search(name, strings.Split(strings.ReplaceAll(value, ";", ":"), ":")...); !isKnown(value) {
		r.doubtHere("chooses its " + name + " only when it runs")
	}
}

func (r reader) search(name string, dirs ...string) {
	for _, dir := range dirs {
		if dir != "" && !slices.Contains(r.searched[name], dir) {
			r.searched[name] = append(r.searched[name], dir)
		}
	}
}

// assign makes a variable unknown if it has had another value.
func (r reader) assign(name, value string, surelyRuns bool) {
	had, found := r.vars[name]
	if _, isAssigned := r.assignedIn[name]; !isAssigned && surelyRuns {
		r.assignedIn[name] = r.code
	} else if !isAssigned && !found {
		r.assignedIn[name] = ""
	}
	if found && had != value { // A program may still find it in its environment.
		r.add(value, libraryDir)
		r.set(name, oneOf(had, value))
	} else {
		r.set(name, value)
	}
	for word := range strings.FieldsSeq(had + " " + value) {
		if oneOf(word) != unseenPath { // Its use may raise no doubt.
			r.addArguments(word)
		}
	}
}

// fields expands words into a command's arguments.
func (r reader) fields(words ...*syntax.Word) (all []string) {
	for _, word := range words {
		fields, err := expand.Fields(r.expansion(), word)
		if err != nil || r.hidesUnknown(word) {
			fields = []string{r.literal(word)}
		}
		for _, field := range fields {
			all = append(all, r.withInput(field))
		}
	}
	return all
}

// withInput takes {in} for a file that has been counted, so that a path which is made from it is doubted.
// ImageMagick's {in}[0] is that file too.
func (r reader) withInput(text string) string {
	if !r.IsEach || r.script != "" {
		return text
	}
	return inputWord.ReplaceAllString(text, countedPath)
}

// literal expands a word that is not split.
func (r reader) literal(word *syntax.Word) string {
	value, err := expand.Literal(r.expansion(), word)
	if err != nil || word != nil && r.hidesUnknown(word) {
		value = number.ReplaceAllString(value, someText) + someText
	}
	return r.withInput(value)
}

// hidesUnknown reports whether a word may turn unknown text into some that seems known.
func (r reader) hidesUnknown(word *syntax.Word) bool {
	for node := range syntax.Preorder(word) {
		switch n := node.(type) {
		case *syntax.ArithmExp:
			return true
		case *syntax.ParamExp:
			isEdited := n.Exp != nil && !hasDefault(n) || n.Slice != nil || n.Repl != nil
			if (isEdited || n.Length || n.Excl) && !isKnown(r.get(n.Param.Value)) {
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

func (r reader) expansion() *expand.Config {
	return &expand.Config{
		Env: expand.FuncEnviron(r.get),
		CmdSubst: func(out io.Writer, substitution *syntax.CmdSubst) error {
			_, err := io.WriteString(out, r.outputOf(substitution))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return someText, nil },
		ReadDir2: func(dir string) ([]fs.DirEntry, error) {
			local, _ := r.onThisHost(dir)
			entries, _ := os.ReadDir(local) // A pattern that matches nothing stands for itself.
			return entries, nil
		},
	}
}

// outputOf knows the commands with which a script works out where it is, or where it may write.
func (r reader) outputOf(substitution *syntax.CmdSubst) string {
	var programs, args []string
	syntax.Walk(substitution, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			return true
		}
		if argv := r.fields(call.Args...); len(argv) > 0 {
			programs, args = append(programs, argv[0]), append(args, argv[1:]...)
		}
		return false
	})
	form, operands := strings.Join(programs, " "), slices.DeleteFunc(slices.Clone(args), isOption)
	options := slices.DeleteFunc(args, func(arg string) bool { return !isOption(arg) || arg == "--" })
	isIdiom := len(operands) == 1 && pathIdiom.MatchString(form+" "+strings.Join(options, ""))
	switch {
	case form == "pwd" && len(options) == 0:
		return r.dir
	case strings.HasPrefix(form, "mktemp"):
		return r.get("TMPDIR") + "/" + someText
	case form == "basename" && len(operands) > 0 && !isKnown(operands[0]) && len(r.searched["PWD"]) == 1:
		return someText // By itself it leads only to what is shipped.
	case !isIdiom && (form == "nproc" || r.script != ""): // In a script it is mostly a piece of a record.
		return someText
	case !isIdiom:
		return unseenPath
	case !isKnown(operands[0]):
		return operands[0] + someText
	case form == "basename":
		return filepath.Base(operands[0])
	case form == "dirname":
		return filepath.Dir(strings.TrimSuffix(operands[0], "/"))
	case form == "cd pwd" && len(options) == 0:
		return filepath.Clean(from(r.dir, operands[0]))
	}
	return withoutLinks(from(r.dir, operands[0]))
}
