package uses

import (
	"cmp"
	"io"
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

	shellName = regexp.MustCompile(`^(ba|da|z)?sh$`)
	// codeOption matches the options after which an interpreter takes code, as in perl -ne.
	codeOption = regexp.MustCompile(`^-[a-zA-Z0-9]{0,4}[ceE]$`)

	// wrappers run the command that follows their own arguments.
	wrappers = setOf("builtin", "busybox", "chrt", "command", "env", "exec", "flock", "ionice", "nice", "nohup",
		"parallel", "setsid", "stdbuf", "sudo", "taskset", "time", "timeout", "unbuffer", "xargs")
	// writers read none of their operands, and copiers do not read the last.
	writers = setOf("mkdir", "mktemp", "rm", "rmdir", "sleep", "tee", "touch")
	copiers = setOf("cp", "ln", "mv", "rsync")
	// pathTools work on a path, and not on what it leads to.
	pathTools = setOf("basename", "dirname", "readlink", "realpath")
)

func setOf(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

// run follows the start of a program.
func (s *shell) run(argv []string) {
	path, name, args := s.findProgram(argv[0]), filepath.Base(argv[0]), argv[1:]
	s.addLibraries()
	switch {
	case !isKnown(path):
		s.doubt("%s chooses a program only when it runs: %s", s.place, show(argv[0]))
	case path != "" && s.mustExist(path): // Otherwise it is not installed, or the shell's own.
		s.addProgram(path, args)
	}
	switch {
	case wrappers[name]:
		s.fork().runWrapped(name, args)
	case shellName.MatchString(name):
		s.runShell(name, args)
	case Interpreter.MatchString(name):
		s.runInterpreter(name, args)
	case pathTools[name]:
	case writers[name]:
		for _, arg := range args {
			s.written[arg] = true
		}
	case copiers[name] && len(args) > 1:
		s.addArguments(args[:len(args)-1])
	default:
		s.addArguments(args)
	}
}

// findProgram returns "" if PATH has none of that name.
func (s *shell) findProgram(name string) string {
	if strings.Contains(name, "/") || !isKnown(name) {
		return s.absolute(name)
	}
	return s.lookPath(name, isExecutable)
}

func (s *shell) lookPath(name string, suits func(string) bool) string {
	for dir := range strings.SplitSeq(s.get("PATH"), ":") {
		path := s.absolute(cmp.Or(dir, ".") + "/" + name)
		local, isShipped := s.onThisHost(path)
		if !isKnown(path) || suits(local) || isShipped && isFile(local) { // All shipped files are executable.
			return path
		}
	}
	return ""
}

// mustExist doubts a program or script that only a task can make or name.
func (s *shell) mustExist(path string) bool {
	local, isShipped := s.onThisHost(path)
	_, err := os.Stat(local)
	if err != nil && !isShipped {
		s.doubt("%s runs %s, which is not known or not there until it runs", s.place, show(path))
	}
	return err == nil
}

func (s *shell) runWrapped(wrapper string, args []string) {
	if wrapper == "command" && len(args) > 0 && strings.EqualFold(args[0], "-v") {
		s.addArguments(args)
		return
	}
	if wrapper == "xargs" || wrapper == "parallel" { // They put their input into the command.
		args = strings.Split(strings.ReplaceAll(strings.Join(args, "\x00"), "{}", unknown), "\x00")
	}
	for i, arg := range args {
		name, value, isAssignment := strings.Cut(arg, "=")
		follows := func(options ...string) bool { return i > 0 && slices.Contains(options, args[i-1]) }
		switch path := s.findProgram(arg); {
		case isAssignment && syntax.ValidName(name):
			s.export(name, value)
			s.addPath(value)
		case wrapper == "env" && name == "--chdir" && isAssignment:
			s.set("PWD", s.absolute(value))
		case wrapper == "env" && follows("-C", "--chdir"):
			s.set("PWD", s.absolute(arg))
		case wrapper == "env" && (arg == "-i" || arg == "-"):
			s.set("PATH", "/bin:/usr/bin")
		case isOption(arg), arg == "", wrapper == "xargs" && follows("-I"):
		case wrapper == "xargs" && s.isProgram(path):
			s.run(append(slices.Clone(args[i:]), unknown))
			return
		case !isKnown(path) || s.isProgram(path):
			s.run(args[i:])
			return
		}
	}
	s.addArguments(args)
	if len(args) > 0 && wrapper != "xargs" { // With no command, xargs prints.
		s.doubt("%s gives %s no program that can be found", s.place, wrapper)
	}
}

func (s *shell) isProgram(path string) bool {
	local, isShipped := s.onThisHost(path)
	return isShipped || isExecutable(local)
}

func (s *shell) runShell(shell string, args []string) {
	takesCode := false
	for i, arg := range args {
		isFlag := isOption(arg) || strings.HasPrefix(arg, "+")
		switch rest := args[i+1:]; {
		case isFlag:
			takesCode = takesCode || !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
		case i > 0 && len(args[i-1]) > 1 && strings.HasSuffix(strings.ToLower(args[i-1]), "o"): // -o pipefail
		case takesCode && len(rest) == 0:
			s.startShell(arg, shell, nil)
			return
		case takesCode:
			s.startShell(arg, rest[0], rest[1:])
			return
		default:
			path := s.absolute(arg)
			if !strings.Contains(arg, "/") && !s.isFile(path) {
				path = cmp.Or(s.lookPath(arg, isFile), path)
			}
			s.runShellScript(path, rest)
			s.addArguments(rest)
			return
		}
	}
	s.doubt("%s has %s read its commands from a pipe", s.place, shell)
}

func (s *shell) runShellScript(path string, args []string) {
	if code, found := s.readScript(path); found {
		script := s.fork()
		script.place, script.inFile = show(path), true
		script.startShell(code, path, args)
	}
}

// runInterpreter finds the script, or the module, among the arguments.
func (s *shell) runInterpreter(name string, args []string) {
	defer s.addArguments(args)
	for i, arg := range args {
		previous := ""
		if i > 0 {
			previous = args[i-1]
		}
		switch path := s.absolute(arg); {
		case OperandIsCode.MatchString(name) && previous != "-f", isOption(arg):
		case previous == "-m" && isKnown(arg):
			s.addText("import "+arg, s.get("PWD"))
			return
		case codeOption.MatchString(previous) && strings.Trim(arg, unknown+commandOutput) != "":
			return
		case !isKnown(path) || s.isFile(path) || !isOption(previous): // Otherwise it is an option's value.
			if code, found := s.readScript(path); found {
				s.addText(code, dirOfScript(path))
			}
			if previous != "-f" {
				return
			}
		}
	}
}

// dirOfScript returns where an interpreter looks for a script's modules.
func dirOfScript(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return filepath.Dir(path)
}

// readScript adds a file that is run as a script, and returns its text.
func (s *shell) readScript(path string) (code string, found bool) {
	if !s.mustExist(path) {
		return "", false
	}
	s.read[path] = true
	local, _ := s.onThisHost(path)
	if !isFile(local) {
		s.addPath(path)
		return "", false
	}
	s.addFile(path, Program)
	code = readStart(local, largestScript+1)
	if len(code) > largestScript {
		s.doubt("%s is too long to follow", show(path))
	}
	return code, len(code) <= largestScript
}

// addProgram adds an executable, and follows it if it is a script.
func (s *shell) addProgram(path string, args []string) {
	s.addFile(path, Program)
	s.read[path] = true
	local, _ := s.onThisHost(path)
	if strings.HasPrefix(filepath.Base(path), "python") {
		s.addPythonPackages(path)
	}
	if isInstalled(local) || s.depth == mostDepth {
		return
	}
	const longestFirstLine = 256
	start := readStart(local, longestFirstLine)
	firstLine, _, _ := strings.Cut(start, "\n")
	child := s.fork()
	child.depth++
	if command, found := strings.CutPrefix(firstLine, "#!"); found && strings.TrimSpace(command) != "" {
		child.run(slices.Concat(strings.Fields(command), []string{path}, args))
		if !namesInterpreter(command) {
			child.addText(ScriptText(local), dirOfScript(path))
		}
	} else if !strings.Contains(start, "\x00") { // The shell runs it.
		child.runShellScript(path, args)
	}
}

func namesInterpreter(command string) bool {
	return slices.ContainsFunc(strings.Fields(command), func(word string) bool {
		return Interpreter.MatchString(filepath.Base(word))
	})
}

// isInstalled reports whether a program belongs to the system, to conda or to a version
// manager. Such a script is taken as a whole, like a compiled program.
func isInstalled(path string) bool {
	dir := filepath.Dir(path)
	_, err := os.Stat(dir + "/../conda-meta")
	return err == nil || filepath.Base(dir) == "shims" || systemPath.MatchString(path)
}

func readStart(path string, size int64) string {
	file, err := os.Open(path)
	if err != nil {
		return "" // A task cannot read it either.
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size))
	return string(start)
}

func (s *shell) isFile(path string) bool {
	local, _ := s.onThisHost(path)
	return isFile(local)
}

func (s *shell) isDir(path string) bool {
	local, _ := s.onThisHost(path)
	info, err := os.Stat(local)
	return err == nil && info.IsDir()
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
