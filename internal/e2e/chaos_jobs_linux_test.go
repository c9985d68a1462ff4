package e2e

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

const (
	chaosInputSize = 512 << 10
	chaosMaps      = 16 // at least
	chaosReducers  = 3

	// chaosPoison ends the lines on which the fragile programs fail.
	chaosPoison = " do:panic\n"
	// chaosIndexer writes each word with its line's number. The order of a word's
	// numbers shows any record that is lost, doubled or moved.
	chaosIndexer = `awk '/do:panic/ { exit 3 } { for (i = 2; i <= NF; i++) print $i "\t" $1 }'`
	// chaosInitials puts each line's first letter before it.
	chaosInitials = `awk '{ print substr($0, 1, 1) "\t" $0 }'`
)

// A chaosJob is a job with its input in place, and what it must write.
type chaosJob struct {
	name    string
	inStore bool
	onS3    bool
	dir     string // holds its input and output
	args    []string
	prefix  string // of its keys on S3
	// hadFrozenNode is set once a tracker has been frozen, with its workers.
	hadFrozenNode bool

	records int      // that its maps take
	parts   []string // a single one stands for all parts, joined
	skipped string
	// partitions, if set, takes the place of parts: the job overwrites, with partitioned output.
	partitions map[string]string
	// text is the input, if a host fails some of its good lines.
	text string
	// nodes begins with the one that no fault touches. They are numbered from 0.
	nodes []int
}

func storageOfJob(number int) (inStore, onS3 bool) { return number%3 == 0, number%3 == 2 }

// prepareJob goes through every program on each kind of storage in turn.
func (c *chaos) prepareJob(number int, random *rand.Rand) *chaosJob {
	programs := []struct {
		name   string
		args   []string
		dirty  bool
		expect func(clean string) []string
	}{
		{"word count", []string{"wordcount"}, false, chaosCounts},
		{"sort", []string{"sort"}, false, func(text string) []string { return []string{sortLines(text)} }},
		{"script", []string{"--mapper", chaosIndexer, "--reducer", "cat"}, false, chaosIndex},
		{bareHostJob, nil, true, chaosIndex},
		{"Go job with bad records", []string{buildJob(c.t, fragileJob)}, true, chaosCounts},
	}
	program := programs[number%len(programs)]
	toolLines := 0
	if program.name == bareHostJob {
		toolLines = chaosToolLines
	}
	text, clean, bad := chaosInput(random, program.dirty, toolLines)
	inStore, onS3 := storageOfJob(number)
	job := &chaosJob{
		name: program.name + " on local files", inStore: inStore, onS3: onS3, dir: "job",
		records: strings.Count(clean, "\n"), parts: program.expect(clean), skipped: bad, nodes: random.Perm(chaosNodes),
	}
	if program.name == bareHostJob {
		job.text, program.args = text, bareHostArgs(job.nodes[1]+1)
	}
	c.write("job/in", text)
	// Every other three rounds, which cover each kind of storage.
	if program.name == "script" && number%(6*len(programs)) < 3*len(programs) {
		program.name = "partitioned, overwriting script"
		program.args = []string{"--mapper", chaosIndexer, "--reducer", chaosInitials,
			"--partition-output=i", "--overwrite"}
		job.name, job.partitions = program.name+" on local files", chaosByInitial(job.parts)
		for _, old := range []string{"_SUCCESS", "i=a/part-00000", "i=stale/part-00000"} {
			c.write("job/out/"+old, "of the old output\n")
		}
	}
	if job.inStore {
		job.name, job.dir = program.name+" on hdfs:///", "hdfs:///job"
		c.run("fs", "put", "job", job.dir)
		waitUntil(c.t, "the input has all its replicas", func() bool { return c.try("fs", "fsck").code == 0 })
	}
	if job.onS3 {
		job.prefix = fmt.Sprint(number, "/")
		job.name, job.dir = program.name+" on S3", c.bucket.Path(job.prefix+"job")
		for name, content := range c.tree("job") {
			c.bucket.Put(job.prefix+"job/"+name, content)
		}
		program.args = append(program.args, "-D", "mrmini.s3.stall=1s")
	}
	job.args = append(program.args, "--input", job.dir+"/in", "--output", job.dir+"/out",
		"--split-size", fmt.Sprint(chaosInputSize/chaosMaps), "--reducers", fmt.Sprint(chaosReducers),
		"-D", "mapred.reduce.slowstart.completed.maps="+[]string{"0.05", "1"}[random.IntN(2)])
	if program.dirty {
		job.args = append(job.args, "--skip-bad-records", fmt.Sprint(strings.Count(bad, "\n")+toolLines))
	}
	return job
}

// chaosInput returns numbered lines, and the same parted into good and bad ones.
func chaosInput(random *rand.Rand, dirty bool, toolLines int) (text, clean, bad string) {
	var lines []string
	for line := range strings.Lines(sampleText(random.Uint64(), chaosInputSize)) {
		lines = append(lines, fmt.Sprint(len(lines), " ", line))
	}
	for i := range toolLines {
		needy := &lines[i*len(lines)/toolLines+random.IntN(len(lines)/toolLines)]
		*needy = strings.TrimSuffix(*needy, "\n") + chaosTool
	}
	for i := 0; dirty && i < 2; i++ {
		victim := &lines[i*len(lines)/2+random.IntN(len(lines)/2)]
		*victim = strings.TrimSuffix(*victim, "\n") + chaosPoison
		bad += *victim
	}
	text = strings.Join(lines, "")
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasSuffix(line, chaosPoison) })
	return text, strings.Join(lines, ""), bad
}

func chaosCounts(text string) []string { return chaosPartition(sequentialWordCount(text)) }

// chaosIndex returns the parts that chaosIndexer makes.
func chaosIndex(text string) []string {
	var words []string
	entries := map[string][]string{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		for _, word := range fields[1:] {
			if entries[word] == nil {
				words = append(words, word)
			}
			entries[word] = append(entries[word], word+"\t"+fields[0]+"\n")
		}
	}
	slices.Sort(words)
	var index []string
	for _, word := range words {
		index = append(index, entries[word]...)
	}
	return chaosPartition(strings.Join(index, ""))
}

// chaosByInitial returns the partitions that chaosInitials makes of some parts.
func chaosByInitial(parts []string) map[string]string {
	lines := map[string][]string{}
	for line := range strings.Lines(strings.Join(parts, "")) {
		dir := "i=" + line[:1]
		lines[dir] = append(lines[dir], line)
	}
	partitions := map[string]string{}
	for dir := range lines {
		partitions[dir] = strings.Join(lines[dir], "")
	}
	return partitions
}

// chaosPartition deals lines out by Hadoop's hash of their keys.
func chaosPartition(text string) []string {
	lines := make([][]string, chaosReducers)
	for line := range strings.Lines(text) {
		hash := int32(1)
		for _, b := range []byte(line[:strings.IndexByte(line, '\t')]) {
			hash = 31*hash + int32(int8(b))
		}
		part := hash & math.MaxInt32 % chaosReducers
		lines[part] = append(lines[part], line)
	}
	var parts []string
	for _, part := range lines {
		parts = append(parts, strings.Join(part, ""))
	}
	return parts
}

// checkJob checks a job's output, and that nothing else is beside it, and then
// removes it with its input.
func (c *chaos) checkJob(job *chaosJob, status jobStatus) {
	check(c.t, os.Remove(c.path("job/in")))
	if job.inStore {
		check(c.t, os.RemoveAll(c.path("job"))) // with the original of any old output
		c.run("fs", "rm", job.dir+"/in")
		c.run("fs", "get", job.dir, "job")
		c.run("fs", "rm", "-r", job.dir)
	}
	if job.onS3 {
		c.takeFromBucket(job)
	}
	if got := c.list("job"); !slices.Equal(got, []string{"out"}) {
		c.t.Fatalf("beside the output are %q", got)
	}

	if job.text != "" {
		c.allowForALoneHost(job, status)
	}
	if job.partitions == nil {
		c.checkParts(job)
	} else if got := c.partitions("job/out"); !maps.Equal(got, job.partitions) {
		c.t.Fatalf("the partitions %q differ from the %d wanted", slices.Sorted(maps.Keys(got)), len(job.partitions))
	} else if marker := c.read("job/out/_SUCCESS"); marker != "" && !strings.HasPrefix(marker, status.ID) {
		c.t.Fatalf("_SUCCESS holds %q, and so is not this job's", marker)
	}
	if job.skipped != "" {
		checkText(c.t, "_skipped/records", c.read("job/out/_skipped/records"), job.skipped)
	}
	if got := status.counter("MAP_INPUT_RECORDS"); got != int64(job.records) {
		c.t.Fatalf("MAP_INPUT_RECORDS is %d, want %d", got, job.records)
	}
	check(c.t, os.RemoveAll(c.path("job")))
}

// takeFromBucket moves all but the input to the place of a local job's files.
//
// A worker that was frozen as it began a file may wake after the job has ended, and be
// killed before it has tidied up. It leaves a record, and an upload with no data.
func (c *chaos) takeFromBucket(job *chaosJob) {
	check(c.t, os.RemoveAll(c.path("job")))
	c.bucket.Remove(job.prefix + "job/in")
	excused := ""
	for name, content := range c.bucket.Contents(job.prefix) {
		if job.hadFrozenNode && strings.Contains(name, "/uploads/") {
			excused += content
		} else {
			c.write(name, content)
		}
		c.bucket.Remove(job.prefix + name)
	}
	for _, key := range c.bucket.Uploads() {
		if strings.HasPrefix(key, job.prefix) && !strings.Contains(excused, key) {
			c.t.Fatalf("an upload is left to %s", key)
		}
	}
}

func (c *chaos) checkParts(job *chaosJob) {
	parts := c.parts("job/out")
	if len(parts) != chaosReducers {
		c.t.Fatalf("got %d parts, want %d", len(parts), chaosReducers)
	}
	if len(job.parts) == 1 {
		parts = []string{strings.Join(parts, "")}
	}
	for i, want := range job.parts {
		checkText(c.t, fmt.Sprint("part ", i), parts[i], want)
	}
}
