package client

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestOtherHostsGetOnlyLocaleAndTimeZone(t *testing.T) {
	for name, value := range map[string]string{"LANG": "de_DE", "TZ": "JST-9", "VIRTUAL_ENV": "/v", "LC_TOKEN": "x"} {
		t.Setenv(name, value)
	}
	s := &Submission{job: Job{OnOtherHosts: true}, Spec: &pb.JobSpec{}}
	s.addShellEnv()
	sent := "\n" + string(bytes.Join(s.Spec.ShellEnv, []byte("\n")))
	for text, want := range map[string]bool{
		"LANG=de_DE": true, "TZ=JST-9": true, "PATH": false, "VIRTUAL_ENV": false, "LC_TOKEN": false,
	} {
		if strings.Contains(sent, "\n"+text) != want {
			t.Errorf("want %s to be sent: %t; got %s", text, want, sent)
		}
	}
}

func TestFingerprintHasWhatOfTheShellChangesOutput(t *testing.T) {
	idle, shadowing := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(shadowing, "cat"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LC_ALL", "")
	s := &Submission{job: Job{Script: &pb.Script{Mapper: ShellCommand("cat")}}, Spec: &pb.JobSpec{}}
	before := s.Fingerprint()
	for _, test := range []struct {
		name, value string
		matters     bool
	}{
		{"LC_COLLATE", "sv_SE", true},
		{"TZ", "XYZ-9", true},
		{"VIRTUAL_ENV", "/other", true},
		{"PATH", shadowing + ":" + os.Getenv("PATH"), true},
		{"PATH", idle + ":" + os.Getenv("PATH"), false},
		{"LC_MESSAGES", "sv_SE", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Setenv(test.name, test.value)
			if changes := s.Fingerprint().ChangesSince(before); (len(changes) > 0) != test.matters {
				t.Errorf("%s changes %q", test.value, changes)
			}
		})
	}
}
