package glob

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// doublestar's own walk reads whole directories, which on S3 are many requests, and
// takes no rule for hidden names. So this file walks, and doublestar matches names.

// maxAlternatives bounds the patterns that a glob's braces may stand for.
const maxAlternatives = 10_000

// A Tree is the files, each an F, among which Find looks.
type Tree[F any] interface {
	// Entries returns those of a directory, and may leave out any that an element
	// cannot match. A file has none.
	Entries(dir F, element Element) ([]F, error)
	// Takes reports whether an element stands for an entry.
	Takes(entry F, element Element) bool
}

// An Element is a part of a pattern, between slashes. It holds no alternatives.
type Element struct {
	Text string
	Last bool
	// AnyDepth is set for **, which stands for any number of directories.
	AnyDepth bool
	Valid    bool

	pattern string
}

// Matches reports whether the element matches a name.
func (e Element) Matches(name string) bool { return e.Valid && Match(e.pattern, name) }

// Prefix returns what every name that the element matches begins with.
func (e Element) Prefix() string { return e.Text[:strings.IndexAny(e.Text+"*", special)] }

var escapeBraceOrStars = regexp.MustCompile(`(?s)\\.|[{}]|\*+`)

func newElement(text string) Element {
	pattern := escapeBraceOrStars.ReplaceAllStringFunc(text, func(found string) string {
		if found[0] == '*' {
			return "*"
		}
		return `\` + strings.TrimPrefix(found, `\`) // A brace that is left here had no partner.
	})
	return Element{Text: text, Valid: Valid(pattern), pattern: pattern}
}

// Find returns what a pattern matches below a directory, perhaps more than once.
// Braces are expanded first, as in a shell. A ** at the end matches all that is below.
// Without anyDepth, ** means no more than *.
func Find[F any](tree Tree[F], dir F, pattern string, anyDepth bool) ([]F, error) {
	alternatives, err := expandBraces(pattern)
	w := walker[F]{tree: tree, err: err}
	for _, alternative := range alternatives {
		w.below(dir, splitElements(alternative, anyDepth))
	}
	return w.found, w.err
}

func splitElements(pattern string, anyDepth bool) (elements []Element) {
	for text := range strings.FieldsFuncSeq(pattern, func(char rune) bool { return char == '/' }) {
		element := newElement(text)
		element.AnyDepth = anyDepth && text == "**"
		elements = append(elements, element)
	}
	if len(elements) == 0 {
		return nil
	}
	if elements[len(elements)-1].AnyDepth {
		elements = append(elements, newElement("*"))
	}
	elements[len(elements)-1].Last = true
	return slices.CompactFunc(elements, func(a, b Element) bool { return a.AnyDepth && b.AnyDepth })
}

type walker[F any] struct {
	tree  Tree[F]
	found []F
	err   error // ends the walk
}

func (w *walker[F]) below(file F, elements []Element) {
	if len(elements) == 0 {
		w.found = append(w.found, file)
	} else if w.err == nil {
		var entries []F
		entries, w.err = w.tree.Entries(file, elements[0])
		w.among(entries, elements)
	}
}

func (w *walker[F]) among(entries []F, elements []Element) {
	element, rest := elements[0], elements[1:]
	if element.AnyDepth {
		w.among(entries, rest) // It stands for no directory,
		rest = elements        // or for one and any number more.
	}
	for _, entry := range entries {
		if w.tree.Takes(entry, element) {
			w.below(entry, rest)
		}
	}
}

// expandBraces turns a{b,c/d} into ab and ac/d.
func expandBraces(pattern string) ([]string, error) {
	var expanded []string
	pending := []string{pattern}
	for len(pending) > 0 {
		last := len(pending) - 1
		next := pending[last]
		pending = pending[:last]

		before, choices, after := cutBraces(next)
		if choices == nil {
			expanded = append(expanded, next)
		}
		for _, choice := range choices {
			pending = append(pending, before+choice+after)
		}
		if len(expanded)+len(pending) > maxAlternatives {
			return nil, fmt.Errorf("its braces stand for more than %d patterns; use wildcards", maxAlternatives)
		}
	}
	return expanded, nil
}

// cutBraces cuts a pattern around its first pair of braces: a{b,c{d,e}}f has the
// choices b and c{d,e}. With no such pair, there are no choices.
func cutBraces(pattern string) (before string, choices []string, after string) {
	depth, choiceStart := 0, 0
	for i := 0; i < len(pattern); i++ {
		switch char := pattern[i]; {
		case char == '\\':
			i++
		case char == '{':
			if depth == 0 {
				before, choiceStart = pattern[:i], i+1
			}
			depth++
		case char == ',' && depth == 1:
			choices = append(choices, pattern[choiceStart:i])
			choiceStart = i + 1
		case char == '}' && depth == 1:
			return before, append(choices, pattern[choiceStart:i]), pattern[i+1:]
		case char == '}' && depth > 1:
			depth--
		}
	}
	return pattern, nil, ""
}
