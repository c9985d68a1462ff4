// Fragile is a word count that fails as its input tells it to. A word "do:HOW"
// makes Map fail after it has emitted and counted the words before it, and a
// word "reduce:HOW" makes Reduce fail after it has written that word's line.
//
// $FRAGILE chooses a variant of the job.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/worker"
)

// These are state of which no set-up function tells.
var (
	numbered int64
	spoilt   bool
)

func main() {
	job := worker.Job[int64]{Values: worker.Int64, Map: countWords, Combine: add, Reduce: writeCount}
	var lines int64
	switch os.Getenv("FRAGILE") {
	case "stateful":
		job.MapSetup = func(*worker.Mapper[int64]) error { lines = 0; return nil }
		job.Map = func(m *worker.Mapper[int64], line []byte) error { lines++; return countWords(m, line) }
		job.MapFinish = func(m *worker.Mapper[int64]) error { m.Emit([]byte("(lines)"), lines); return nil }
	case "numbers":
		job.Map = func(m *worker.Mapper[int64], line []byte) error {
			numbered++
			m.Emit(line, numbered)
			return countWords(m, line)
		}
	case "spoils":
		job.Map = func(m *worker.Mapper[int64], line []byte) error {
			if how, ok := bytes.CutPrefix(line, []byte("if-spoilt:")); ok && spoilt {
				return fail(string(how))
			}
			spoilt = spoilt || bytes.Contains(line, []byte("do:"))
			return countWords(m, line)
		}
	case "sets-up":
		job.MapSetup = func(*worker.Mapper[int64]) error { return nil }
	case "finishes":
		job.MapFinish = func(*worker.Mapper[int64]) error { return nil }
	case "wears-out":
		job.Map = func(m *worker.Mapper[int64], line []byte) error {
			if lines++; lines > 50 {
				return errors.New("worn out")
			}
			return countWords(m, line)
		}
	case "bad-combine":
		job.Combine = func(int64, int64) int64 { panic("cannot add") }
	case "bad-partition":
		job.Combine = nil
		job.Partition = func(key []byte, reducers int) int {
			if string(key) == "astray" {
				return reducers
			}
			return 1
		}
	case "total-order":
		job.TotalOrder = true
	}
	worker.Main(job)
}

func add(a, b int64) int64 { return a + b }

func countWords(m *worker.Mapper[int64], line []byte) error {
	for word := range worker.Words(line) {
		m.Emit(word, 1)
		m.Count("fragile", "words", 1)
		if how, ok := bytes.CutPrefix(word, []byte("do:")); ok {
			m.Count("fragile", "doomed", 1)
			return fail(string(how))
		}
	}
	return nil
}

func writeCount(r *worker.Reducer[int64], word []byte, counts iter.Seq[int64]) error {
	for count := range counts {
		fmt.Fprintf(r, "%s\t%d\n", word, count)
	}
	if how, ok := bytes.CutPrefix(word, []byte("reduce:")); ok {
		return fail(string(how))
	}
	return nil
}

func fail(how string) error {
	switch how {
	case "panic":
		panic("told to panic")
	case "exit0":
		os.Exit(0)
	case "exit3":
		os.Exit(3)
	case "signal":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Hour)
	case "hoard":
		hoard := bytes.Repeat([]byte{1}, 200<<20)
		time.Sleep(time.Hour)
		runtime.KeepAlive(hoard)
	case "hang":
		time.Sleep(time.Hour)
	}
	return errors.New("told to fail")
}
