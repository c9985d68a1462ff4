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
func (s *scope) run(argv []string) []string {
	name, args := filepath.Base(argv[0]), argv[1:]
	programs := s.programs(argv[0])
	if strings.Contains(argv[0], "/") || !isKnown(name) { // Any other may be the shell's own.
		s.mustFind(programs)
	}
	for _, path := range programs {
		s.addScript(path, Program)
	}
	if function := s.vars["BASH_FUNC_"+name+"%%"]; function != "" { // as from "export -f"
		s.addShell(name+function, s.zero)
	}
	isShell := shellName.MatchString(name)
	isWrapper := wrappers.MatchString(name) && len(args) > 0 && args[0] != "-v"
	for i, arg := range args {
		switch previous := argv[i]; {
		case name == "env" && isOption(arg):
			s.doubtHere("gives env an option")
		case strings.HasPrefix(name, "python") && moduleOption.MatchString(arg):
			module := cmp.Or(moduleOption.ReplaceAllString(arg, ""), slices.Concat(args[i+1:], []string{unknown})[0])
			if s.addText("import "+module, "."); !isKnown(module) {
				s.mustFind(nil)
			}
			return args
		case isOption(arg), isWrapper && (previous == "-I" || strings.Contains(arg, "=")):
		case isWrapper && (!isKnown(arg) || len(s.programs(arg)) > 0):
			return slices.Concat(args[:i], s.run(args[i:]))
		case !isShell && !Interpreter.MatchString(name), OperandIsCode.MatchString(name) && previous != "-f":
		case isShell && isOption(previous) && strings.HasSuffix(previous, "o"): // -o pipefail
		case isShell && slices.ContainsFunc(args[:i], shellOption.MatchString):
			s.addShell(arg, "")
			return args[i+1:]
		case !isShell && codeOption.MatchString(previous) && strings.Trim(arg, unknown+somePath) != "":
			return args
		case isShell || !isKnown(arg) || len(s.paths(arg)) > 0 || !isOption(previous): // Or else it is an option's value.
			for _, path := range s.mustFind(append(s.paths(arg), s.programs(arg)...)) {
				s.addFile(path, Program)
				s.readScript(path, isShell, name == "." || name == "source")
			}
			if previous != "-f" {
				return args
			}
		}
	}
	if isShell || isWrapper && name != "xargs" { // With no command, xargs prints.
		s.doubtHere("gives %s no program that can be found", name)
	}
	return args
}

// mustFind doubts a program or directory that only a task can make or name.
func (s *scope) mustFind(paths []string) []string {
	if len(paths) == 0 {
		s.doubtHere("needs a program or directory that is not known, or not there, until it runs")
	}
	return paths
}

// addScript adds a file, and reads it if it looks like a script. One that belongs to the
// system, to conda or to a version manager is taken as a whole, like a compiled program.
func (s *scope) addScript(path string, kind Kind) {
	s.addFile(path, kind)
	if strings.HasPrefix(filepath.Base(path), "python") {
		s.addPythonPackages(path)
	}
	local, _ := s.onThisHost(path)
	_, notConda := os.Stat(filepath.Dir(local) + "/../conda-meta")
	if notConda == nil || filepath.Base(filepath.Dir(local)) == "shims" || systemPath.MatchString(local) {
		return
	}
	const longestFirstLine = 256
	start := readStart(local, longestFirstLine)
	switch firstLine, _, _ := strings.Cut(start, "\n"); {
	case strings.HasPrefix(firstLine, "#!"):
		s.readScript(path, shellName.MatchString(firstLine), false)
	case slices.Contains(scriptSuffixes, filepath.Ext(path)):
		s.readScript(path, shellName.MatchString(filepath.Ext(path)[1:]), false)
	case kind == Program && !strings.Contains(start, "\x00"):
		s.readScript(path, true, false)
	}
}

func (s *scope) readScript(path string, isShell, isSourced bool) {
	// A virtualenv's script would raise doubts, and its effect is known.
	if bin := filepath.Dir(path); filepath.Base(path) == "activate" && isFile(bin+"/../pyvenv.cfg") {
		s.set("PATH", bin)
		return
	}
	if s.read[path] || !s.step() {
		return
	}
	s.read[path] = true
	local, _ := s.onThisHost(path)
	code := readStart(local, largestScript+1)
	if len(code) > largestScript {
		s.doubt("%s is too long to read", path)
		return
	}
	script := *s
	script.script, script.code, script.at = path, "", syntax.NewPos(0, 1, 1)
	if firstLine, _, _ := strings.Cut(code, "\n"); strings.HasPrefix(firstLine, "#!") {
		script.addArguments(strings.Fields(firstLine[2:])...)
	}
	switch {
	case isSourced:
		script.addShell(code, s.zero)
	case isShell:
		script.addShell(code, path)
	default:
		script.addText(code, filepath.Dir(withoutLinks(path)))
	}
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }
