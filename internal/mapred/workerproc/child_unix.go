//go:build unix

package workerlink

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrNoParent means that the program was run by hand.
var ErrNoParent = errors.New("this program is a MapReduce job, and was not started by mrmini")

// A Link is a worker's end of the conversation.
type Link struct {
	mu     sync.Mutex
	socket *os.File
}

// Accept greets the parent and reads its request. From then on, the worker's
// process group is killed if the parent goes away, and commands that the worker
// starts inherit nothing of the link.
func Accept() (*Link, *pb.Request, error) {
	if os.Getenv(linkVariable) == "" {
		return nil, nil, ErrNoParent
	}
	if err := os.Unsetenv(linkVariable); err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(linkDescriptor)
	socket := os.NewFile(linkDescriptor, "link to the parent")
	if _, err := fmt.Fprintf(socket, greeting, pb.Protocol); err != nil {
		return nil, nil, err
	}
	reader, request := bufio.NewReader(socket), &pb.Request{}
	if err := receive(reader, request); err != nil {
		return nil, nil, fmt.Errorf("read the parent's request: %w", err)
	}
	go func() {
		_, _ = reader.ReadByte() // The parent sends nothing more.
		_ = syscall.Kill(0, syscall.SIGKILL)
	}()
	return &Link{socket: socket}, request, nil
}

// Send sends a report. Several goroutines may call it.
func (l *Link) Send(report *pb.Report) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return send(l.socket, report)
}
