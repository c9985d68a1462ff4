package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestCommandsThatRunAtOnceHaveSlotsOfTheirOwn(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "GOMAXPROCS=3", "MRMINI_SLOT=77")
	for n := range 9 {
		s.write(fmt.Sprint("in/", n), "x\n")
	}
	// A map holds its slot's directory, and waits until all three slots have been in use.
	s.write("map.sh", fmt.Sprintf("set -e; cat >/dev/null; cd '%s'; mkdir held-$MRMINI_SLOT; : >used-$MRMINI_SLOT\n"+
		"until [ $(ls | grep -c used) -ge 3 ]; do sleep 0.02; done; rmdir held-$MRMINI_SLOT; echo $MRMINI_SLOT\n", s.dir))
	s.run("run", "--mapper", "sh map.sh", "--reducer", `uniq; echo "reducer $MRMINI_SLOT"`, "--tries", "1", "--split-size", "2",
		"--input", "in", "--output", "out")
	checkText(t, "the slots", strings.TrimSpace(s.output("out")), "0\n1\n2\nreducer 3")
}
