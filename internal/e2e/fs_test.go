package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fsRun runs "mrmini fs" with the words of a line, which must succeed.
func (s *sandbox) fsRun(line string) string {
	s.t.Helper()
	return s.run(append([]string{"fs"}, strings.Fields(line)...)...)
}

// fsFail is fsRun for a line that must exit with 1, and say the given things.
func (s *sandbox) fsFail(line string, said ...string) outcome {
	s.t.Helper()
	got := s.expect(1, append([]string{"fs"}, strings.Fields(line)...)...)
	checkContains(s.t, got.stderr, said...)
	return got
}

func TestFsCommands(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	c.write("books/a.txt", "alpha\n")
	c.write("books/b.txt", "beta")
	c.write("books/sub/\xff\x1b[2J", "odd\n")
	check(t, os.Mkdir(c.path("books/empty"), 0o700))
	checkContains(t, c.expect(0, "fs", "-put", "books", "/in/books").stderr, "capped at 1")
	for _, step := range []func(*testCluster){fsCheckListing, fsCheckReading, fsCheckRefusals, fsCheckGlobs, fsCheckChanges} {
		step(c)
	}
}

func fsCheckListing(c *testCluster) {
	listing := regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d`).ReplaceAllString(c.fsRun("-ls hdfs:///in/books"), "DATE")
	checkText(c.t, "ls", listing, `Found 4 items
-rw-r--r--   1 mrmini supergroup          6 DATE hdfs:///in/books/a.txt
-rw-r--r--   1 mrmini supergroup          4 DATE hdfs:///in/books/b.txt
drwxr-xr-x   - mrmini supergroup          0 DATE hdfs:///in/books/empty
drwxr-xr-x   - mrmini supergroup          0 DATE hdfs:///in/books/sub
`)
	checkContains(c.t, c.fsRun("-ls -R -h /"), `4 B`, `/in/books/sub/\xff\x1b[2J`)
	checkText(c.t, "du", c.fsRun("-du -s /in /in/books/*.txt"), "14  /in\n6   /in/books/a.txt\n4   /in/books/b.txt\n")
	var entries []struct{ Path string }
	if c.runJSON(&entries, "fs", "ls", "-d", "/*/{books,none}/s?b"); len(entries) != 1 || entries[0].Path != "/in/books/sub" {
		c.t.Errorf("got %v, want /in/books/sub", entries)
	}
	c.fsRun("-test -d /in")
	c.fsFail("-test -z /in/books/a.txt")
	c.fsFail("-test -e /none")
	checkContains(c.t, c.fsRun("report"), "3 files, 14 B, 3 blocks: healthy", "datanode-1")
}

func fsCheckReading(c *testCluster) {
	checkText(c.t, "cat", c.fsRun("-cat /in/books/*.txt in/*/sub/*"), "alpha\nbetaodd\n")
	checkText(c.t, "cat past an error", c.fsFail("cat /none /in /in/books/a.txt", "/none", "is a directory").stdout, "alpha\n")
	c.fsRun("-getmerge -nl /in/books merged")
	checkText(c.t, "getmerge", c.read("merged"), "alpha\n\nbeta\n")
	c.fsRun("-get /in/books copy")
	if got, want := c.list("copy"), c.list("books"); !slices.Equal(got, want) || c.read("copy/sub/\xff\x1b[2J") != "odd\n" {
		c.t.Errorf("get: got %q, want %q with their content", got, want)
	}

	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte("unpacked\n"))
	check(c.t, errors.Join(err, w.Close()))
	put := c.command(mrminiPath, "fs", "-put", "-", "/piped.gz")
	put.Stdin = &packed
	if got := c.launch(put).wait(); got.code != 0 {
		c.t.Fatal(got)
	}
	checkText(c.t, "text", c.fsRun("-text /piped.gz /in/books/b.txt"), "unpacked\nbeta")
}

func fsCheckRefusals(c *testCluster) {
	before := c.fsRun("ls -R /")
	check(c.t, os.Symlink("..", c.path("copy/sub/up")))
	c.fsFail("put copy /loop", "leads back")
	c.fsFail("put merged none /in", "none")
	c.fsFail("put merged books/a.txt /in/books", "already exists; add -f")
	c.fsFail("put books/a.txt copy/a.txt /in", "would become")
	c.fsFail("put books/a.txt merged /piped.gz", "not a directory")
	c.fsFail("put merged gs://bucket/key", "not supported")
	c.fsFail("put s3://bucket/key /key", "not supported")
	c.fsFail("get /in/books/a.txt merged", "already exists")
	c.fsFail("rm /in", "add -r")
	c.fsFail("rm -r /", "root")
	c.fsFail("mv /in /in/books", "inside")
	c.fsFail("mv /in/books/a.txt /piped.gz", "already exists")
	c.fsFail("mkdir /in", "already exists")
	c.fsFail("touchz /piped.gz", "not an empty file")
	c.expect(2, "fs", "setrep", "0", "/")
	checkText(c.t, "the store after refusals", c.fsRun("ls -R /"), before)
}

func fsCheckGlobs(c *testCluster) {
	c.fsRun("touchz /globs/file /globs/dir/file")
	checkText(c.t, "a glob through a file", c.fsRun("du /globs/{file,dir}/*"), "0  /globs/dir/file\n")
	c.fsRun("rm -f /globs/file/*")
	c.fsFail("rm /globs/file/", "not a directory")
	c.fsRun("rm -r /globs/*/")
	checkText(c.t, "what a glob of directories leaves", c.fsRun("du /globs"), "0  /globs/file\n")
	c.fsRun("touchz /globs/top.tmp /globs/a/one.tmp /globs/a/b/two.tmp")
	c.fsRun("-rm /globs/**/*.tmp")
	checkText(c.t, "what ** leaves in Hadoop's spelling, as ** finds it in ours", c.fsRun("du /globs/**/*.tmp"),
		"0  /globs/a/b/two.tmp\n0  /globs/top.tmp\n")
	c.fsRun("rm -r /globs/")
}

func fsCheckChanges(c *testCluster) {
	c.fsRun("put -f merged /in/books/a.txt")
	c.fsRun("-mkdir -p /in test")
	c.fsRun("-touchz /test/_READY")
	c.fsRun("-mv /in/books/*.txt /test")
	c.fsRun("-setrep -w 1 /test")
	c.fsRun("-rm -r -f -skipTrash /in /none /test/_* /*.gz")
	checkText(c.t, "what is left", c.fsRun("du / /test"), "16  /test\n12  /test/a.txt\n4   /test/b.txt\n")
	c.run("cluster", "stop")
	c.fsFail("ls /", "is stopped")
}
