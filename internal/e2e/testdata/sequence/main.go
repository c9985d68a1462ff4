// Sequence writes each word with the numbers of the lines that hold it, which are
// the lines' first words. So it shows any value that is lost, doubled or out of order.
//
// $SEQUENCE chooses how they are joined: "reduce" in Reduce, "combine" in Combine,
// and "hash" in Combine as the length and base-31 value of the same text.
package main

import (
	"bytes"
	"fmt"
	"iter"
	"os"

	"github.com/mrmini/mrmini/worker"
)

type hash struct{ Length, Value, Scale uint32 }

func main() {
	text := worker.Job[[]byte]{Values: worker.Bytes, Map: mapWords(func(number []byte) []byte { return number })}
	switch os.Getenv("SEQUENCE") {
	case "reduce":
		text.Reduce = join
	case "combine":
		text.Combine = func(a, b []byte) []byte { return append(a, b...) }
	case "hash":
		worker.Main(worker.Job[hash]{
			Values: worker.JSON[hash](), Map: mapWords(hashOf), Combine: concatenate, Reduce: writeHash,
		})
	}
	worker.Main(text)
}

func mapWords[V any](value func(number []byte) V) func(*worker.Mapper[V], []byte) error {
	return func(m *worker.Mapper[V], line []byte) error {
		number, words, _ := bytes.Cut(line, []byte(" "))
		for word := range worker.Words(words) {
			m.Emit(word, value(number))
		}
		m.Count("sequence", "lines", 1)
		return nil
	}
}

func join(r *worker.Reducer[[]byte], word []byte, numbers iter.Seq[[]byte]) error {
	var joined []byte
	for number := range numbers {
		joined = append(joined, number...)
	}
	r.Emit(word, joined)
	return nil
}

func hashOf(text []byte) hash {
	h := hash{Scale: 1}
	for _, c := range text {
		h = concatenate(h, hash{1, uint32(c), 31})
	}
	return h
}

func concatenate(a, b hash) hash {
	return hash{a.Length + b.Length, a.Value*b.Scale + b.Value, a.Scale * b.Scale}
}

func writeHash(r *worker.Reducer[hash], word []byte, hashes iter.Seq[hash]) error {
	for h := range hashes {
		fmt.Fprintf(r, "%s\t%d %d\n", word, h.Length, h.Value)
	}
	return nil
}
