// Global numbers the lines that its process has mapped.
package main

import "github.com/mrmini/mrmini/worker"

var mapped int64

func main() {
	worker.Main(worker.Job[int64]{
		Values: worker.Int64,
		Map: func(m *worker.Mapper[int64], line []byte) error {
			mapped++
			m.Emit(line, mapped)
			return nil
		},
	})
}
