// Command journeys lists the titles of the pages that each user saw, in time order.
// It shows a secondary sort, and a side file: run it with --file titles.tsv.
package main

import (
	"bytes"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/mrmini/mrmini/worker"
)

// titles maps a page to its title.
var titles = map[string]string{}

func main() {
	worker.Main(worker.Job[string]{
		Name: "journeys", Values: worker.String,
		Configure: readTitles, Map: keyByUserAndTime, Group: userOf, Reduce: listTitles,
	})
}

func readTitles(worker.Settings) error {
	text, err := os.ReadFile("titles.tsv")
	for line := range strings.Lines(string(text)) {
		page, title, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		titles[page] = title
	}
	return err
}

func keyByUserAndTime(m *worker.Mapper[string], line []byte) error {
	fields := strings.Split(string(line), "\t")
	if len(fields) != 4 {
		return fmt.Errorf("got %d fields, want a user, a date, a time and a page", len(fields))
	}
	// Keys are in byte order, so the time is padded.
	user, date, time, page := fields[0], fields[1], fields[2], fields[3]
	m.Emit(fmt.Appendf(nil, "%s\t%s %04s", user, date, time), titles[page])
	return nil
}

func userOf(key []byte) []byte {
	user, _, _ := bytes.Cut(key, []byte("\t"))
	return user
}

func listTitles(r *worker.Reducer[string], user []byte, seen iter.Seq[string]) error {
	fmt.Fprintf(r, "%s:", user)
	for title := range seen {
		fmt.Fprintf(r, " %s", title)
	}
	_, err := fmt.Fprintln(r)
	return err
}
