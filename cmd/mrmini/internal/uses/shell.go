package uses

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// targetOption matches the option, without its value, that tells cp, ln or mv where to write.
var targetOption = regexp.MustCompile(`^(-[a-su-zA-Z]*t|--t[a-z-]*)`)

// addShell adds what shell code names. zero is its $0.
func (s *scope) addShell(code, zero string) {
	if s.read[s.script+code] || !s.step() {
		return
	}
	s.read[s.script+code] = true
	defer func(outer scope) { *s = outer }(*s)
	isOutermost := s.code == "" // A doubt within "sh -c" is placed at that command.
	s.code, s.zero = code, zero
	s.addWords(code)
	if setup := s.vars["BASH_ENV"]; setup != "" {
		s.run([]string{"source", setup})
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(code), "")
	if err != nil {
		s.doubtHere("cannot be read as shell")
		return
	}
	handled := map[syntax.Node]bool{} // the words that have a role
	for _, statement := range file.Stmts {
		surelyRuns := false // It is an assignment, and a whole statement of the top level.
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			surelyRuns = len(command.Args) == 0
		case *syntax.DeclClause:
			surelyRuns = true
		}
		for node := range syntax.Preorder(statement) {
			if isOutermost {
				s.at = node.Pos()
			}
			_, isSubstitution := node.(*syntax.CmdSubst)
			if surelyRuns = surelyRuns && !isSubstitution; !handled[node] {
				for _, word := range s.addNode(node, surelyRuns) {
					handled[word] = true
				}
			}
		}
	}
}

// addNode returns the words in a node that it has dealt with.
func (s *scope) addNode(node syntax.Node, surelyRuns bool) (handled []*syntax.Word) {
	switch n := node.(type) {
	case *syntax.CallExpr:
		for _, assignment := range n.Assigns { // They come before the command.
			s.addNode(assignment, surelyRuns)
		}
		if argv := s.fields(n.Args...); len(argv) > 0 && s.step() {
			s.addCall(argv)
		}
		return n.Args
	case *syntax.Assign:
		switch {
		case n.Name == nil && (!isOption(n.Value.Lit()) || n.Value.Lit() == "-n"):
			s.doubtHere("sets variables whose names are known only when it runs")
		case n.Array != nil || n.Append || n.Index != nil:
			s.assign(n.Name.Value, somePath+s.literal(n.Value), false)
		case !n.Naked:
			s.assign(n.Name.Value, s.literal(n.Value), surelyRuns)
		}
		return []*syntax.Word{n.Value}
	case *syntax.ArrayElem:
		if n.Value != nil {
			s.addArguments(s.fields(n.Value)...)
		}
	case *syntax.WordIter:
		s.addArguments(s.fields(n.Items...)...)
		s.assign(n.Name.Value, somePath, false)
	case *syntax.ParamExp:
		if !hasDefault(n) {
			break
		}
		value, byDefault := s.get(n.Param.Value), s.literal(n.Exp.Word)
		if value == "" && strings.Contains(n.Exp.Op.String(), "=") {
			s.assign(n.Param.Value, byDefault, false)
		} else if value != "" && value != byDefault { // It may not be set here.
			s.addArguments(byDefault)
		}
		return []*syntax.Word{n.Exp.Word}
	case *syntax.UnaryTest:
		if word, ok := n.X.(*syntax.Word); ok {
			s.addCall([]string{"test", s.literal(word)})
			return []*syntax.Word{word}
		}
	case *syntax.Redirect:
		switch target := s.literal(n.Word); n.Op {
		case syntax.RdrIn, syntax.RdrInOut:
			s.addArguments(target)
		case syntax.WordHdoc:
			return nil
		default:
			s.written[target] = true
		}
		return []*syntax.Word{n.Word}
	case *syntax.Word: // It is a pattern, a here-document, or part of some arithmetic, which may assign it.
		if syntax.ValidName(n.Lit()) {
			s.assign(n.Lit(), unknown, false)
		}
		s.addCall([]string{"echo", s.literal(n)})
	}
	return nil
}

func (s *scope) addCall(argv []string) {
	operands := slices.DeleteFunc(slices.Clone(argv[1:]), isOption)
	switch name := argv[0]; {
	case name == "cd" || name == "pushd":
		dir := append(operands, s.get("HOME"))[0]
		s.search("PWD", s.mustFind(s.paths(dir))...)
	case name == "eval" || name == "alias":
		s.doubtHere("uses %s", name)
		s.addArguments(operands...)
	case name == "test" || name == "[":
		for _, operand := range operands {
			for _, path := range slices.DeleteFunc(s.paths(operand), s.isOutput) {
				s.addFile(path, Marker)
			}
		}
	case slices.Contains([]string{"getopts", "mapfile", "read", "readarray", "unset"}, name):
		for _, variable := range operands {
			s.assign(variable, unknown, false)
		}
	case name == "printf" && len(operands) > 0 && argv[1] == "-v":
		s.assign(operands[0], oneOf(operands[1:]...), false)
	case name == "echo" || name == "printf": // A pipe may hand it to any program.
		for _, text := range argv[1:] {
			s.addMentioned(text, false)
			s.addText(text, ".")
		}
	case slices.Contains([]string{"mkdir", "mktemp", "rm", "rmdir", "sleep", "tee", "touch"}, name):
		for _, operand := range s.run(argv) {
			s.written[operand] = true
		}
	case slices.Contains([]string{"basename", "dirname", "readlink", "realpath"}, name):
		s.run(argv)
	case slices.Contains([]string{"cp", "ln", "mv", "rsync"}, name) && len(operands) > 1:
		target := len(argv) - 1
		if at := slices.IndexFunc(argv, targetOption.MatchString); at > 0 && name != "rsync" {
			if target = at; targetOption.FindString(argv[at]) == argv[at] {
				target = min(at+1, len(argv)-1)
			}
		}
		s.addArguments(s.run(slices.Delete(argv, target, target+1))...)
	default:
		for i, arg := range argv[1:] {
			if name, value, found := strings.Cut(arg, "="); found && slices.Contains(argv[:i+1], "env") {
				s.assign(name, value, false)
			}
		}
		if slices.Contains(argv, "xargs") || slices.Contains(argv, "parallel") { // They add their input.
			argv = strings.Split(strings.ReplaceAll(strings.Join(argv, "\x00"), "{}", unknown), "\x00")
			if slices.ContainsFunc(operands, func(arg string) bool { return len(s.programs(arg)) > 0 }) {
				argv = append(argv, unknown)
			}
		}
		s.addArguments(s.run(argv)...)
	}
}
