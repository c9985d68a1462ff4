package uses

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// Interpreter matches the names of programs that take a script.
	Interpreter = regexp.MustCompile(
		`^([gm]?awk|(ba|da|z)?sh|grep|jq|lua|node|perl|php|python[0-9.]*|Rscript|ruby|sed)$`)
	// OperandIsCode matches the interpreters whose first operand is no file's name.
	OperandIsCode = regexp.MustCompile(`^([gm]?awk|grep|jq|sed)$`)

	// shellName matches in a program's name or a #! line.
	shellName = regexp.MustCompile(`(^|[/! ])(ba|da|z)?sh(\s|$)|^(\.|source)$`)
	// codeOption matches the options after which an interpreter takes code, as in perl -ne.
	codeOption   = regexp.MustCompile(`^-[a-zA-Z0-9]{0,4}[ceE]$`)
	shellOption  = regexp.MustCompile(`^-\w*c`)
	moduleOption = regexp.MustCompile(`^-[bBdEIOPqsSuv]*m`)
	// wrappers run the command that follows their own arguments.
	wrappers = regexp.MustCompile(`^(builtin|busybox|chrt|command|env|exec|flock|ionice|nice|nohup|parallel|setsid|` +
		`stdbuf|sudo|taskset|time|timeout|unbuffer|xargs)$`)
)

// run makes sure of the program and the script that a command runs. It returns the
// arguments that may name more.
func (r reader) run(argv []string) []string {
	name, args := filepath.Base(argv[0]), argv[1:]
	programs := r.programs(argv[0])
	if strings.Contains(argv[0], "/") || !isKnown(name) { // Any other may be the shell's own.
		r.mustFind(programs)
	}
	for _, path := range programs {
		r.addScript(path, Program)
	}
	if function := r.vars["BASH_FUNC_"+name+"%%"]; function != "" { // as from "export -f"
		r.addShell(name+function, r.zero)
	}
	isShell := shellName.MatchString(name)
	isWrapper := wrappers.MatchString(name) && len(args) > 0 && args[0] != "-v"
	for i, arg := range args {
		switch previous := argv[i]; {
		case name == "env" && isOption(arg):
			r.doubtHere("gives env an option")
		case strings.HasPrefix(name, "python") && moduleOption.MatchString(arg):
			module := cmp.Or(moduleOption.ReplaceAllString(arg, ""), slices.Concat(args[i+1:], []string{someText})[0])
			if r.addText("import "+module, "."); !isKnown(module) {
				r.mustFind(nil)
			}
			return args
		case isOption(arg), isWrapper && (previous == "-I" || strings.Contains(arg, "=")):
		case isWrapper && (!isKnown(arg) || len(r.programs(arg)) > 0):
			return slices.Concat(args[:i], r.run(args[i:]))
		case !isShell && !Interpreter.MatchString(name), OperandIsCode.MatchString(name) && previous != "-f":
		case isShell && isOption(previous) && strings.HasSuffix(previous, "o"): // -o pipefail
		case isShell && slices.ContainsFunc(args[:i], shellOption.MatchString):
			r.addShell(arg, "")
			return args[i+1:]
		case !isShell && codeOption.MatchString(previous) && strings.Trim(arg, someText+countedPath) != "":
			return args
		case isShell || !isKnown(arg) || len(r.paths(arg)) > 0 || !isOption(previous): // Or else it is an option's value.
			for _, path := range r.mustFind(append(r.paths(arg), r.programs(arg)...)) {
				r.addFile(path, Program)
				r.readScript(path, isShell, name == "." || name == "source")
			}
			if previous != "-f" {
				return args
			}
		}
	}
	if isShell || isWrapper && name != "xargs" { // With no command, xargs prints.
		r.doubtHere("gives " + name + " no program that can be found")
	}
	return args
}

// mustFind doubts a program or directory that only a task can make or name.
func (r reader) mustFind(paths []string) []string {
	if len(paths) == 0 {
		r.doubtHere("needs a program or directory that is not known, or not there, until it runs")
	}
	return paths
}

// addScript adds a file, and reads it if it looks like a script. One that belongs to the
// system, to conda or to a version manager is taken as a whole, like a compiled program.
func (r reader) addScript(path string, kind Kind) {
	r.addFile(path, kind)
	if strings.HasPrefix(filepath.Base(path), "python") {
		r.addPythonPackages(path)
	}
	local, _ := r.onThisHost(path)
	_, notConda := os.Stat(filepath.Dir(local) + "/../conda-meta")
	if notConda == nil || filepath.Base(filepath.Dir(local)) == "shims" || systemPath.MatchString(local) {
		return
	}
	const longestFirstLine = 256
	start := readStart(local, longestFirstLine)
	switch firstLine, _, _ := strings.Cut(start, "\n"); {
	case strings.HasPrefix(firstLine, "#!"):
		r.readScript(path, shellName.MatchString(firstLine), false)
	case slices.Contains(scriptSuffixes, filepath.Ext(path)):
		r.readScript(path, shellName.MatchString(filepath.Ext(path)[1:]), false)
	case kind == Program && !strings.Contains(start, "\x00"):
		r.readScript(path, true, false)
	}
}

func (r reader) readScript(path string, isShell, isSourced bool) {
	// A virtualenv's script would raise doubts, and its effect is known.
	if bin := filepath.Dir(path); filepath.Base(path) == "activate" && isFile(bin+"/../pyvenv.cfg") {
		r.set("PATH", bin)
		return
	}
	if r.read[path] || !r.step() {
		return
	}
	r.read[path] = true
	local, _ := r.onThisHost(path)
	code := readStart(local, largestScript+1)
	if len(code) > largestScript {
		r.doubt(path + " is too long to read")
		return
	}
	r.script, r.code, r.at = path, "", syntax.NewPos(0, 1, 1)
	if firstLine, _, _ := strings.Cut(code, "\n"); strings.HasPrefix(firstLine, "#!") {
		r.addArguments(strings.Fields(firstLine[2:])...)
	}
	switch {
	case isSourced:
		r.addShell(code, r.zero)
	case isShell:
		r.addShell(code, path)
	default:
		r.addText(code, filepath.Dir(withoutLinks(path)))
	}
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }
