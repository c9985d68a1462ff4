package uses

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/printable"
)

// mostSteps and mostDepth end the reading of scripts that loop or call each other.
const mostSteps, mostDepth = 20_000, 20

// A shell is the state of one of a task's shells. It takes every branch.
type shell struct {
	*List
	place     string // what is being read, for a doubt
	inFile    bool   // it is a script, and not the text of the job's command
	depth     int
	vars      map[string]expand.Variable
	functions map[string]*syntax.Stmt
	active    []string // the functions that have been called and have not returned
	printed   string   // its standard output so far
}

// startShell follows code in a new shell.
func (s *shell) startShell(code, name string, args []string) {
	child := s.fork()
	child.functions, child.active = map[string]*syntax.Stmt{}, nil
	for name, variable := range child.vars {
		if !variable.Exported { // It may have been, by "set -a".
			child.set(name, unknown)
		}
	}
	child.set("0", name)
	child.set("BASH_SOURCE", name)
	child.setArguments(args)
	for name, variable := range s.vars { // as from "export -f"
		if function, found := strings.CutPrefix(strings.TrimSuffix(name, "%%"), "BASH_FUNC_"); found {
			child.followText(function + " " + variable.Str)
			s.called[child.functions[function]] = true
		}
	}
	if setup := child.vars["BASH_ENV"].Str; setup != "" {
		child.source(setup)
	}
	child.followText(code)
	for _, name := range slices.Sorted(maps.Keys(child.functions)) {
		if !s.called[child.functions[name]] { // A trap or a child may call it.
			child.callFunction(name, []string{unknown})
		}
	}
}

func (s *shell) followText(code string) {
	s.addWords(code)
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	switch {
	case err != nil:
		s.doubt("%s cannot be read as shell: %v", s.place, err)
	case s.depth == mostDepth:
		s.doubt("%s starts too many shells within each other", s.place)
	default:
		s.depth++
		s.follow(file.Stmts...)
		s.depth--
	}
}

func (s *shell) follow(statements ...*syntax.Stmt) {
	for _, statement := range statements {
		if s.steps++; s.steps > mostSteps {
			s.doubt("the job's scripts are too long to follow")
			return
		}
		if statement.Background {
			syntax.Walk(statement, s.fork().visit)
		} else {
			syntax.Walk(statement, s.visit)
		}
	}
}

// visit follows a node, or returns true to have its children visited in order.
func (s *shell) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.CallExpr:
		s.call(n)
	case *syntax.DeclClause:
		s.declare(n)
	case *syntax.FuncDecl:
		s.functions[n.Name.Value] = n.Body
	case *syntax.Redirect:
		s.redirect(n)
	case *syntax.BinaryCmd:
		s.followBinary(n)
	case *syntax.Block:
		s.follow(n.Stmts...)
	case *syntax.Subshell:
		s.fork().follow(n.Stmts...)
		s.printed += commandOutput
	case *syntax.IfClause:
		s.follow(n.Cond...)
		s.maybe(func() { s.follow(n.Then...) })
		if n.Else != nil {
			s.maybe(func() { s.visit(n.Else) })
		}
	case *syntax.CaseItem:
		s.maybe(func() { s.follow(n.Stmts...) })
	case *syntax.WhileClause:
		s.loop(slices.Concat(n.Cond, n.Do))
	case *syntax.ForClause:
		syntax.Walk(n.Loop, s.visit)
		s.loop(n.Do)
	case *syntax.WordIter:
		items := s.fields(n.Items...)
		s.addArguments(items)
		s.set(n.Name.Value, oneOf(items...))
	case *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		s.forgetNamesIn(n)
		return true
	case *syntax.Word: // It is in a test, a case or some arithmetic.
		s.addMarker(s.literal(n))
	default:
		return true
	}
	return false
}

// loop follows a body twice, since the second round sees what the first has changed.
func (s *shell) loop(body []*syntax.Stmt) {
	for range 2 {
		s.maybe(func() { s.follow(body...) })
	}
}

func (s *shell) followBinary(n *syntax.BinaryCmd) {
	if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
		s.fork().follow(n.X)
		s.fork().follow(n.Y)
		s.printed += commandOutput
		return
	}
	// In "a && b && c", c runs only after b has.
	first, rest := n.X, []*syntax.Stmt{n.Y}
	for n.Op == syntax.AndStmt {
		left, ok := first.Cmd.(*syntax.BinaryCmd)
		if !ok || left.Op != syntax.AndStmt {
			break
		}
		first, rest = left.X, slices.Insert(rest, 0, left.Y)
	}
	s.follow(first)
	s.maybe(func() { s.follow(rest...) })
}

func (s *shell) redirect(r *syntax.Redirect) {
	switch target := s.literal(r.Word); r.Op {
	case syntax.RdrIn, syntax.RdrInOut:
		s.doubtOutputIn("<", target)
		fallthrough
	case syntax.WordHdoc:
		s.addArguments([]string{target})
	case syntax.Hdoc, syntax.DashHdoc:
		s.addText(s.literal(r.Hdoc), s.get("PWD"))
	default:
		s.written[target] = true
	}
}

func (s *shell) declare(n *syntax.DeclClause) {
	for _, a := range n.Args {
		if a.Name == nil && (!isOption(a.Value.Lit()) || a.Value.Lit() == "-n") {
			s.fields(a.Value)
			s.doubt("%s sets variables whose names are known only when it runs", s.place)
		}
		s.assign(a)
		if a.Name != nil && n.Variant.Value == "export" {
			s.export(a.Name.Value, s.get(a.Name.Value))
		}
	}
}

func (s *shell) call(n *syntax.CallExpr) {
	argv := s.fields(n.Args...)
	if len(argv) == 0 {
		for _, a := range n.Assigns {
			s.assign(a)
		}
		return
	}
	before := maps.Clone(s.vars)
	for _, a := range n.Assigns {
		s.assign(a)
		s.export(a.Name.Value, s.get(a.Name.Value))
	}
	s.printed += s.outputOf(argv)
	if s.functions[argv[0]] != nil {
		s.callFunction(argv[0], argv[1:])
	} else if !s.callBuiltin(argv[0], argv[1:]) {
		if !writers[argv[0]] {
			s.doubtOutputIn(argv[0], argv[1:]...)
		}
		s.run(argv)
	}
	for _, a := range n.Assigns {
		s.vars[a.Name.Value] = before[a.Name.Value]
	}
}

// doubtOutputIn doubts arguments that another command prints, since they may name any
// file. In scripts, where they are mostly pieces of records, it lets them pass.
func (s *shell) doubtOutputIn(command string, args ...string) {
	if !s.inFile && strings.Contains(strings.Join(args, ""), commandOutput) {
		s.doubt("%s gives %s the output of another command", s.place, show(command))
	}
}

func (s *shell) callFunction(name string, args []string) {
	if slices.Contains(s.active, name) {
		return
	}
	callers, active := s.vars["@"], s.active
	s.called[s.functions[name]], s.active = true, append(slices.Clip(active), name)
	s.maybe(func() { // It may return early, and its variables may be local.
		s.setArguments(args)
		s.follow(s.functions[name])
		s.vars["@"] = callers
	})
	s.active = active
}

// callBuiltin reports whether the shell itself carries out a command.
func (s *shell) callBuiltin(name string, args []string) bool {
	operands := slices.DeleteFunc(slices.Clone(args), isOption)
	switch name {
	case "cd":
		s.doubtOutputIn(name, args...)
		s.set("PWD", s.absolute(append(operands, s.get("HOME"))[0]))
		if slices.Contains(args, "-") {
			s.set("PWD", unknown)
		}
	case "pushd", "popd":
		s.set("PWD", unknown)
	case ".", "source":
		s.source(append(operands, unknown)[0])
	case "eval", "alias":
		s.doubt("%s uses %s", s.place, name)
		s.followText(strings.Join(args, " "))
	case "shift":
		s.set("@", unknown)
	case "set":
		if slices.Contains(args, "--") || len(args) > 0 && !isOption(args[0]) && !strings.HasPrefix(args[0], "+") {
			s.addArguments(operands)
			s.set("@", unknown)
		}
	case "unset":
		for _, name := range operands {
			s.vars[name] = expand.Variable{}
		}
	case "read", "mapfile", "readarray", "getopts":
		for _, name := range slices.DeleteFunc(operands, func(name string) bool { return !syntax.ValidName(name) }) {
			s.set(name, unknown)
		}
	case "test", "[":
		for _, operand := range operands {
			s.addMarker(operand)
		}
	case "echo", "printf", "trap", "type":
		if len(args) > 1 && name == "printf" && args[0] == "-v" {
			s.set(args[1], unknown)
		}
		s.addArguments(slices.DeleteFunc(operands, func(arg string) bool { return s.isDir(s.absolute(arg)) }))
	case ":", "true", "false", "exit", "return", "break", "continue", "wait", "kill", "pwd", "umask", "ulimit", "shopt":
	default:
		return false
	}
	return true
}

// source follows a file in this shell.
func (s *shell) source(name string) {
	path := s.absolute(name)
	if !strings.Contains(name, "/") {
		path = cmp.Or(s.lookPath(name, isFile), path)
	}
	// A virtualenv's script has too many branches to follow, and its effect is known.
	if bin := filepath.Dir(path); filepath.Base(path) == "activate" && isFile(bin+"/../pyvenv.cfg") {
		s.set("PATH", bin+":"+s.get("PATH"))
		s.addFile(path, Program)
		return
	}
	place, inFile, outer := s.place, s.inFile, s.vars["BASH_SOURCE"]
	if code, found := s.readScript(path); found {
		s.place, s.inFile = show(path), true
		s.set("BASH_SOURCE", path)
		s.followText(code)
	}
	s.place, s.inFile, s.vars["BASH_SOURCE"] = place, inFile, outer
}

// outputOf knows the few commands with which scripts work out their paths.
func (s *shell) outputOf(argv []string) string {
	operands := slices.DeleteFunc(slices.Clone(argv[1:]), isOption)
	switch name := argv[0]; {
	case name == "cd":
		return ""
	case name == "pwd":
		return s.get("PWD") + "\n"
	case len(operands) == 0 || !pathTools[name]:
	case !isKnown(operands[0]):
		return operands[0] + "\n"
	case len(operands) > 1:
	case name == "dirname":
		return filepath.Dir(strings.TrimSuffix(operands[0], "/")) + "\n"
	case name == "basename":
		return filepath.Base(operands[0]) + "\n"
	case name == "realpath" || slices.Contains(argv, "-f"):
		path := s.absolute(operands[0])
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		return path + "\n"
	}
	return commandOutput
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

// show returns a word or path as a user would know it.
func show(word string) string {
	return printable.Short(strings.NewReplacer(TaskDir+"/", "", unknown, "...", commandOutput, "$(...)").Replace(word), 200)
}
