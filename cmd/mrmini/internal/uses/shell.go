package uses

import (
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// addShell adds what shell code names. zero is its $0.
func (r reader) addShell(code, zero string) {
	if r.read[r.script+code] || !r.step() {
		return
	}
	r.read[r.script+code] = true
	isOutermost := r.code == "" // A doubt within "sh -c" is placed at that command.
	r.code, r.zero = code, zero
	r.addWords(code)
	if setup := r.vars["BASH_ENV"]; setup != "" {
		r.run([]string{"source", setup})
	}
	text, err := shell.Parse(code)
	if err != nil || !utf8.ValidString(code) { // Its words would not expand to the bytes that they hold.
		r.doubtHere("cannot be read as shell")
		return
	}
	handled := map[syntax.Node]bool{} // the words that have a role
	for _, statement := range text.File.Stmts {
		surelyRuns := false // It is an assignment, and a whole statement of the top level.
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			surelyRuns = len(command.Args) == 0
		case *syntax.DeclClause:
			surelyRuns = true
		}
		for node := range syntax.Preorder(statement) {
			if isOutermost {
				r.at = node.Pos()
			}
			_, isSubstitution := node.(*syntax.CmdSubst)
			if surelyRuns = surelyRuns && !isSubstitution; !handled[node] {
				for _, word := range r.addNode(node, surelyRuns) {
					handled[word] = true
				}
			}
		}
	}
}

// addNode returns the words in a node that it has dealt with.
func (r reader) addNode(node syntax.Node, surelyRuns bool) (handled []*syntax.Word) {
	switch n := node.(type) {
	case *syntax.CallExpr:
		for _, assignment := range n.Assigns { // They come before the command.
			r.addNode(assignment, surelyRuns)
		}
		if argv := r.fields(n.Args...); len(argv) > 0 && r.step() {
			r.addCall(argv)
		}
		return n.Args
	case *syntax.Assign:
		switch {
		case n.Name == nil && (!isOption(n.Value.Lit()) || n.Value.Lit() == "-n"):
			r.doubtHere("sets variables whose names are known only when it runs")
		case n.Array != nil || n.Append || n.Index != nil:
			r.assign(n.Name.Value, countedPath+r.literal(n.Value), false)
		case !n.Naked:
			r.assign(n.Name.Value, r.literal(n.Value), surelyRuns)
		}
		return []*syntax.Word{n.Value}
	case *syntax.ArrayElem:
		if n.Value != nil {
			r.addArguments(r.fields(n.Value)...)
		}
	case *syntax.WordIter:
		r.addArguments(r.fields(n.Items...)...)
		r.assign(n.Name.Value, countedPath, false)
	case *syntax.ParamExp:
		if !hasDefault(n) {
			break
		}
		value, byDefault := r.get(n.Param.Value), r.literal(n.Exp.Word)
		if value == "" && strings.Contains(n.Exp.Op.String(), "=") {
			r.assign(n.Param.Value, byDefault, false)
		} else if value != "" && value != byDefault { // It may not be set here.
			r.addArguments(byDefault)
		}
		return []*syntax.Word{n.Exp.Word}
	case *syntax.UnaryTest:
		if word, ok := n.X.(*syntax.Word); ok {
			r.addCall([]string{"test", r.literal(word)})
			return []*syntax.Word{word}
		}
	case *syntax.Redirect:
		switch target := r.literal(n.Word); n.Op {
		case syntax.RdrIn, syntax.RdrInOut:
			r.addArguments(target)
		case syntax.WordHdoc:
			return nil
		default:
			r.written[target] = true
		}
		return []*syntax.Word{n.Word}
	case *syntax.Word: // It is a pattern, a here-document, or part of some arithmetic, which may assign it.
		if syntax.ValidName(n.Lit()) {
			r.assign(n.Lit(), someText, false)
		}
		r.addCall([]string{"echo", r.literal(n)})
	}
	return nil
}

func (r reader) addCall(argv []string) {
	operands := slices.DeleteFunc(slices.Clone(argv[1:]), isOption)
	switch name := argv[0]; {
	case r.IsEach && name == "cd" && slices.Equal(operands, []string{"{out}"}): // It holds only what the task makes.
	case name == "cd" || name == "pushd":
		dir := append(operands, r.get("HOME"))[0]
		r.search("PWD", r.mustFind(r.paths(dir))...)
	case name == "eval" || name == "alias":
		r.doubtHere("uses " + name)
		r.addArguments(operands...)
	case name == "test" || name == "[":
		for _, operand := range operands {
			for _, path := range slices.DeleteFunc(r.paths(operand), r.isOutput) {
				r.addFile(path, Marker)
			}
		}
	case slices.Contains([]string{"getopts", "mapfile", "read", "readarray", "unset"}, name):
		for _, variable := range operands {
			r.assign(variable, someText, false)
		}
	case name == "printf" && len(operands) > 0 && argv[1] == "-v":
		r.assign(operands[0], oneOf(operands[1:]...), false)
	case name == "echo" || name == "printf": // A pipe may hand it to any program.
		for _, text := range argv[1:] {
			r.add(text, noDir)
			r.addText(text, ".")
		}
	case slices.Contains([]string{"mkdir", "mktemp", "rm", "rmdir", "sleep", "tee", "touch"}, name):
		for _, operand := range r.run(argv) {
			r.written[operand] = true
		}
	case slices.Contains([]string{"basename", "dirname", "readlink", "realpath"}, name):
		r.run(argv)
	case slices.Contains([]string{"cp", "ln", "mv", "rsync"}, name) && len(operands) > 1 && !namesTarget(argv):
		r.addArguments(r.run(argv[:len(argv)-1])...)
	default:
		for i, arg := range argv[1:] {
			if name, value, found := strings.Cut(arg, "="); found && slices.Contains(argv[:i+1], "env") {
				r.assign(name, value, false)
			}
		}
		if slices.Contains(argv, "xargs") || slices.Contains(argv, "parallel") { // They add their input.
			argv = strings.Split(strings.ReplaceAll(strings.Join(argv, "\x00"), "{}", someText), "\x00")
			if slices.ContainsFunc(operands, func(arg string) bool { return len(r.programs(arg)) > 0 }) {
				argv = append(argv, someText)
			}
		}
		r.addArguments(r.run(argv)...)
	}
}

// namesTarget reports whether an option may tell cp or its like where to write, as -t does.
func namesTarget(argv []string) bool {
	return slices.ContainsFunc(argv, func(arg string) bool { return isOption(arg) && strings.Contains(arg, "t") })
}
