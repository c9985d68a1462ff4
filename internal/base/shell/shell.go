// Package shell reads and edits bash text, without running or expanding it.
package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// starter is what comes before a line of shell in a command. Journalled jobs hold these words.
var starter = []string{"bash", "-o", "pipefail", "-c"}

// Argv returns the command that runs a line of shell.
func Argv(line string) []string { return append(slices.Clone(starter), line) }

// Line undoes Argv. For any other command it returns the words with spaces between them.
func Line(argv []string) (line string, isShell bool) {
	if len(argv) == len(starter)+1 && slices.Equal(argv[:len(starter)], starter) {
		return argv[len(starter)], true
	}
	return strings.Join(argv, " "), false
}

// Quote returns a word as it must be typed. One that holds a NUL cannot be, and stays as it is.
func Quote(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash)
	return cmp.Or(quoted, word)
}

// A Text is parsed shell.
type Text struct {
	Source string
	File   *syntax.File

	parsed string // Source, with a standIn for each byte that is not UTF-8
}

// standIn hides a byte that bash takes and the parser does not.
const standIn = "\x1a"

// Parse fails on text that bash refuses, and on a few rare forms that it accepts.
func Parse(source string) (*Text, error) {
	parsed := []byte(source)
	for at, char := range source {
		if char == utf8.RuneError && !strings.HasPrefix(source[at:], "\uFFFD") {
			copy(parsed[at:], standIn)
		}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(string(parsed)), "")
	if err != nil {
		return nil, err
	}
	return &Text{Source: source, File: file, parsed: string(parsed)}, nil
}

// A Word is a word of shell, without its quotes.
type Word struct {
	Text string
	Node *syntax.Word // nil if the word is a guess
}

// Words returns the words of some shell, but not the files that output is redirected to.
// It guesses at those of a here-document, and of text that cannot be parsed.
func Words(source string) (words []Word) {
	text, err := Parse(source)
	if err != nil {
		return guessWords(source)
	}
	var written *syntax.Word
	for node := range syntax.Preorder(text.File) {
		switch node := node.(type) {
		case *syntax.Redirect:
			if node.Hdoc != nil {
				words = append(words, guessWords(text.Unquoted(node.Hdoc))...)
			} else if strings.Contains(node.Op.String(), ">") {
				written = node.Word
			}
		case *syntax.Word:
			if node != written {
				words = append(words, Word{text.Unquoted(node), node})
			}
		}
	}
	return words
}

func guessWords(source string) (words []Word) {
	isSyntax := func(char rune) bool { return strings.ContainsRune(" \t\n|&;()<>`'\"", char) }
	for field := range strings.FieldsFuncSeq(source, isSyntax) {
		words = append(words, Word{Text: field})
	}
	return words
}

// commands returns the Unquoted words of each simple command.
func (t *Text) commands() (commands [][]string) {
	for node := range syntax.Preorder(t.File) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var argv []string
			for _, word := range call.Args {
				argv = append(argv, t.Unquoted(word))
			}
			commands = append(commands, argv)
		}
	}
	return commands
}

// Builtins returns the arguments of each call of some of bash's own commands. No program can
// run those, so in `grep wait` there is none, but there is in the text of an eval or a trap.
func (t *Text) Builtins(names ...string) (calls [][]string) {
	for _, argv := range t.commands() {
		if slices.Contains(names, argv[0]) {
			calls = append(calls, argv[1:])
		}
		if slices.Contains([]string{"builtin", "command", "eval", "trap"}, argv[0]) {
			if inner, err := Parse(strings.Join(argv[1:], " ")); err == nil {
				calls = append(calls, inner.Builtins(names...)...)
			}
		}
	}
	return calls
}

// Calls returns the arguments of each possible call of some programs. It errs towards
// finding one: the name may follow another, such as xargs, and any argument that can be
// read as shell may be run, as by trap or `sh -c`.
func (t *Text) Calls(programs ...string) (calls [][]string) {
	for _, argv := range t.commands() {
		for i, word := range argv {
			if slices.Contains(programs, path.Base(word)) {
				calls = append(calls, argv[i+1:])
			} else if i > 0 && strings.Contains(word, " ") && len(word) < len(t.Source) {
				if inner, err := Parse(word); err == nil {
					calls = append(calls, inner.Calls(programs...)...)
				}
			}
		}
	}
	return calls
}

// Unquoted returns a word without its quotes and escapes. Expansions stay as they are written.
func (t *Text) Unquoted(word *syntax.Word) string {
	var unquoted strings.Builder
	writeUnquoted(&unquoted, word.Parts, false)
	text := unquoted.String()
	for at := word.Pos().Offset(); at < min(word.End().Offset(), uint(len(t.Source))); at++ {
		if t.parsed[at] != t.Source[at] {
			text = strings.Replace(text, standIn, t.Source[at:at+1], 1)
		}
	}
	return text
}

func writeUnquoted(out *strings.Builder, parts []syntax.WordPart, inQuotes bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for at, text := 0, part.Value; at < len(text); at++ {
				if text[at] == '\\' && at+1 < len(text) && (!inQuotes || strings.IndexByte("\"\\$`", text[at+1]) >= 0) {
					at++
				}
				out.WriteByte(text[at])
			}
		case *syntax.SglQuoted:
			out.WriteString(part.Value)
		case *syntax.DblQuoted:
			writeUnquoted(out, part.Parts, true)
		default:
			_ = syntax.NewPrinter().Print(out, part) // A Builder cannot fail.
		}
	}
}

// Edits are changes to a Text, by its offsets. Those at one offset keep their order.
type Edits []edit

type edit struct {
	start, end uint
	text       string
}

// Insert adds text at an offset.
func (e *Edits) Insert(at uint, text string) { *e = append(*e, edit{at, at, text}) }

// Replace puts text in the place of a node, which no other edit may touch.
func (e *Edits) Replace(node syntax.Node, text string) {
	*e = append(*e, edit{node.Pos().Offset(), node.End().Offset(), text})
}

// Edit returns the text with some edits made or, if that would not parse, as it was.
func (t *Text) Edit(edits Edits) *Text {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var source strings.Builder
	var copied uint
	for _, edit := range edits {
		source.WriteString(t.Source[copied:edit.start] + edit.text)
		copied = edit.end
	}
	edited, err := Parse(source.String() + t.Source[copied:])
	if err != nil {
		return t
	}
	return edited
}
