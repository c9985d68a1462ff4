package client

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// useEnvironmentsInPlace makes absolute each relative path, in a line of shell, of a
// program in a virtualenv or conda environment. Python finds its packages from where
// it is started, so a shipped copy would run without them. It returns the new line,
// which it also gives to the job's commands that have the old one.
func (j *Job) useEnvironmentsInPlace(line string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return line // bash will say what is wrong
	}
	var words []*syntax.Word
	syntax.Walk(file, func(node syntax.Node) bool {
		if word, ok := node.(*syntax.Word); ok && j.isInEnvironment(plainText(word)) {
			words = append(words, word)
		}
		return true
	})
	slices.SortFunc(words, func(a, b *syntax.Word) int { return int(b.Pos().Offset()) - int(a.Pos().Offset()) })
	rewritten := line
	for _, word := range words {
		path := File{Path: plainText(word)}.absolute()
		if quoted, err := syntax.Quote(path, syntax.LangBash); err == nil {
			rewritten = rewritten[:word.Pos().Offset()] + quoted + rewritten[word.End().Offset():]
			j.inPlace = append(j.inPlace, path)
		}
	}
	for _, command := range commandsOf(j.Script) {
		if text := &command.Argv[len(command.Argv)-1]; string(*text) == line {
			*text = []byte(rewritten)
		}
	}
	return rewritten
}

// plainText returns a word without its quotes, or "" if it has an expansion.
func plainText(word *syntax.Word) string {
	var source strings.Builder
	_ = syntax.NewPrinter().Print(&source, word) // A Builder cannot fail.
	fields := shellWords(source.String())
	if len(fields) != 1 || strings.ContainsAny(source.String(), "$`") {
		return ""
	}
	return fields[0]
}

func (j *Job) isInEnvironment(path string) bool {
	bin := filepath.Dir(path)
	if filepath.IsAbs(path) || filepath.Base(bin) != "bin" || j.ships(filepath.Clean(path)) || !exists(path) {
		return false
	}
	return exists(filepath.Join(bin, "..", "pyvenv.cfg")) || exists(filepath.Join(bin, "..", "conda-meta"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
