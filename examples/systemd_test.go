package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// systemd.unit(5) reads StartLimitIntervalSec only in [Unit], where 0 lifts the limit.
func TestUnitsNeverGiveUpRestarting(t *testing.T) {
	units, err := filepath.Glob("systemd/*.service")
	if err != nil || len(units) != 4 {
		t.Fatalf("got %q, %v; want a unit for each daemon", units, err)
	}
	for _, path := range units {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		unit, service, _ := strings.Cut(string(text), "[Service]")
		if !strings.Contains(unit, "\nStartLimitIntervalSec=0\n") ||
			!strings.Contains(service, "\nRestart=on-failure\n") {
			t.Errorf("%s would stay down after a few failures", path)
		}
	}
}
