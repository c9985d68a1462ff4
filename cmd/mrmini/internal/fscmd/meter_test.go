package fscmd

import (
	"testing"
	"time"
)

func TestProgressText(t *testing.T) {
	for want, got := range map[string]string{
		" 33%  2 MiB of 6 MiB, 1 MiB/s": progressText(2<<20, 6<<20, 2*time.Second),
		"100%  6 B of 6 B, 6 B/s":       progressText(6, 6, time.Second),
		"3 KiB, 1 KiB/s":                progressText(3<<10, 0, 3*time.Second),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
