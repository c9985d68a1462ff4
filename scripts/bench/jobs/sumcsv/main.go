// Sumcsv is a job that adds up the column "cents" for each "customer".
package main

import (
	"strconv"

	"github.com/mrmini/mrmini/worker"
)

func main() {
	worker.Main(worker.Job[int64]{
		Name:   "sumcsv",
		Values: worker.Int64,
		Map: func(m *worker.Mapper[int64], _ []byte) error {
			cents, err := strconv.ParseInt(string(m.Field("cents")), 10, 64)
			if err != nil {
				return err
			}
			m.Emit(m.Field("customer"), cents)
			return nil
		},
		Combine: func(a, b int64) int64 { return a + b },
	})
}
