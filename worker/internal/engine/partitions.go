package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/shuffle"
)

// Partitioned output
//
// The first field of each line chooses a directory, and values come in any order.
// A file for each could not stay open, and a committer takes one file at a time. So
// the lines go through a sorter, keyed by directory, which keeps their order and
// spills to local disk. When the program has ended, each directory's lines are
// staged as one part file. A pass that fails has then staged nothing.

const (
	// emptyPartition is Hive's name for the partition of an empty value.
	emptyPartition = "__HIVE_DEFAULT_PARTITION__"
	// hiveEscapes are the printable characters that Hive writes as %XX.
	hiveEscapes = "\"#%'*/:=?\\{[]^"
	// longestFileName is the limit of common file systems, in bytes.
	longestFileName = 255

	// An attempt's result lists its files, and is limited to 4 MiB. An entry takes
	// its directory's name and at most listingOverhead bytes more.
	listingBudget   = 3584 << 10
	listingOverhead = 72
)

// addPartitions is addPart for a job with partitioned output.
func (s *stage) addPartitions(task *Task, write func(io.Writer) error) error {
	// The task's own buffer is in use meanwhile.
	memory := max(1<<20, task.SortMemory/4)
	sorter := task.NewSorter(1, memory)
	defer sorter.Close()
	router := &partitionRouter{
		task: task, sorter: sorter, dirs: map[string][]byte{},
		entrySize: listingOverhead + s.runner.committer.EntryOverhead(),
	}
	if err := write(router); err != nil {
		return err
	}
	if err := router.finish(); err != nil {
		return err
	}
	lines, err := sorter.Sorted()
	if err != nil {
		return err
	}
	for _, dir := range slices.SortedFunc(maps.Values(router.dirs), bytes.Compare) {
		s.expected = append(s.expected, string(dir)+"/"+s.nameOf("part"))
	}
	for more := lines.Next(); more; {
		dir := string(lines.Key())
		err := s.addPartFile(task.ctx, dir+"/", func(part io.Writer) error {
			for ; more && string(lines.Key()) == dir; more = lines.Next() {
				task.Progress()
				if _, err := part.Write(lines.Value()); err != nil {
					return err
				}
			}
			return task.ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

// A partitionRouter cuts what is written to it into lines, and adds each to a
// sorter: its directory as the key, and all after its first tab as the value.
//
// Its errors are never FromRecord. Programs buffer their output, so the record in
// hand need not be the one that made the line.
type partitionRouter struct {
	task      *Task
	sorter    *shuffle.Sorter
	entrySize int // in the result, besides the directory's name

	unfinished  []byte
	dirs        map[string][]byte // by value
	listingSize int
}

func (r *partitionRouter) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		ended := line[len(line)-1] == '\n'
		if !ended || len(r.unfinished) > 0 {
			r.unfinished = append(r.unfinished, line...)
			line = r.unfinished
		}
		if !ended {
			return len(text), r.checkUnfinished()
		}
		if err := r.route(line); err != nil {
			return 0, err
		}
		r.unfinished = r.unfinished[:0]
	}
	return len(text), nil
}

func (r *partitionRouter) checkUnfinished() error {
	if int64(len(r.unfinished)) <= r.task.RecordLimit {
		return nil
	}
	return &UserError{
		Err:  fmt.Errorf("a line of output is over the limit of %s", config.FormatSize(r.task.RecordLimit)),
		Hint: "end each record with a newline, or raise " + config.RecordLimit.Name,
	}
}

// finish takes a last line that has no end.
func (r *partitionRouter) finish() error {
	if len(r.unfinished) == 0 {
		return nil
	}
	return r.route(append(r.unfinished, '\n'))
}

func (r *partitionRouter) route(line []byte) error {
	value, rest, found := bytes.Cut(line, []byte{'\t'})
	if !found {
		return partitionError(`the output line "%s" has no tab`, printable.Short(line[:len(line)-1], 60))
	}
	dir, known := r.dirs[string(value)]
	if !known {
		dir = []byte(r.task.PartitionColumn + "=" + escapePartition(string(value)))
		if len(dir) > longestFileName {
			return partitionError(`the directory "%s" would have a name of %d bytes, over the limit of %d`,
				printable.Short(dir, 60), len(dir), longestFileName)
		}
		r.listingSize += len(dir) + r.entrySize
		if r.listingSize > listingBudget {
			return partitionError(`one task writes more than %d partitions, such as "%s", which is too many`,
				len(r.dirs), printable.Short(dir, 60))
		}
		r.dirs[string(value)] = dir
	}
	return r.sorter.Add(0, dir, rest)
}

func partitionError(format string, args ...any) error {
	return &UserError{
		Err:      fmt.Errorf(format, args...),
		Hint:     "with --partition-output, each line must begin with a short value that many lines share, and a tab",
		FailsJob: true,
	}
}

// escapePartition makes a value fit for a path, as Hive does. No two values get
// the same name.
func escapePartition(value string) string {
	if value == emptyPartition {
		return "%5F" + value[1:]
	}
	isText := utf8.ValidString(value) // Some file systems take no other names.
	var escaped strings.Builder
	for _, b := range []byte(value) {
		isControl := b < ' ' || b == 0x7f
		if isControl || strings.IndexByte(hiveEscapes, b) >= 0 || b >= utf8.RuneSelf && !isText {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return cmp.Or(escaped.String(), emptyPartition)
}
