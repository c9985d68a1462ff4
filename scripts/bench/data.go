package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// A dataset is a directory of files that are the same each time.
type dataset struct {
	name string
	// size and files are for scale 1. A size is in bytes or lines, as start takes it.
	size, files int64
	fileSize    int64 // if set, the scale changes the number of files
	// start returns what writes each file in turn, given the size of one.
	start  func(r *rand.Rand, size int64) func(*bufio.Writer)
	packer string // a program that replaces the only file, or ""
	pack   string // its arguments, in the file's directory
}

func (d dataset) packed(program string) *dataset {
	d.packer, d.pack = program, "part-00000"
	return &d
}

// asParquet is for a dataset of CSV.
func (d dataset) asParquet() *dataset {
	d.packer, d.pack = "duckdb", `-c "COPY (FROM read_csv('part-00000', quote = '\"')) TO 'all.parquet'"; rm part-00000`
	return &d
}

// generate returns the directory of a dataset, made now or by an earlier invocation,
// with its files synced and in the page cache.
func (b *bench) generate(ctx context.Context, d *dataset) (string, error) {
	size, files := max(int64(float64(d.size)*b.scale), 1), d.files
	if d.fileSize > 0 {
		files = max(size/d.fileSize, 1)
	}
	dir := filepath.Join(b.dir, fmt.Sprintf("%s%s-%d-%d", d.packer, d.name, size, files))
	if _, err := os.Stat(dir); err != nil {
		fmt.Fprintln(os.Stderr, "  generating", dir)
		draft := filepath.Join(b.work, filepath.Base(dir))
		if err := d.write(ctx, draft, size, files); err != nil {
			return "", err
		}
		if err := os.Rename(draft, dir); err != nil {
			return "", err
		}
		forgetPeakMemory()
	}
	_, err := bash(ctx, `cd "$in"; sync -f .; find . -type f -exec cat {} + >/dev/null`, "in="+dir)
	return dir, err
}

func (d dataset) write(ctx context.Context, dir string, size, files int64) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	fill := d.start(rand.New(rand.NewPCG(1, 0)), size/files)
	for i := range files {
		file, err := os.Create(filepath.Join(dir, fmt.Sprintf("part-%05d", i)))
		if err != nil {
			return err
		}
		w := bufio.NewWriterSize(file, 256<<10)
		fill(w)
		if err := errors.Join(w.Flush(), file.Close(), ctx.Err()); err != nil {
			return err
		}
	}
	if d.packer == "" {
		return nil
	}
	_, err := bash(ctx, `cd "$in"; `+d.packer+" "+d.pack, "in="+dir)
	return err
}

// forgetPeakMemory is needed because Linux starts a child's peak at its parent's.
func forgetPeakMemory() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // Other systems have no such file.
}

// wholeLines fills files with what appendLine gives, each to within a line of size bytes.
func wholeLines(size int64, appendLine func([]byte) []byte) func(*bufio.Writer) {
	return func(w *bufio.Writer) {
		line := appendLine(nil)
		for left := size; int64(len(line)) <= left; line = appendLine(line[:0]) {
			left -= int64(len(line))
			_, _ = w.Write(line) // Flush tells
		}
	}
}

func appendLetters(dst []byte, r *rand.Rand, first byte, n int) []byte {
	for range n {
		dst = append(dst, first+byte(r.IntN(26)))
	}
	return dst
}

// text is lines of 8 to 16 words, Zipf-distributed over a vocabulary. Words grow
// with their rank, from 2 or 3 letters to between 7 and 10.
func text(total, files int64) *dataset {
	const vocabulary = 1_000_000
	return &dataset{name: "text", size: total, files: files, start: func(r *rand.Rand, size int64) func(*bufio.Writer) {
		words, seen := make([]string, 0, vocabulary), make(map[string]bool, vocabulary)
		for len(words) < vocabulary {
			digits := len(strconv.Itoa(len(words)))
			if word := string(appendLetters(nil, r, 'a', 1+digits+r.IntN(2+digits/3))); !seen[word] {
				words, seen[word] = append(words, word), true
			}
		}
		zipf := rand.NewZipf(r, 1.1, 1, vocabulary-1)
		return wholeLines(size, func(line []byte) []byte {
			for range 8 + r.IntN(9) {
				line = append(append(line, words[zipf.Uint64()]...), ' ')
			}
			return append(line[:len(line)-1], '\n')
		})
	}}
}

func smallFiles(files int64) *dataset {
	const fileSize = 10 << 10
	d := text(files*fileSize, files)
	d.fileSize = fileSize
	return d
}

// records are lines of 100 bytes: a key of 10, a tab, a row number and filler.
func records(total, files int64) *dataset {
	start := func(r *rand.Rand, size int64) func(*bufio.Writer) {
		row := -1
		return wholeLines(size, func(line []byte) []byte {
			for range 10 {
				line = append(line, '!'+byte(r.IntN('~'-'!'+1)))
			}
			row++
			return append(appendLetters(fmt.Appendf(line, "\t%012d", row), r, 'A', 76), '\n')
		})
	}
	return &dataset{name: "records", size: total, files: files, start: start}
}

// oneFile is a dataset whose size is a number of lines.
func oneFile(name string, lines int64, write func(w *bufio.Writer, r *rand.Rand, lines int64)) *dataset {
	return &dataset{name: name, size: lines, files: 1, start: func(r *rand.Rand, lines int64) func(*bufio.Writer) {
		return func(w *bufio.Writer) { write(w, r, lines) }
	}}
}

func numbers(lines int64) *dataset {
	return oneFile("numbers", lines, func(w *bufio.Writer, _ *rand.Rand, lines int64) {
		for i := range lines {
			fmt.Fprintln(w, i)
		}
	})
}

// orders is CSV with ten rows to a customer. Of a hundred notes, one is quoted for
// its line break, and nine for a comma.
func orders(rows int64) *dataset {
	return oneFile("orders", rows, func(w *bufio.Writer, r *rand.Rand, rows int64) {
		fmt.Fprintln(w, "order,date,customer,note,cents")
		var note []byte
		for order := range rows {
			note = appendLetters(note[:0], r, 'a', 4+r.IntN(16))
			switch kind := r.IntN(100); {
			case kind == 0:
				note = append(slices.Insert(note, 0, '"'), "\nring \"\"twice\"\"\""...)
			case kind < 10:
				note = append(slices.Insert(note, 0, '"'), ", fragile\""...)
			}
			fmt.Fprintf(w, "%d,2025-%02d-%02d,C%07d,%s,%d\n",
				order, 1+r.IntN(12), 1+r.IntN(28), r.Int64N(max(rows/10, 1)), note, r.IntN(100_000))
		}
	})
}

// events is good JSON lines, with bad ones spread evenly among them. Those take
// turns to be no JSON and to be each of the other lines given.
func events(good, bad int64, others ...string) *dataset {
	badLines := append([]string{"{not JSON"}, others...)
	const format = `{"id": %d, "user": "user-%d", "path": "/items/%d", "status": 200, "seconds": 0.%03d}` + "\n"
	name := fmt.Sprintf("json-%d-%d-%d", good, bad, len(badLines))
	return oneFile(name, good, func(w *bufio.Writer, _ *rand.Rand, lines int64) {
		var written int64
		for i := range lines {
			if bad > 0 && i >= (2*written+1)*good/(2*bad) {
				fmt.Fprintln(w, badLines[written%int64(len(badLines))])
				written++
			}
			fmt.Fprintf(w, format, i, i*7919%50_000, i%997, i%1000)
		}
	})
}
