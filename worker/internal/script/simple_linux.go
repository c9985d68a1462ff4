package script

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/mapred/placeholder"
)

// Bash takes longer to start than many a tool does to deal with a small file. So, as in make, a
// line that is one program with plain arguments is started without it.

// builtins are bash's own commands. They come before any program or shipped file of the same name.
var builtins = strings.Fields(`. : [ alias bg bind break builtin caller cd command compgen complete compopt continue declare
	dirs disown echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile
	popd printf pushd pwd read readarray readonly return set shift shopt source suspend test times trap true type typeset
	ulimit umask unalias unset wait`)

// startSimple starts a simple command as bash would, and like bash sets $_ in env. It fails if
// anything is left to bash, an error too.
func (c command) startSimple(env variables, files stdio) (pid int, ok bool) {
	// The parser reads a CR as a space, and has stand-ins for bytes that are not UTF-8.
	if c.text == nil || len(c.text.File.Stmts) != 1 || !utf8.ValidString(c.text.Source) || strings.Contains(c.text.Source, "\r") {
		return 0, false
	}
	statement := c.text.File.Stmts[0]
	call, isCall := statement.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Assigns) > 0 || statement.Negated || statement.Background {
		return 0, false
	}
	var argv []string
	isPlain := true
	for _, word := range call.Args {
		argv = append(argv, c.plainText(word.Parts, false, &isPlain))
	}
	isSet := func(variable string) bool { return env[variable] != "" }
	if !isPlain || slices.Contains(builtins, argv[0]) || strings.Contains(env["PATH"], "~") ||
		slices.ContainsFunc([]string{"BASH_FUNC_" + argv[0] + "%%", "BASH_ENV", "BASHOPTS", "SHELLOPTS"}, isSet) {
		return 0, false
	}
	for _, redirect := range statement.Redirs {
		path := c.plainText(redirect.Word.Parts, false, &isPlain)
		// Only a placeholder will do: bash gives its own meaning to some other paths.
		if !isPlain || redirect.N != nil || redirect.Op != syntax.RdrIn && redirect.Op != syntax.RdrOut ||
			!slices.Contains([]string{c.env[placeholder.InVariable], c.env[placeholder.OutVariable]}, path) {
			return 0, false
		}
		descriptor, flags := 0, os.O_RDONLY
		if redirect.Op == syntax.RdrOut {
			descriptor, flags = 1, os.O_WRONLY|os.O_CREATE|os.O_TRUNC
		}
		file, err := os.OpenFile(path, flags, 0o666)
		if err != nil {
			return 0, false
		}
		defer file.Close()
		files[descriptor] = file
	}
	env["_"] = lookPath(argv[0], env["PATH"])
	pid, err := spawn(env["_"], argv, env, files)
	return pid, err == nil
}

// lookPath returns the program that bash would run for a name, or "".
func lookPath(name, searchPath string) string {
	if strings.Contains(name, "/") {
		return name
	}
	for dir := range strings.SplitSeq(searchPath, ":") {
		if path, err := exec.LookPath(cmp.Or(dir, ".") + "/" + name); err == nil {
			return path
		}
	}
	return ""
}

// plainText returns what some parts of a word stand for. It clears isPlain if they need any
// expansion but that of a quoted variable of this start.
func (c command) plainText(parts []syntax.WordPart, isQuoted bool, isPlain *bool) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text += part.Value
			*isPlain = *isPlain && !strings.Contains(part.Value, `\`) && (isQuoted || !strings.ContainsAny(part.Value, "*?[{~"))
		case *syntax.SglQuoted:
			text += part.Value
			*isPlain = *isPlain && !part.Dollar
		case *syntax.DblQuoted:
			text += c.plainText(part.Parts, true, isPlain)
			*isPlain = *isPlain && !part.Dollar
		case *syntax.ParamExp:
			if *isPlain = *isPlain && isQuoted && part.Short && part.Param != nil && c.env[part.Param.Value] != ""; *isPlain {
				text += c.env[part.Param.Value]
			}
		default:
			*isPlain = false
		}
	}
	return text
}
