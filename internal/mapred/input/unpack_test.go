package input

import (
	"strings"
	"testing"
)

func TestUnpack(t *testing.T) {
	for extension, member := range members {
		for stored, want := range map[string]string{member + member: twoLines + twoLines, "": ""} {
			var got strings.Builder
			if err := Unpack(&got, strings.NewReader(stored), "f"+extension); err != nil || got.String() != want {
				t.Errorf("%s: got %q, %v; want %q", extension, got.String(), err, want)
			}
		}
		err := Unpack(&strings.Builder{}, strings.NewReader(member[:len(member)-1]), "f"+extension)
		if err == nil || !strings.Contains(err.Error(), "f"+extension) {
			t.Errorf("%s cut short: got %v, want an error that names the file", extension, err)
		}
	}
}
