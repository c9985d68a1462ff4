package glob

import (
	"path"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

// An element that the standard library takes for a pattern means the same here.
func TestElementsMatchAsInPathMatch(t *testing.T) {
	random := proptest.Random(0)
	draw := func(pieces []string, most int) string {
		var text strings.Builder
		for range 1 + random.IntN(most) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	chars := []string{"a", "a", "b", "b", "é", "{", "}", ",", "]", "*", `\`}
	// A range that runs backwards, as in [b-a], has no agreed meaning, so none is drawn.
	syntax := append([]string{"*", "*", "*", "?", "[", "[^", "[a-b]", "[a-{]", "[^a]"}, chars...)
	// path.Match lets a star end inside a character, so it gets a stand-in that sorts alike.
	oneByte := strings.NewReplacer("é", "~").Replace
	matched := 0
	for range 30_000 {
		element, name := draw(syntax, 6), draw(chars, 3)
		want, err := path.Match(oneByte(element), oneByte(name))
		if err != nil {
			continue
		}
		if got := newElement(element).Matches(name); got != want {
			t.Fatalf("%q on %q: got %v, want %v", element, name, got, want)
		}
		if want {
			matched++
		}
	}
	if matched < 300 {
		t.Errorf("only %d names matched", matched)
	}
}
