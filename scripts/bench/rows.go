package main

import (
	"fmt"

	"github.com/mrmini/mrmini/internal/base/shell"
)

// A row is some data, and ways of doing the same work on it. The first is the one
// whose speed is in question.
type row struct {
	name, about string
	data        *dataset
	agree       agreement
	contenders  []contender
}

// A contender is up to three bash scripts, of which one is timed. They read the
// directory $in, leave their result as $out/part-*, and may use the directory $tmp.
type contender struct {
	name string
	peer string   // the program that it needs, if that may be missing
	data *dataset // in place of the row's
	// otherSize says that its data has other lines, so that its output cannot agree.
	otherSize bool
	cluster   string // the flags of "mrmini cluster start", if each run needs a new cluster
	distant   bool   // each run needs a new distant store: see startStore

	before, timed string
	after         string // what it prints is shown

	speed float64 // a target: the row's first contender is at least so many times as fast
	limit float64 // or a target in seconds, for its slowest run
}

const (
	threeTrackers = "--trackers 3"
	threeMasters  = "--trackers 3 --masters 3"
)

// Each host is an sshd that ssh starts for itself, with nothing at $in or $tmp. A first job copies the binary.
const (
	runOnHosts   = `mrmini run --hosts 127.0.0.1,127.0.0.2,127.0.0.3 --ssh "ssh -F $tmp/ssh" --input "$in" --output "$out" `
	prepareHosts = `ssh-keygen -q -N '' -t ed25519 -f "$tmp/key"; mkdir -p /run/sshd "$tmp/homes"
		printf '%s\n' "IdentityFile $tmp/key" 'StrictHostKeyChecking no' "UserKnownHostsFile $tmp/known" \
			"ProxyCommand unshare --mount sh $tmp/host %h" >"$tmp/ssh"
		cp "$tmp"/key* "$tmp/homes"
		echo "mount --bind $tmp/homes /mnt; mount -t tmpfs none $in; mount -t tmpfs none $tmp
			exec $(command -v sshd) -i -f /dev/null -h /mnt/key -o AuthorizedKeysFile=/mnt/key.pub -o StrictModes=no -o SetEnv=HOME=/mnt/\$1" >"$tmp/host"
		mrmini run --hosts 127.0.0.1,127.0.0.2,127.0.0.3 --ssh "ssh -F $tmp/ssh" --input "$tmp/ssh" --output "$tmp/first" sort`
)

var rows = []row{
	{"wordcount", "word count of 1 GiB", text(gibibyte, 8), sameLines, []contender{
		embedded("wordcount"),
		duckDB(wordCountQuery, 1.5),
		{
			name: "go", peer: "go", speed: 0.85,
			before: `go build -o "$tmp/golimit" ./scripts/bench/golimit`,
			timed:  `mkdir "$out"; "$tmp/golimit" "$in" "$out/part-0"`,
		},
	}},
	{"sort", "sort of 1 GiB", records(gibibyte, 8), sameBytes, []contender{
		embedded("sort"),
		duckDB(sortQuery, 2.2),
	}},
	{"large-sort", "sort of 10 GiB in 4 GiB of memory, page cache included; it needs root", records(10*gibibyte, 80), sameBytes, []contender{
		embedded("sort").capped(),
		duckDBWith("SET memory_limit = '3GB';", sortQuery, 1.5).capped(),
	}},
	{"cluster-wordcount", "word count of 1 GiB in hdfsmini, on 3 trackers", text(gibibyte, 8), sameLines, []contender{
		fromHDFS("wordcount"),
		duckDB(wordCountQuery, 1),
	}},
	{"cluster-sort", "sort of 1 GiB in hdfsmini, on 3 trackers", records(gibibyte, 8), sameBytes, []contender{
		fromHDFS("sort"),
		duckDB(sortQuery, 1.5),
	}},
	{"csv", "a Go job's sum by customer of 10,000,000 rows of CSV", orders(10_000_000), sameLines, []contender{
		{name: "mrmini", before: buildJob("sumcsv"), timed: runLocal + `--format csv "$tmp/job"`},
		duckDB(sumQuery, 1.1),
	}},
	{"parquet", "10,000,000 rows of Parquet to JSON lines", orders(10_000_000).asParquet(), sameLines, []contender{
		embedded("--mapper cat --reducers 0"),
		{
			name: "duckdb", peer: "duckdb", speed: 1.0 / 3,
			timed: `mkdir "$out"; duckdb -c "SET threads = 2; COPY (FROM '$in/all.parquet') TO '$out/part-0' (FORMAT json)"`,
		},
	}},
	{"bzip2", "word count of 256 MiB in one bzip2 file", text(256*mebibyte, 1).packed("lbzip2"), sameLines, []contender{
		embedded("wordcount"),
		{
			name: "lbzip2, only unpacking", peer: "lbzip2", speed: 0.45,
			timed: `lbzip2 -n 2 -dc "$in"/* >"$tmp/text"`,
			after: `mrmini run --local --input "$tmp/text" --output "$out" wordcount`,
		},
	}},
	{"gzip", "a slow mapper over 500,000 JSON lines in one gzip file, on 8 slots", events(500_000, 0).packed("gzip"), sameBytes, []contender{
		{name: "mrmini", before: `ln -s "$in"/* "$tmp/events.jsonl.gz"`, timed: slowMapper},
		{name: "the same, unpacked", before: `zcat "$in"/* >"$tmp/events.jsonl"`, timed: slowMapper, speed: 0.7},
	}},
	{"s3-small", "word count of 2,000 objects of 10 KiB in a distant store", smallFiles(2000), sameLines, []contender{
		onStore(`mrmini run --local --input s3://bench/in --output "$out" wordcount`, ""),
		rclone(`--transfers 32 far:bench/in "$tmp/copy"`, `mrmini run --local --input "$tmp/copy" --output "$out" wordcount`, 1),
	}},
	{"s3-each", "an output for each of them, in the same store", smallFiles(2000), sameAsInput, []contender{
		onStore(`mrmini each cat --local --input s3://bench/in --output s3://bench/out`, getOutput),
		rclone(`--transfers 32 far:bench/in "$tmp/copy"; rclone copy --transfers 32 "$tmp/copy" far:bench/out`, getOutput, 0.4),
	}},
	{"s3-large", "one command that counts the lines of an object of 1 GiB there", records(gibibyte, 1), sameBytes, []contender{
		onStore(`mrmini run --local --input s3://bench/in --output "$out" --format file --mapper 'wc -l' --reducers 0`, ""),
		rclone(`--multi-thread-streams 8 far:bench/in "$tmp/copy"`, `mkdir "$out"; wc -l <"$tmp/copy"/* >"$out/part-0"`, 0.8),
	}},
	{"file-commands", "a command for each of 5,000 files", smallFiles(5000), sameLines, []contender{
		embedded("--format file --mapper sha256sum"),
		// A mapper reads standard input, which sha256sum calls "-".
		gnuParallel(`cd "$in"; printf '%s\n' * | parallel -j 2 sha256sum | sed 's/  .*/  -/'`, 1.5),
	}},
	{"each", "an output for each of 5,000 files", smallFiles(5000), sameBytes, []contender{
		{name: "mrmini", timed: eachFile + `"$in"`},
		{
			name: "parallel", peer: "parallel", speed: 3,
			timed: `export PARALLEL_HOME=$tmp TMPDIR=$tmp; mkdir "$out"; cd "$in"
				printf '%s\n' * | parallel -j 2 'cut -c 1-40 {} >"$out"/{}'`,
		},
	}},
	{"each-again", "the same for 100,000 files, of which 1% are new", smallFiles(100_000), sameBytes, []contender{
		{name: "the second run", before: eachFile + `"$in/*[1-9]" "$in/*[1-9]0"`, timed: eachFile + `"$in"`},
		{name: "a first run", timed: eachFile + `"$in"`, speed: 10},
		{name: "one of a tenth", timed: eachFile + `"$in"`, data: smallFiles(10_000), otherSize: true},
	}},
	{"tiny-tasks", "1,000 one-line tasks", numbers(1000), sameAsInput, []contender{
		embedded(taskPerLine),
		gnuParallel(`parallel -j 2 echo <"$in/part-00000"`, 0.5),
	}},
	{"three-masters", "1,000 one-line tasks on 3 trackers", numbers(1000), sameAsInput, []contender{
		{name: "three masters", cluster: threeMasters, timed: runOnCluster + taskPerLine},
		{name: "one master", cluster: threeTrackers, timed: runOnCluster + taskPerLine},
	}},
	{"put", "fs put of 1 GiB, with one replica", records(gibibyte, 1), sameAsInput, []contender{
		{name: "mrmini", cluster: "--trackers 1", timed: putInput + " -D dfs.replication=1", after: getInput},
		{name: "cp, then sync", speed: 0.4, timed: `cp -r --reflink=never "$in" "$out"; sync "$out"/*`},
	}},
	{"hosts-start", "a job of one line on three hosts that have the binary, from its command to its end", numbers(1), sameAsInput, []contender{
		{name: "mrmini", peer: "sshd", limit: 2, before: prepareHosts, timed: runOnHosts + "--mapper cat --reducers 0"},
	}},
	{"hosts-lent", "counting the lines of 4 GiB on a host that does not see them", records(4*gibibyte, 1), sameBytes, []contender{
		{name: "mrmini", peer: "sshd", before: prepareHosts, timed: runOnHosts + "--format file --mapper 'wc -l' --reducers 0"},
		{name: "socat, over plain TCP", peer: "socat", speed: 0.5, timed: `mkdir "$out"
			socat -u -b 262144 TCP-LISTEN:18020,bind=127.0.0.1,reuseaddr - | wc -l >"$out/part-0" &
			socat -u -b 262144 - TCP:127.0.0.1:18020,retry=100,interval=0.01 <"$in"/*; wait`},
	}},
	{"reaction", "how soon a task starts elsewhere", numbers(1), sameAsInput, []contender{
		trackerFault("kill", 1),
		trackerFault("pause", 3),
	}},
	{"failover", "how soon a job or a put ends after its master fails", numbers(1), sameAsInput, []contender{
		masterFault("kill jobtracker", runOnCluster+"sort", "", 3),
		masterFault("pause jobtracker", runOnCluster+"sort", "", 5),
		masterFault("kill namenode", putInput, getInput, 3),
		masterFault("pause namenode", putInput, getInput, 5),
	}},
	{"skip-none", "Python, no bad line in 1,000,000", events(1_000_000, 0), sameLines, []contender{
		python(skip),
		python("").clean(events(1_000_000, 0), 1.05),
	}},
	{"skip-few", "Python, 10 bad lines in 1,000,000", events(1_000_000, 10), sameLines, []contender{
		python(skip),
		python("").clean(events(1_000_000, 0), 3),
	}},
	{"skip-many", "Python, 100 bad lines in 100,000", events(100_000, 100), sameLines, []contender{
		python(skip),
		python("").clean(events(100_000, 0), 30),
	}},
	{"skip-stateless", "Python, 1,000 bad lines in 1,000,000 in one gzip file", events(1_000_000, 1000).packed("gzip"), sameLines, []contender{
		python(skip + " --stateless"),
		python(skip + " --stateless").tenth(events(100_000, 100).packed("gzip")),
	}},
	{"skip-go", "Go, 1,000 bad lines in 1,000,000", events(1_000_000, 1000, "{}"), sameLines, []contender{
		goField(skip),
		goField("").clean(events(1_000_000, 0), 3),
	}},
	{"skip-go-stateless", "the same with --stateless", events(1_000_000, 1000, "{}"), sameLines, []contender{
		goField(skip + " --stateless"),
		goField("").clean(events(1_000_000, 0), 2),
	}},
}

const (
	runLocal     = `mrmini run --local --input "$in" --output "$out" `
	runOnCluster = `mrmini run --input "$in" --output "$out" `
	eachFile     = `mrmini each 'cut -c 1-40 {in} >{out}' --local --if-changed --output "$out" --input `
	taskPerLine  = "--mapper cat -Dmrmini.input.format=n-line"
	skip         = "--skip-bad-records 100000" // enough at any scale
	putInput     = `mrmini fs put "$in" /in`
	getOutput    = `rclone copy near:bench/out "$out"`
	// It sleeps for 1 s in 10,000 lines, so that each slot acts as a core.
	slowMapper = `GOMAXPROCS=8 mrmini run --local --input "$tmp"/events.* --output "$out" --reducers 0 \
		--mapper 'perl -pe "select undef, undef, undef, 0.01 unless \$. % 100"'`
	getInput = `mrmini fs get /in "$out"`
)

func embedded(job string) contender { return contender{name: "mrmini", timed: runLocal + job} }

func fromHDFS(job string) contender {
	return contender{
		name: "mrmini", cluster: threeTrackers,
		before: putInput, timed: `mrmini run --input hdfs:///in --output "$out" ` + job,
	}
}

func onStore(timed, after string) contender {
	return contender{name: "mrmini", peer: "rclone", distant: true, timed: timed, after: after}
}

func rclone(copyArguments, after string, speed float64) contender {
	return contender{name: "rclone, only copying", peer: "rclone", distant: true, speed: speed, timed: "rclone copy " + copyArguments, after: after}
}

// capped runs c in a cgroup of 4 GiB, with none of its input in the page cache.
func (c contender) capped() contender {
	c.before = `for file in "$in"/*; do dd if="$file" iflag=nocache count=0 status=none; done`
	c.timed = `scripts/bench/capped.sh 4G bash -euc ` + shell.Quote(c.timed)
	return c
}

func buildJob(name string) string { return `go build -o "$tmp/job" ./scripts/bench/jobs/` + name }

const (
	readPlain      = `read_csv('*', auto_detect = false, header = false, quote = '', escape = '', `
	sortQuery      = `FROM ` + readPlain + `delim = '\t', columns = {k: 'VARCHAR', v: 'VARCHAR'}) ORDER BY k`
	sumQuery       = `SELECT customer, sum(cents) FROM read_csv('*', header = true, quote = '\"') GROUP BY customer`
	wordCountQuery = `SELECT w, count(*) FROM (SELECT unnest(string_split(replace(l, chr(9), ' '), ' ')) w
		FROM ` + readPlain + `delim = chr(1), columns = {l: 'VARCHAR'})) WHERE w <> '' GROUP BY w`
)

func duckDB(query string, speed float64) contender { return duckDBWith("", query, speed) }

func duckDBWith(settings, query string, speed float64) contender {
	const script = `mkdir "$out"; cd "$in"; duckdb -c "SET threads = 2; SET temp_directory = '$tmp'; %s
		COPY (%s) TO '$out/part-0' (FORMAT csv, delim '\t', header false, quote '', escape '')"`
	return contender{name: "duckdb", peer: "duckdb", speed: speed, timed: fmt.Sprintf(script, settings, query)}
}

func gnuParallel(pipeline string, speed float64) contender {
	return contender{
		name: "parallel", peer: "parallel", speed: speed,
		timed: `export PARALLEL_HOME=$tmp TMPDIR=$tmp; mkdir "$out"; ` + pipeline + ` >"$out/part-0"`,
	}
}

// trackerFault times from a fault of the tracker that runs a job's only task, whose
// first attempt stalls, to the start of the next attempt's mapper.
func trackerFault(action string, limit float64) contender {
	return contender{
		name: action + " the tracker", cluster: threeTrackers + " --datanodes 0", limit: limit,
		before: `mkfifo "$tmp/started"
			` + runOnCluster + `--detach --reducers 0 --cmdenv STARTED="$tmp/started" >"$tmp/job" \
				--mapper 'echo >"$STARTED"; [[ $mapred_task_id != *_0 ]] || sleep 60; cat'
			read -r <"$tmp/started"
			mrmini job status --json "$(<"$tmp/job")" | grep -o 'tracker-[0-9]' | sort -u >"$tmp/tracker"`,
		timed: `mrmini cluster ` + action + ` "$(<"$tmp/tracker")"; read -r <"$tmp/started"`,
		after: `mrmini job wait "$(<"$tmp/job")"`,
	}
}

// masterFault times from just before a fault of a leader to the end of a command
// that needs one.
func masterFault(fault, command, after string, limit float64) contender {
	return contender{
		name: fault, cluster: threeMasters, limit: limit,
		timed: "mrmini cluster " + fault + "; " + command, after: after,
	}
}

func python(flags string) contender {
	return contender{
		name: "skipping",
		// A version manager's wrapper script can take ten times as long to start.
		before: `ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$tmp/python"`,
		timed: runLocal + `--format lines --mapper "'$tmp/python' field.py" --file scripts/bench/jobs/field.py \
			--cmdenv STARTS="$tmp/starts" ` + flags,
		after: `echo "$(wc -l <"$tmp/starts") starts of the mapper"`,
	}
}

func goField(flags string) contender {
	return contender{name: "skipping", before: buildJob("field"), timed: runLocal + `"$tmp/job" ` + flags}
}

// tenth makes c the run on a tenth of the data. Time that grows linearly is 10 times
// that, and the target leaves room for noise.
func (c contender) tenth(data *dataset) contender {
	c.name, c.data, c.otherSize, c.speed = "a tenth of it", data, true, 1.0/12
	return c
}

// clean makes c the run without bad lines, which skipping may take so many times
// as long as.
func (c contender) clean(data *dataset, times float64) contender {
	c.name, c.data, c.speed = "the clean run", data, 1/times
	return c
}
