// Bench measures mrmini against its targets and against each installed peer.
// Run it from the top of the repository, as "make bench" does, on a quiet machine.
//
// Contenders run back to back, with the input in the page cache, and their
// outputs must agree. A ratio is the median over those paired runs. Peak memory
// is that of a run's largest process.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

type row struct {
	name, about string
	run         func(*bench) error
}

var rows = []row{
	{"wordcount", "word count of 1 GiB, embedded", embedded(wordCount, zipfText, atLeast(1.5), atLeast(0.8))},
	{"sort", "sort of 1 GiB, embedded", embedded(sortRecords, teraRecords, atLeast(2), target{})},
	{"cluster-wordcount", "word count of 1 GiB in hdfsmini, on 3 trackers", onCluster(wordCount, zipfText, atLeast(1))},
	{"cluster-sort", "sort of 1 GiB in hdfsmini, on 3 trackers", onCluster(sortRecords, teraRecords, atLeast(1.2))},
	{"cold", "word count of 1 MiB, from a cold start", coldStart},
	{"cat", "cat as mapper and reducer of 1 GiB", catJob},
	{"small-files", "word count of 10,000 small files, and of one file", smallFiles},
	{"s3-wordcount", "word count of 1 GiB in a local MinIO, and in local files", s3WordCount},
	{"s3-small-objects", "word count of 10,000 small objects in a local MinIO", s3SmallObjects},
	{"tiny-tasks", "1,000 one-line map tasks", tinyTasks},
	{"file-commands", "a command for each of 5,000 small files", fileCommands},
	{"csv", "a Go job's sum by customer of 10,000,000 rows of CSV with 1,000,000 keys", csvSum},
	{"gzip", "word count of 256 MiB in one gzip file, and as plain text", gzipFile},
	{"bzip2", "word count of 256 MiB in one bzip2 file, beside unpacking it", bzip2File},
	{"script", "tr and uniq -c of 256 MiB", scriptCount},
	{"large-record", "one record of 64 MiB", largeRecord},
	{"restarted-tracker", "a 30 s job on 9 trackers, of which one is killed and restarted", restartedTracker},
	{"lost-tracker", "word count of 1 GiB on 3 trackers, of which one is killed or frozen", lostTracker},
	{"three-masters", "word count of 1 GiB in hdfsmini, with three masters and with one", threeMasters},
	{"failover", "how soon a change is taken again after a leading master is killed or frozen", failover},
	{"scale-wordcount", "word count of 10 GiB, and of 1 GiB", tenfold(wordCount, zipfText)},
	{"scale-sort", "sort of 10 GiB, and of 1 GiB", tenfold(sortRecords, teraRecords)},
	{"one-key", "2 GiB of values for one key", oneKey},
	{"idle", "a cluster's start, and its daemons at rest", idleCluster},
	{"real-text", "word count of 1 GiB of Go's sources", general(wordCount, goSources)},
	{"long-keys", "word count of 1 GiB of keys of 20 to 100 bytes", general(wordCount, longWords)},
	{"distinct-keys", "word count of 1 GiB of distinct keys", general(wordCount, distinctWords)},
	{"shared-prefix", "sort of 1 GiB of lines of varying length with one long prefix",
		general(sortLines, prefixedLines)},
	{"sorted-input", "sort of 1 GiB that is in order", general(sortLines, sortedLines)},
	{"duplicates", "sort of 1 GiB of 1,000 distinct lines", general(sortLines, duplicateLines)},
	{"reaction", "how soon work moves, a straggler is passed and a broken job ends", reactions},
	{"skip-few", "Python, 10 bad lines in 1,000,000", pythonSkipping(1_000_000, 10, atMost(3))},
	{"skip-many", "Python, 100 bad lines in 100,000", pythonSkipping(100_000, 100, atMost(40))},
	{"skip-stateless", "Python, 1,000 bad lines in 1,000,000 in one gzip file, --stateless", statelessSkipping},
	{"skip-go", "Go, 1,000 bad lines in 1,000,000", goSkipping},
	{"dfs-throughput", "fs put and fs cat of 1 GiB, beside cp and cat", dfsThroughput},
	{"dfs-frozen", "one fs cat of 50 blocks, and one with a frozen datanode", frozenDatanode},
	{"dfs-files", "one restart of the NameNode with 0, 10,000 and 100,000 files", manyFiles},
}

// A bench is the options and the state of one invocation.
type bench struct {
	ctx    context.Context
	mrmini string
	dir    string // keeps data and compiled drivers between invocations
	work   string // is removed at the end
	scale  float64
	runs   int
	peers  []string // those that are wanted and installed
	missed int
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{ctx: ctx}
	names := flag.String("rows", "", "the rows to run, with commas (default all)")
	peers := flag.String("peers", strings.Join(allPeers, ","), "the peers to run if they are installed")
	flag.StringVar(&b.mrmini, "mrmini", "bin/mrmini", "the program to measure")
	flag.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "mrmini-bench"),
		"where data is kept; all rows need about 70 GiB")
	flag.Float64Var(&b.scale, "scale", 1, "a factor for sizes and numbers of tasks; the targets are for 1")
	flag.IntVar(&b.runs, "runs", 3, "paired runs for each figure, at least 3")
	flag.Usage = usage
	flag.Parse()
	if b.runs < 3 || b.scale <= 0 || flag.NArg() > 0 {
		return errors.New("-runs must be at least 3, -scale above 0, and nothing may follow the flags; see -help")
	}
	chosen, err := chooseRows(*names)
	if err != nil {
		return err
	}
	if err := errors.Join(b.findPeers(*peers), b.makeDirs()); err != nil {
		return err
	}
	defer os.RemoveAll(b.work)
	if err := b.buildGoPeer(); err != nil {
		return err
	}
	return b.runRows(chosen)
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: make bench ARGS='-rows wordcount,sort -peers duckdb'\n\nFlags:")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nRows:")
	for _, r := range rows {
		fmt.Fprintf(os.Stderr, "  %-19s%s\n", r.name, r.about)
	}
}

func chooseRows(names string) (chosen []row, err error) {
	if names == "" {
		return rows, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(rows, func(r row) bool { return r.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no row %q; -help lists them", name)
		}
		chosen = append(chosen, rows[i])
	}
	return chosen, nil
}

func (b *bench) makeDirs() (err error) {
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	b.work, err = os.MkdirTemp(b.dir, "work-")
	return err
}

// runRows goes on after a row that fails. A missed target is a result, not a failure.
func (b *bench) runRows(chosen []row) (failures error) {
	fmt.Printf("%d cores, scale %g, medians of %d runs\n", runtime.NumCPU(), b.scale, b.runs)
	for _, r := range chosen {
		fmt.Printf("\n%s: %s\n", r.name, r.about)
		err := r.run(b)
		if b.ctx.Err() != nil {
			return errors.New("interrupted")
		}
		if err != nil {
			fmt.Println("  FAILED")
			failures = errors.Join(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	fmt.Printf("\ntargets missed: %d\n", b.missed)
	return failures
}

// scaled returns n at the chosen scale.
func (b *bench) scaled(n int64) int64 { return max(int64(float64(n)*b.scale), 1) }

// A target is a bound on a figure. The zero target bounds nothing.
type target struct {
	relation string
	bound    float64
}

func atLeast(bound float64) target { return target{"at least", bound} }
func atMost(bound float64) target  { return target{"at most", bound} }

// figure prints a result, and how it stands to its target.
func (b *bench) figure(what string, value float64, unit string, t target) {
	line := fmt.Sprintf("  %-46s %8.2f %s", what, value, unit)
	if t != (target{}) {
		verdict := "met"
		if t == atLeast(t.bound) && value < t.bound || t == atMost(t.bound) && value > t.bound {
			verdict = "MISSED"
			b.missed++
		}
		line = fmt.Sprintf("%-66s %s (%s %.4g)", line, verdict, t.relation, t.bound)
	}
	fmt.Println(line)
}
