package fscmd

import (
	"os"
	"testing"
)

func TestAnyDepthEndsAtALoop(t *testing.T) {
	c := localCall(t, ownDialect, "ls", "a/b/f")
	if err := os.Symlink("..", "a/b/up"); err != nil {
		t.Fatal(err)
	}
	if got, err := c.match(t.Context(), "a/**/f"); err != nil || len(got) != 1 || got[0].String() != "a/b/f" {
		t.Errorf("got %s, %v; want a/b/f", got, err)
	}
}
