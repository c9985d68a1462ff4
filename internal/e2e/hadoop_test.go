package e2e

import (
	"archive/tar"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These tests make the calls of mrjob's Hadoop runner, and look for what it parses.

const (
	mrjobDir   = "hdfs:///user/ann/tmp/mrjob/job"
	infoRecord = `(?m)^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} INFO [\w.]+: `
)

func jarArgs(args ...string) []string {
	return append([]string{"jar", "hadoop-streaming.jar"}, args...)
}

// upload stores a file, and returns its URI.
func (s *sandbox) upload(name, content string) string {
	s.t.Helper()
	s.fsRun("-mkdir -p " + mrjobDir + "/files/")
	s.run("fs", "-put", s.write("uploads/"+name, content), mrjobDir+"/files/"+name)
	return mrjobDir + "/files/" + name
}

// checkLogged fails the test unless each pattern matches from the start of a record's message.
func checkLogged(t *testing.T, log string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(infoRecord + pattern).MatchString(log) {
			t.Errorf("no record matches %q in:\n%s", pattern, log)
		}
	}
}

func TestHadoopCommand(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	h := c.hadoop()
	version := h.run("version")
	if !strings.HasPrefix(version, "Hadoop 3.4.2\n") || !strings.Contains(version, "mrmini") {
		t.Errorf("the version is %q", version)
	}
	notNameNode := "hdfs://" + c.daemon("datanode-1").Address
	refused := h.expect(3, jarArgs("-input", notNameNode+"/in", "-output", "none")...)
	checkContains(t, refused.stderr, "the cluster's NameNode is")
	for name, step := range map[string]func(*testing.T, *sandbox){
		"shipped files": hadoopShips, "combiner": hadoopCombines, "manifest": hadoopReadsManifest,
		"failure": hadoopFails, "refusals": hadoopRefuses,
	} {
		t.Run(name, func(t *testing.T) {
			user := *h
			user.t = t
			step(t, &user)
		})
	}
}

func hadoopShips(t *testing.T, h *sandbox) {
	var packed strings.Builder
	archive := tar.NewWriter(&packed)
	check(t, archive.WriteHeader(&tar.Header{Name: "word", Mode: 0o644, Size: 6}))
	_, err := archive.Write([]byte("packed"))
	check(t, err)
	check(t, archive.Close())
	script := h.upload("1-map.sh", `echo "reporter:counter:my group,starts,1" >&2
printf '%s\t%s %s\n' "$(cat lib/word)" "$(grep -c '')" "$mapreduce_job_output_key_class"`)

	output := mrjobDir + "/output"
	got := h.expect(0, jarArgs("-files", script+"#map.sh", "-archives", h.upload("lib.tar", packed.String())+"#lib",
		"-D", "mapreduce.job.reduces=0", "-input", h.upload("empty", ""), "-output", output, "-mapper", "sh map.sh")...)
	checkLogged(t, got.stderr, `Running job: job_\d+_\d{4}$`, ` map 100% reduce 0%$`, `Output directory: `+output+`$`,
		`Counters: \d+\n(\t.*\n)*\tMap-Reduce Framework\n(\t\t.*\n)*\t\tMap output records=1$`,
		`Counters: \d+\n(\t.*\n)*\tmy group\n\t\tstarts=1$`)
	checkContains(t, h.fsRun("-ls -R "+output), " "+output+"/part-00000\n")
	checkText(t, "the output", h.fsRun("-cat "+output+"/part-00000"), "packed\t0 org.apache.hadoop.io.Text\n")
	h.fsRun("-rm -R -f -skipTrash " + output)
	h.fsFail("-ls "+output, "ls: `"+output+"': No such file or directory")
}

// hadoopCombines is a job with SORT_VALUES, where the combiner's sum is part of the key.
func hadoopCombines(t *testing.T, h *sandbox) {
	sum := h.upload("sum.awk", `{ sums[$1] += $2 } END { for (key in sums) print key "\t" sums[key] }`)
	h.run(jarArgs("-files", sum+"#sum.awk", "-D", "stream.num.map.output.key.fields=2",
		"-D", "mapreduce.partition.keypartitioner.options=-k1,1", "-D", "mapreduce.job.reduces=2",
		"-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner",
		"-input", h.upload("pairs-1", "a\t1\nb\t5\na\t2\n"), "-input", h.upload("pairs-2", "b\t5\na\t4\n"),
		"-output", "sums", "-mapper", "cat", "-combiner", "awk -f sum.awk", "-reducer", "awk -f sum.awk")...)
	checkText(t, "the sums", sortLines(h.fsRun("-cat /user/ann/sums/part-*")), sortLines("a\t7\nb\t10\n"))
}

// hadoopReadsManifest has each map fetch the file that its one line names.
func hadoopReadsManifest(t *testing.T, h *sandbox) {
	manifest := h.upload("first", "one\t1\n") + "\n" + h.upload("second", "two\t2\n") + "\n"
	h.write("fetch.sh", `read -r _ uri; hadoop fs -copyToLocal "$uri" copy; cat copy; rm copy`)
	got := h.expect(0, jarArgs("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat",
		"-input", h.upload("manifest", manifest), "-output", "fetched", "-mapper", "sh -e fetch.sh")...)
	checkContains(t, got.stderr, " WARN mrmini: -mapper names fetch.sh, so it is shipped")
	checkText(t, "the output", h.fsRun("-cat fetched/part-*"), "one\t1\ntwo\t2\n")
}

func hadoopFails(t *testing.T, h *sandbox) {
	script := h.upload("boom.sh", `printf 'Traceback\n\033[2JBOOM\n' >&2; exit 3`)
	got := h.expect(1, jarArgs("-files", script, "-D", "mapreduce.map.maxattempts=1",
		"-input", script, "-output", "none", "-mapper", "sh boom.sh")...)
	checkLogged(t, got.stderr, `Job job_\w+ failed with state FAILED`, `Counters: \d+$`,
		`Task Id : attempt_\d+_\d{4}_m_\d+_\d+, Status : FAILED\nError: .*code 3.*\n\tTraceback\n\t.*BOOM$`)
	if strings.Contains(got.stderr, "\x1b") || !strings.HasSuffix(got.stderr, "\nStreaming Command Failed!\n") {
		t.Errorf("the log has an escape, or not Hadoop's end: %q", got.stderr)
	}
}

func hadoopRefuses(t *testing.T, h *sandbox) {
	input := h.upload("input", "a\n")
	for _, test := range []struct {
		code int
		said string
		args []string
	}{
		{5, "Input path does not exist", jarArgs("-input", "absent", "-output", "none")},
		{5, "Output directory " + input + " already exists", jarArgs("-input", input, "-output", input)},
		{1, "absent", jarArgs("-files", "hdfs:///absent", "-input", input, "-output", "none")},
		{1, "runs no Java", []string{"jar", "examples.jar", "wordcount", input, "none"}},
		{1, "distcp is not supported", []string{"distcp", input, "none"}},
	} {
		checkContains(t, h.expect(test.code, test.args...).stderr, test.said)
	}
	h.fsFail("-test -e none")
}

func TestSlowHadoopStepsSurviveFaults(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "2", "--datanodes", "1")
	h := c.hadoop()
	text := sampleText(1, 20_000)
	h.upload("text", text)
	gate := h.upload("gate.sh", fmt.Sprintf(`cd '%s'; touch "started-$1"
until [ -e "open-$1" ]; do sleep 0.02; done; shift; exec "$@"`, c.dir))
	runStep := func(name string, fault func(job string), args ...string) {
		step := h.start(jarArgs(slices.Concat([]string{"-files", gate, "-output", name}, args)...)...)
		step.waitStderr(" map 0%")
		waitUntil(t, "a map of "+name+" runs", func() bool { return c.exists("started-" + name) })
		fault(regexp.MustCompile(`job_\d+_\d+`).FindString(step.stderr.String()))
		c.write("open-"+name, "")
		if got := step.wait(); got.code != 0 {
			t.Fatalf("%s: %v", name, got)
		}
	}
	runStep("words", func(job string) { c.kill(c.job(job).Attempts[0].Tracker) },
		"-input", mrjobDir+"/files/text", "-mapper", `sh gate.sh words awk '{ for (i = 1; i <= NF; i++) print $i }'`)
	runStep("counts", func(string) { c.restart("jobtracker") },
		"-input", "words", "-mapper", "sh gate.sh counts cat",
		"-reducer", `awk '{ n[$1]++ } END { for (word in n) print word "\t" n[word] }'`)
	c.checkWordCount("hdfs:///user/ann/counts", text)
}

func TestRunAndStreamingShipFromTheStore(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "--trackers", "1", "--datanodes", "1")
	c.write("in", "a\t1\n")
	c.run("fs", "put", c.write("stored", "b\t2\n"), "/stored")
	shipped := "hdfs://" + c.daemon("namenode").Address + "/stored#alias"
	c.run("run", "--input", "in", "--output", "ran", "--file", shipped, "--mapper", "cat - alias")
	c.run(streamingArgs("-files", shipped, "-mapper", "cat - alias")...)
	checkText(t, "the output of run", c.output("ran"), "a\t1\nb\t2\n")
	checkText(t, "the output of streaming", c.output("out"), "a\t1\nb\t2\n")
}
