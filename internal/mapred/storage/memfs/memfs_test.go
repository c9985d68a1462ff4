package memfs

import (
	"errors"
	"slices"
	"testing"
)

// The rest of the FS is held to the contract by package storage's tests.
func TestHookFailsBeforeOrAfterTheChange(t *testing.T) {
	crash := errors.New("crash")
	for after, want := range map[bool][]string{false: {"/old/", "/old/f"}, true: {"/new/", "/new/f"}} {
		fsys := New()
		fsys.WriteFile("/old/f", nil)
		fsys.Hook = func(step Step) error {
			if step == (Step{Op: "rename", Path: "/old", After: after}) {
				return crash
			}
			return nil
		}
		err := fsys.Rename(t.Context(), "/old", "/new")
		if got := fsys.Paths(); !errors.Is(err, crash) || !slices.Equal(got, want) {
			t.Errorf("after %v: got %q, %v; want %q and the hook's error", after, got, err, want)
		}
	}
}
