package main

import (
	"strings"
	"testing"
)

func TestHadoopsSpellingsOfFs(t *testing.T) {
	for line, want := range map[string]string{
		"":                                      "",
		"fs":                                    "fs",
		"fs -help":                              "fs --help",
		"fs -mkdir test":                        "fs mkdir --hadoop-globs test",
		"fs -put - -nl/x":                       "fs put --hadoop-globs - -nl/x",
		"--cluster fs fs -rmr -skipTrash /a":    "--cluster fs fs rm -r --hadoop-globs --skipTrash /a",
		"fs -D a=b -Dc=d -copyFromLocal ls /ls": "fs put --hadoop-globs -D a=b -Dc=d ls /ls",
		"fs cat -- -nl":                         "fs cat -- -nl",
		"run fs -nl":                            "run fs -nl",
	} {
		if got := strings.Join(respellFs(strings.Fields(line)), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
