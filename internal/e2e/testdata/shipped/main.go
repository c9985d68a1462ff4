// Shipped puts before each line the contents of the files that the parameter "read"
// lists. It reads them, and binds a socket in $TMPDIR, both at submit and in its tasks.
package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/worker"
)

var prefix []byte

func readFiles(names string) error {
	prefix = nil
	for name := range strings.SplitSeq(names, ",") {
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		prefix = append(prefix, content...)
	}
	socket, err := net.Listen("unix", filepath.Join(os.TempDir(), strings.Repeat("s", 64)))
	if err != nil {
		return err
	}
	return socket.Close()
}

func main() {
	worker.Main(worker.Job[int64]{
		Values:     worker.Int64,
		TotalOrder: true,
		Configure:  func(settings worker.Settings) error { return readFiles(settings.Get("read")) },
		Map: func(m *worker.Mapper[int64], line []byte) error {
			m.Emit([]byte(string(prefix)+string(line)), 1)
			return nil
		},
	})
}
