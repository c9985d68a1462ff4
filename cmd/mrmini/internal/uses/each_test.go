package uses

import (
	"testing"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// The planner compares {in} itself, but no file beside it.
func TestEachIsDoubtedOnlyIfItMayReadMoreThanItsFile(t *testing.T) {
	home := newHome(t)
	for line, isDoubted := range map[string]bool{
		`tool {in} {out}`: false,
		`tool --from={in} -o{out} "{in}" '{in}[0]' pdf:{in}`: false,
		`tool < {in} > {out}`:                                false,
		`echo "$(basename {in})" "$(dirname {in})"`:          false,
		`tool --title "$(basename {in} .txt)" {in}`:          false,
		`tool {in} && mv "$(basename {in} .doc).pdf" {out}`:  false,
		`mkdir {out} && cd {out} && tool {in}`:               false,
		`mkdir {out} && tool {in} {out}/"$(basename {in})"`:  false,
		`f={in}; tool "$f"; echo "${f%.txt}"`:                false,
		`sh -c 'tool {in} > {out}'`:                          false,
		`awk '{ print "{in}", $0 }' {in}`:                    false,
		`awk 'BEGIN { while (getline < "{in}") print }'`:     false,
		`tool "$MRMINI_IN"`:                                  false,
		`~/everyday.sh {in}`:                                 false,
		`tool {in} {in}.meta`:                                true,
		`tool --index={in}.bai {in}`:                         true,
		`tool "$MRMINI_IN.meta"`:                             true,
		`sh -c 'tool < {in}.meta'`:                           true,
		`f={in}; tool "${f%.jpg}.xmp"`:                       true,
		`tool {in} "$(dirname {in})/settings"`:               true,
		`tool {in} ~/dir/"$(basename {in})"`:                 true,
		`cd ~/dir; tool "$(basename {in})"`:                  true,
		`cd "$(dirname {in})" && tool`:                       true,
		`{in}`:                                               true,
	} {
		list := New(nil, home+"/out")
		list.IsEach = true
		if list.Add(shell.Argv(line), envOf(home), nil); len(list.Doubts) > 0 != isDoubted {
			t.Errorf("%s has the doubts %q, want some: %t", line, list.Doubts, isDoubted)
		}
	}
}
