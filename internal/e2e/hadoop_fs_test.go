package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// hadoop returns the same sandbox, for a user who starts the binary through a link named hadoop.
func (s *sandbox) hadoop() *sandbox {
	s.t.Helper()
	link := filepath.Join(s.t.TempDir(), "hadoop")
	check(s.t, os.Symlink(mrminiPath, link))
	linked := *s
	linked.mrmini = []string{link}
	linked.env = append(slices.Clip(s.env), "HADOOP_USER_NAME=ann")
	return &linked
}

func TestHadoopFsGivesHadoopsAnswersOnTheStore(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1", "-D", "dfs.replication=1")
	replayFsShell(c.hadoop(), `(hdfs://[\d.:]+)?/user/ann`, "fs")
}

func TestSlowHadoopFsGivesHadoopsAnswersOnLocalFiles(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	replayFsShell(s.hadoop(), `(file://)?`+regexp.QuoteMeta(s.dir), "fs", "-fs", "file:///")
}

var (
	listedDirectory = regexp.MustCompile(`(?m)^d\S{9} +- \S+ +\S+ +\d+ \d{4}-\d\d-\d\d \d\d:\d\d`)
	listedFile      = regexp.MustCompile(`(?m)^-\S{9}   1 \S+ \S+( +[\d. K]+) \d{4}-\d\d-\d\d \d\d:\d\d`)
)

// replayFsShell runs the commands of testdata/fsshell, whose README gives the notation.
func replayFsShell(h *sandbox, home string, shell ...string) {
	local, homePattern := h.t.TempDir(), regexp.MustCompile(home)
	var big strings.Builder
	for i := range 12 {
		fmt.Fprintf(&big, "%0127d\n", i)
	}
	for name, content := range map[string]string{
		"a.txt": "alpha\n", "b.txt": "beta\n", "empty": "", "big": big.String(),
		"dir/one": "1\n", "dir/two": "22222\n", "dir/three": "333\n",
	} {
		h.write(filepath.Join(local, name), content)
	}
	transcript := h.read(filepath.Join(moduleRoot, "internal/e2e/testdata/fsshell/transcript.txt"))
	for _, step := range regexp.MustCompile(`(?m)^\$ `).Split(transcript, -1)[1:] {
		line, want, _ := strings.Cut(step, "\n")
		args := slices.Clone(shell)
		for word := range strings.FieldsSeq(line) {
			args = append(args, strings.ReplaceAll(word, "LOCAL", local))
		}
		cmd := h.command(h.mrmini[0], args...)
		cmd.Stdin = strings.NewReader("stdin\n")
		got := homePattern.ReplaceAllString(strings.ReplaceAll(transcribe(h.launch(cmd).wait()), local, "LOCAL"), "HOME")
		if got != want {
			h.t.Errorf("hadoop fs %s\ngot:\n%swant:\n%s", line, got, want)
		}
	}
}

func transcribe(o outcome) string {
	text := listedFile.ReplaceAllString(listedDirectory.ReplaceAllString(o.stdout, "d"), "-$1")
	stderr, _, _ := strings.Cut(o.stderr, "Usage: hadoop fs")
	for line := range strings.Lines(stderr) {
		text += "! " + line
	}
	if o.code != 0 {
		text += fmt.Sprintln("?", o.code)
	}
	return text
}

func TestFsCommandsThatDifferFromHadoops(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1", "-D", "dfs.replication=1")
	h := c.hadoop()
	c.write("digits", "123456789")
	c.write("short", "1")
	checkContains(t, h.expect(0, "fs", "-put", "-p", "digits", "/digits").stderr, "no permissions")
	checkContains(t, c.expect(0, "fs", "put", "-p", "short", "/short").stderr, "no permissions")
	nameNode := "hdfs://" + c.daemon("namenode").Address

	for _, s := range []*sandbox{c.sandbox, h} {
		// The sum is the check value in the definition of CRC-32C.
		checkText(t, "checksum", s.fsRun("-checksum /digits"), "/digits\tCOMPOSITE-CRC32C\te3069283\n")
		checkText(t, "by time", s.fsRun("-ls -C -t /"), "/short\n/digits\n")
		checkText(t, "by size, reversed", s.fsRun("-ls -C -S -r /"), "/short\n/digits\n")
		checkText(t, "find", s.fsRun("-find / -name d*"), "/digits\n")
		checkText(t, "by its NameNode", s.fsRun("-head "+nameNode+"/digits"), "123456789")
		checkText(t, "a local file", s.fsRun("-cat file://"+c.path("short")), "1")
		checkContains(t, s.fsRun("-df -h"), "Filesystem", nameNode)
		checkContains(t, s.expect(0, "fs", "-chown", "-R", "ann", "/").stderr, "nothing is changed")
		s.fsFail("-ls hdfs://"+c.daemon("datanode-1").Address+"/", "the cluster's NameNode is")
		s.fsFail("-appendToFile short /digits", "appendToFile is not supported", "written once")
		s.fsFail("-createSnapshot /", "createSnapshot is not supported")
		s.fsFail("-setfacl -b /digits", "setfacl is not supported")
	}

	c.fsRun("cp -f /digits /short")
	checkText(t, "the copy", c.fsRun("stat %n:%b /short"), "short:9\n")
	c.expect(2, "fs", "cp", "/digits")

	h.fsRun("-touch -t 20010203:040506 file://" + c.path("short"))
	h.fsRun("-chmod 640 file://" + c.path("short"))
	h.fsRun("-cp -p file://" + c.path("short") + " file://" + c.path("kept"))
	kept, err := os.Stat(c.path("kept"))
	check(t, err)
	if want := time.Date(2001, 2, 3, 4, 5, 6, 0, time.Local); !kept.ModTime().Equal(want) || kept.Mode() != 0o640 {
		t.Errorf("got %v and %v, want mode 640 and %v", kept.Mode(), kept.ModTime(), want)
	}
}

func TestMoveFromLocalLosesNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("tree/file", "only copy")
	check(t, os.Symlink("tree", s.path("link")))
	check(t, os.Symlink("..", s.path("tree/loop")))
	h := s.hadoop()
	for line, said := range map[string]string{
		"-f tree/file link/file": "File exists",
		"tree link/inside":       "is a subdirectory of itself",
		"tree " + t.TempDir():    "leads back",
	} {
		h.fsFail("-fs file:/// -moveFromLocal "+line, said)
		checkText(t, "the source after "+line, s.read("tree/file"), "only copy")
	}
}
