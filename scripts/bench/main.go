// Bench measures mrmini against its targets and against each installed peer.
// Run it from the top of the repository, as "make bench" does, on a quiet machine.
//
// Each row of the table in rows.go is some data and the contenders that work on it.
// They run back to back, with the data in the page cache, and their outputs must
// agree. A ratio is the median over those paired runs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// installAdvice has a key for each peer, which is the name of its program.
var installAdvice = map[string]string{
	"duckdb":   `export PEERS_ENV=$HOME/peers; micromamba create -y -p "$PEERS_ENV" -c conda-forge duckdb-cli`,
	"go":       "see https://go.dev/dl",
	"lbzip2":   "apt-get install lbzip2",
	"parallel": "apt-get install parallel",
	"rclone":   `micromamba install -y -p "$PEERS_ENV" -c conda-forge rclone; its rows also need the minio that .ci/run installs`,
	"socat":    "apt-get install socat",
	"sshd":     "apt-get install openssh-server, and run this as root",
}

// A bench is the options and the state of one invocation.
type bench struct {
	dir    string // keeps data between invocations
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
	b := &bench{}
	names := flag.String("rows", "", "the rows to run, with commas (default all)")
	peers := flag.String("peers", strings.Join(slices.Sorted(maps.Keys(installAdvice)), ","),
		"the peers to run if they are installed")
	mrmini := flag.String("mrmini", "bin/mrmini", "the program to measure")
	dir := flag.String("dir", filepath.Join(os.TempDir(), "mrmini-bench"),
		"where data is kept; all rows need about 60 GiB")
	flag.Float64Var(&b.scale, "scale", 1, "a factor for sizes and numbers of tasks; the targets are for 1")
	flag.IntVar(&b.runs, "runs", 3, "paired runs for each figure")
	flag.Usage = usage
	flag.Parse()
	if b.runs < 1 || b.scale <= 0 || flag.NArg() > 0 {
		return errors.New("-runs and -scale must be above 0, and nothing may follow the flags; see -help")
	}
	chosen, err := chooseRows(*names)
	if err != nil {
		return err
	}
	if err := b.makeDirs(*dir); err != nil {
		return err
	}
	defer os.RemoveAll(b.work)
	if err := b.findPrograms(*mrmini, *peers); err != nil {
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

func (b *bench) makeDirs(dir string) (err error) {
	if b.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	b.work, err = os.MkdirTemp(b.dir, "work-")
	return err
}

// findPrograms puts mrmini and the peers on the PATH of the contenders' scripts.
func (b *bench) findPrograms(mrmini, peers string) error {
	found, err := exec.LookPath(mrmini)
	if err != nil {
		return err
	}
	if found, err = filepath.Abs(found); err != nil {
		return err
	}
	path := b.work + ":" + os.Getenv("PATH")
	if env := os.Getenv("PEERS_ENV"); env != "" {
		path += ":" + filepath.Join(env, "bin")
	}
	if err := errors.Join(os.Symlink(found, filepath.Join(b.work, "mrmini")), os.Setenv("PATH", path)); err != nil {
		return err
	}
	for _, peer := range strings.FieldsFunc(peers, func(r rune) bool { return r == ',' }) {
		switch _, err := exec.LookPath(peer); {
		case installAdvice[peer] == "":
			return fmt.Errorf("there is no peer %q; -help lists them", peer)
		case err != nil:
			fmt.Printf("%s is left out. To install it: %s\n", peer, installAdvice[peer])
		default:
			b.peers = append(b.peers, peer)
		}
	}
	return nil
}

// runRows goes on after a row that fails. A missed target is a result, not a failure.
func (b *bench) runRows(chosen []row) (failures error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Printf("%d cores, scale %g, medians of %d runs\n", runtime.NumCPU(), b.scale, b.runs)
	for _, r := range chosen {
		fmt.Printf("\n%s: %s\n", r.name, r.about)
		err := b.measure(ctx, r)
		if ctx.Err() != nil {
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
