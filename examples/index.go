package examples

import (
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/mrmini/mrmini/worker"
)

// index writes each word with the files that hold it, separated by tabs.
func index() worker.Job[string] {
	// A map remembers the current file's words, to spare the shuffle most repeats.
	const mostRemembered, longestRemembered = 200_000, 64
	var file string
	var seen map[string]bool
	return worker.Job[string]{
		Name:   "index",
		Values: worker.String,
		MapSetup: func(*worker.Mapper[string]) error {
			seen = map[string]bool{}
			return nil
		},
		Map: func(m *worker.Mapper[string], line []byte) error {
			if m.File() != file || len(seen) > mostRemembered {
				file, seen = m.File(), map[string]bool{}
			}
			for word := range worker.Words(line) {
				if seen[string(word)] {
					continue
				}
				if len(word) <= longestRemembered {
					seen[string(word)] = true
				}
				m.Emit(word, file)
			}
			return nil
		},
		Reduce: listFiles,
	}
}

// listFiles relies on values coming in input order, which keeps a file's together.
func listFiles(r *worker.Reducer[string], word []byte, files iter.Seq[string]) error {
	if _, err := r.Write(word); err != nil {
		return err
	}
	previous := ""
	for file := range files {
		if file == previous {
			continue
		}
		if previous = file; strings.ContainsAny(file, "\t\r\n") {
			file = strconv.Quote(file)
		}
		fmt.Fprintf(r, "\t%s", file)
	}
	fmt.Fprintln(r)
	return nil
}
