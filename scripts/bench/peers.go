package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	duckDB      = "duckdb"
	coreutils   = "coreutils"
	hadoop      = "hadoop"
	spark       = "spark"
	goPeer      = "go" // peers/golimit
	gnuParallel = "parallel"
	xargs       = "xargs"
	lbzip2      = "lbzip2"
)

var allPeers = []string{duckDB, coreutils, hadoop, spark, goPeer, gnuParallel, xargs, lbzip2}

func (b *bench) findPeers(wanted string) error {
	for _, peer := range strings.FieldsFunc(wanted, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(allPeers, peer) {
			return fmt.Errorf("there is no peer %q; choose among %s", peer, strings.Join(allPeers, ", "))
		}
		if advice := howToInstall(peer); advice != "" {
			fmt.Printf("%s is left out. To install it: %s\n", peer, advice)
		} else {
			b.peers = append(b.peers, peer)
		}
	}
	return nil
}

// howToInstall returns "" for a peer that is installed.
func howToInstall(peer string) string {
	const conda = `export PEERS_ENV=$HOME/peers; micromamba create -y -p "$PEERS_ENV" -c conda-forge duckdb-cli pyspark`
	inEnv := func(pattern string) bool {
		matches, _ := filepath.Glob(filepath.Join(os.Getenv("PEERS_ENV"), pattern))
		return os.Getenv("PEERS_ENV") != "" && len(matches) > 0
	}
	onPath := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	switch {
	case peer == coreutils && !onPath("mawk"):
		return "apt-get install mawk"
	case (peer == gnuParallel || peer == lbzip2) && !onPath(peer):
		return "apt-get install " + peer
	case peer == duckDB && !inEnv("bin/duckdb"):
		return conda
	case (peer == hadoop || peer == spark) && (!inEnv("lib/python3*/site-packages/pyspark") || !onPath("javac")):
		return "apt-get install default-jdk-headless; " + conda // Spark's jars include Hadoop
	}
	return ""
}

// buildGoPeer is not left to peers.sh, whose first run would then take longer.
func (b *bench) buildGoPeer() error {
	if !slices.Contains(b.peers, goPeer) {
		return nil
	}
	_, err := b.command("go", "build", "-o", filepath.Join(b.dir, "peers", "golimit"), "./scripts/bench/peers/golimit")
	return err
}

func (b *bench) peer(name, workload, input string) contender {
	return contender{name: name, run: func(output string) (sample, error) {
		return b.command("scripts/bench/peers/peers.sh", name, workload, input, output)
	}}
}

// A workload is a built-in job, and its name in peers.sh.
type workload struct {
	job, peerName string
	agree         agreement
}

var (
	wordCount   = workload{"wordcount", "wordcount", sameLines}
	sortRecords = workload{"sort", "sort", sameBytes}
	sortLines   = workload{"sort", "sortlines", sameBytes}
)

// against races mrmini with those of the rivals that are there, prints how many
// times as fast it is as each, and returns its samples.
func (b *bench) against(ours contender, w workload, input string, rivals map[string]target) (series, error) {
	contenders := []contender{ours}
	for _, peer := range slices.Sorted(maps.Keys(rivals)) {
		if slices.Contains(b.peers, peer) {
			contenders = append(contenders, b.peer(peer, w.peerName, input))
		} else if rivals[peer] != (target{}) {
			fmt.Printf("  the target against %s is not measured\n", peer)
		}
	}
	results, err := b.race(w.agree, contenders...)
	if err != nil {
		return nil, err
	}
	for i, c := range contenders[1:] {
		b.figure("speed against "+c.name, paired(results[i+1], results[0], ratio), "times", rivals[c.name])
	}
	return results[0], nil
}
