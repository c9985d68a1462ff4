package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestCommandsGetTheSubmittersShellAndNoSecret(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "LC_NUMERIC=POSIX", "TZ=UTC")
	plain := len(s.env) - 2
	c := s.startCluster("--trackers", "1", "--datanodes", "0")
	c.write("in", "a\n")
	tool := c.write("tools/show", `echo "${LC_NUMERIC-unset} $LC_TIME $TZ ${TOKEN-unset} $LANG"`)
	check(t, os.Chmod(tool, 0o700))
	c.env = append(c.env[:plain:plain], c.env[plain+2:]...)
	c.env = append(c.env, "LC_TIME=C", "TZ=JST-9", "TOKEN=secret", "LANG=C", "PATH=tools:"+os.Getenv("PATH"))

	c.runJob("--mapper", "show", "--input", "in", "--output", "run", "-D", "mapreduce.map.env=LANG=POSIX")
	checkText(t, "the variables under run", c.output("run"), "unset C JST-9 unset POSIX\n")
	c.run("streaming", "-mapper", "show", "-input", "in", "-output", "streaming")
	checkText(t, "the variables under streaming", c.output("streaming"), "unset C JST-9 unset C\t\n")
}

func TestInterpreterInAVirtualenvKeepsItsPackages(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	venv := s.path("../my venv")
	if output, err := exec.Command("python3", "-m", "venv", "--without-pip", venv).CombinedOutput(); err != nil {
		t.Skipf("needs python3 with venv: %v %s", err, output)
	}
	packages, err := filepath.Glob(venv + "/lib/python*/site-packages")
	check(t, err)
	s.write(packages[0]+"/installed.py", "answer = 42")
	s.write("map.py", "import installed; print(installed.answer)")
	s.write("in", "a\n")
	s.runJob("--mapper", "cat | '../my venv/bin/python' map.py", "--input", "in", "--output", "out")
	checkText(t, "the output", s.output("out"), "42\n")
}
