// Package placeholder gives {in} and {out} their meaning in the command of "mrmini each".
//
// A file's name never becomes part of the command's text. Each placeholder is replaced, once for
// all files, by a variable that is quoted as its place needs. In text for a further shell, as after
// `sh -c`, it is that shell which expands the variable.
//
// Text for any other program, as after `python3 -c`, must hold the name itself. So a command with
// such text refuses the names that could end a string there.
package placeholder

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/shell"
)

// The variables that stand for the placeholders.
const (
	InVariable  = "MRMINI_IN"
	OutVariable = "MRMINI_OUT"
)

var (
	// The first two forms are the shell's own, and are left as they are.
	placeholders = regexp.MustCompile(`[$\\]?\{(in|out)\}`)
	// While the command is read, a token takes the place of each. It is plain text to any shell, and
	// its dot ends the name of a variable before it.
	tokens = regexp.MustCompile(`\.(MRMINI_IN|MRMINI_OUT)_PLACE_\d+_`)

	namesIn  = regexp.MustCompile(`\b` + InVariable + `\b`)
	namesOut = regexp.MustCompile(`\b` + OutVariable + `\b`)

	// These match the words of a command, each with a space after it, if the next is shell code.
	evaluates  = regexp.MustCompile(`^((builtin|command) )*(eval|trap) `)
	startsCode = regexp.MustCompile(`(^|[ /])(a|ba|da|k|z)?sh ([-+]\S*[oO] \w+ |[-+]\S* )*-[a-z]*c[a-z]* ([-+]\S*[oO] \w+ |[-+]\S* )*$`)
)

// A Command is a line of shell with its placeholders replaced.
type Command struct {
	Argv          []string
	HasIn, HasOut bool

	// inCode names, by variable, a program that gets it within a longer text.
	inCode map[string]string
}

// codeMarks are in a word that is more than a path with a prefix or a suffix.
const codeMarks = " \t\n'\"(;|&^<>"

// Parse takes a command that runs a line of shell.
func Parse(argv []string) (*Command, error) {
	line, _ := shell.Line(argv)
	c, count := &Command{inCode: map[string]string{}}, 0
	line = placeholders.ReplaceAllStringFunc(line, func(found string) string {
		variable := map[string]string{"{in}": InVariable, "{out}": OutVariable}[found]
		if variable == "" {
			return found
		}
		count++
		return fmt.Sprintf(".%s_PLACE_%d_", variable, count)
	})
	if count > 0 {
		replacements, err := c.read(line)
		if err != nil {
			return nil, fmt.Errorf("cannot tell where {in} and {out} stand in the command: %w", err)
		}
		line = tokens.ReplaceAllStringFunc(line, func(token string) string { return replacements[token] })
	}
	// A command may also name the variables itself. A placeholder in a comment is gone.
	c.Argv, c.HasIn, c.HasOut = shell.Argv(line), namesIn.MatchString(line), namesOut.MatchString(line)
	return c, nil
}

// read returns what is to replace each token in some shell text.
func (c *Command) read(source string) (map[string]string, error) {
	text, err := shell.Parse(source)
	if err != nil {
		return nil, err
	}
	// A further shell's text is met before the words that hold it.
	replacements, forInnerShell := map[string]string{}, map[string]string{}
	replace := func(literal, closing, opening string) {
		for _, token := range tokens.FindAllString(literal, -1) {
			word := `"$` + variableOf(token) + `"`
			if inner, found := forInnerShell[token]; found {
				word = shell.Quote(inner)
			}
			if replacements[token] == "" {
				replacements[token] = closing + word + opening
			}
		}
	}
	piped := map[syntax.Node]bool{}
	for node := range syntax.Preorder(text.File) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			for within := range syntax.Preorder(node.X) {
				piped[within] = piped[within] || node.Op == syntax.Pipe || node.Op == syntax.PipeAll
			}
		case *syntax.CallExpr:
			err = errors.Join(err, c.readCall(text, node, piped[node], forInnerShell))
		case *syntax.Redirect:
			err = errors.Join(err, c.readDocument(text, node, replacements))
		case *syntax.DblQuoted:
			for _, part := range node.Parts {
				if literal, isLiteral := part.(*syntax.Lit); isLiteral {
					replace(literal.Value, `"`, `"`)
				}
			}
		case *syntax.SglQuoted:
			replace(node.Value, "'", map[bool]string{false: "'", true: "$'"}[node.Dollar])
		case *syntax.Lit:
			replace(node.Value, "", "")
		}
	}
	return replacements, err
}

func variableOf(token string) string { return tokens.FindStringSubmatch(token)[1] }

// readCall finds the arguments that are code.
func (c *Command) readCall(text *shell.Text, call *syntax.CallExpr, isPiped bool, forInnerShell map[string]string) error {
	var words []string
	for _, word := range call.Args {
		// What the word's own $(...) holds is read by this shell.
		words = append(words, text.Unquoted(withoutSubstitutions(word)))
	}
	for i, word := range words {
		own := tokens.FindAllString(word, -1)
		before, prints := strings.Join(words[:i], " ")+" ", words[0] == "echo" || words[0] == "printf"
		isRemote := slices.ContainsFunc(words[:i], func(word string) bool { return path.Base(word) == "ssh" })
		switch {
		case len(own) == 0:
		case (evaluates.MatchString(before) || startsCode.MatchString(before)) && !isRemote:
			inner, err := c.read(word)
			if err != nil {
				return err
			}
			for _, token := range own {
				forInnerShell[token] = inner[token]
			}
		case isRemote || !prints && strings.ContainsAny(word, codeMarks):
			c.noteInCode(word, words[0])
		case prints && isPiped && strings.ContainsAny(printedText(words), codeMarks):
			c.noteInCode(word, "a pipe")
		}
	}
	return nil
}

// printedText returns the characters that a call of echo or printf can print.
func printedText(words []string) string {
	if words[0] == "printf" {
		return strings.Join(words[1:], "")
	}
	return strings.Join(slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "-n" }), " ")
}

func (c *Command) noteInCode(text, reader string) {
	for _, token := range tokens.FindAllString(text, -1) {
		c.inCode[variableOf(token)] = reader
	}
}

// withoutSubstitutions returns a word with plain text in the place of each expansion.
func withoutSubstitutions(word *syntax.Word) *syntax.Word {
	var plain func(parts []syntax.WordPart) []syntax.WordPart
	plain = func(parts []syntax.WordPart) []syntax.WordPart {
		parts = slices.Clone(parts)
		for i, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit, *syntax.SglQuoted:
			case *syntax.DblQuoted:
				parts[i] = &syntax.DblQuoted{Left: part.Left, Right: part.Right, Parts: plain(part.Parts)}
			default:
				parts[i] = &syntax.Lit{ValuePos: part.Pos(), ValueEnd: part.End(), Value: "x"}
			}
		}
		return parts
	}
	return &syntax.Word{Parts: plain(word.Parts)}
}

// readDocument deals with a here-string, and with a here-document, in which quotes mean nothing.
func (c *Command) readDocument(text *shell.Text, redirect *syntax.Redirect, replacements map[string]string) error {
	word := text.Unquoted(withoutSubstitutions(redirect.Word))
	if redirect.Op == syntax.WordHdoc && strings.ContainsAny(word, codeMarks) {
		c.noteInCode(word, "a here-string")
	}
	if redirect.Hdoc == nil {
		return nil
	}
	for _, token := range tokens.FindAllString(text.Unquoted(withoutSubstitutions(redirect.Hdoc)), -1) {
		if delimiter := redirect.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
			return errors.New("one is in a quoted here-document; pass it as an argument")
		}
		replacements[token], c.inCode[variableOf(token)] = "${"+variableOf(token)+"}", "a here-document"
	}
	return nil
}

// CheckNames fails if the path of an input file or the name of its output could be run as code.
func (c *Command) CheckNames(in, out string) error {
	isSyntax := func(char rune) bool { return char < ' ' || strings.ContainsRune("'\"`\\$;|&<>(){}", char) }
	for _, use := range [][3]string{{InVariable, "{in}", in}, {OutVariable, "{out}", out}} {
		if program := c.inCode[use[0]]; program != "" && strings.ContainsFunc(use[2], isSyntax) {
			return fmt.Errorf("the command puts %s within text for %s, where the name %s could be run as code; "+
				"pass %[1]s as an argument by itself, or read $%[4]s", use[1], printable.Line(program), printable.Line(use[2]), use[0])
		}
	}
	return nil
}
