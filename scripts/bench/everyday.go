package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

func csvSum(b *bench) error {
	input, err := b.orders(b.scaled(10_000_000), b.scaled(1_000_000))
	if err != nil {
		return err
	}
	program, err := b.buildJob("sumcsv")
	if err != nil {
		return err
	}
	ours := b.job("mrmini", input, "--format", "csv", program)
	_, err = b.against(ours, workload{peerName: "sumcsv"}, input, map[string]target{duckDB: atLeast(1)})
	return err
}

// orders returns a directory with one CSV file. Of a hundred notes, one is quoted
// for its line break, and nine for a comma.
func (b *bench) orders(rows, customers int64) (string, error) {
	return b.cached(fmt.Sprintf("orders-%d-%d", rows, customers), func(dir string) error {
		r := rand.New(rand.NewPCG(1, 0))
		return writePart(dir, 0, func(w *bufio.Writer) {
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
					order, 1+r.IntN(12), 1+r.IntN(28), r.Int64N(customers), note, r.IntN(100_000))
			}
		})
	})
}

func fileCommands(b *bench) error {
	const fileSize = 10 << 10
	files := b.scaled(5000)
	input, err := b.sized(zipfText, files*fileSize, files)
	if err != nil {
		return err
	}
	ours := b.job("mrmini", input, "--format", "file", "--mapper", "sha256sum")
	rivals := map[string]target{gnuParallel: atLeast(1.5), xargs: {}}
	_, err = b.against(ours, workload{peerName: "checksums"}, input, rivals)
	return err
}

func scriptCount(b *bench) error {
	input, err := b.sized(zipfText, b.scaled(256*mebibyte), 1)
	if err != nil {
		return err
	}
	ours := b.job("mrmini", input, "--mapper", `tr -s " " "\n"`, "--reducer", "uniq -c")
	_, err = b.against(ours, workload{peerName: "uniq"}, input, map[string]target{coreutils: atLeast(3)})
	return err
}

// compressedText returns a directory with one file of text, and one with what a
// program makes of that file.
func (b *bench) compressedText(program string) (plain, compressed string, err error) {
	if plain, err = b.sized(zipfText, b.scaled(256*mebibyte), 1); err != nil {
		return "", "", err
	}
	compressed, err = b.cached(filepath.Base(plain)+"-"+program, func(dir string) error {
		_, err := b.command("sh", "-c", `"$0" <"$1/part-00000" >"$2/part-00000" && sync "$2/part-00000"`,
			program, plain, dir)
		return err
	})
	return plain, compressed, err
}

func gzipFile(b *bench) error {
	plain, compressed, err := b.compressedText("gzip")
	if err != nil {
		return err
	}
	results, err := b.race(sameLines, b.job("gzip", compressed, "wordcount"), b.job("plain text", plain, "wordcount"))
	if err == nil {
		b.figure("speed against plain text", paired(results[1], results[0], ratio), "times", atLeast(0.5))
	}
	return err
}

func bzip2File(b *bench) error {
	if !slices.Contains(b.peers, lbzip2) {
		fmt.Println("  not measured, since it needs", lbzip2)
		return nil
	}
	plain, compressed, err := b.compressedText(lbzip2)
	if err != nil {
		return err
	}
	// The peer only unpacks, so each output is compared with what the plain text gives.
	ours := b.job("mrmini", compressed, "wordcount")
	ours.want, err = b.digestOfRun(b.job("plain text", plain, "wordcount"), sameLines)
	if err != nil {
		return err
	}
	unpack := b.peer(lbzip2, "unpack", compressed)
	if unpack.want, err = digestOf(plain, sameLines); err != nil {
		return err
	}
	results, err := b.race(sameLines, ours, unpack)
	if err == nil {
		b.figure("speed against "+lbzip2, paired(results[1], results[0], ratio), "times", atLeast(0.6))
	}
	return err
}

func (b *bench) digestOfRun(c contender, agree agreement) (digest, error) {
	_, d, err := b.runOnce(c, agree)
	return d, err
}

func largeRecord(b *bench) error {
	size := b.scaled(longestRecord)
	input, err := b.cached(fmt.Sprint("record-", size), func(dir string) error {
		record := appendLetters(nil, rand.New(rand.NewPCG(1, 0)), 'a', int(size))
		return writePart(dir, 0, func(w *bufio.Writer) {
			_, _ = w.Write(record) // Flush tells
			_ = w.WriteByte('\n')
		})
	})
	if err != nil {
		return err
	}
	want, err := digestOf(input, sameBytes)
	if err != nil {
		return err
	}
	contenders := []contender{
		b.job("a Go job", input, "sort"),
		b.job("a script job", input, "--mapper", "cat", "--reducer", "cat"),
	}
	for i, c := range contenders {
		contenders[i].want = want
		contenders[i].run = func(output string) (sample, error) {
			if err := forgetPeakMemory(); err != nil { // a digest holds the record too
				return sample{}, err
			}
			return c.run(output)
		}
	}
	results, err := b.race(sameBytes, contenders...)
	if err != nil {
		return err
	}
	limit := atMost(sortBufferMiB + 3*float64(size)/mebibyte)
	for i, c := range contenders {
		b.figure("peak memory of "+c.name, results[i].peakMiB(), "MiB", limit)
	}
	return nil
}
