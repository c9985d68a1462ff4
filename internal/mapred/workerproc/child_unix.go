//go:build unix

package workerproc

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// ErrNoParent means that the program was run by hand.
var ErrNoParent = errors.New("this program is a MapReduce job, and was not started by mrmini")

// A Link is a worker's end of the conversation.
type Link struct {
	mu     sync.Mutex
	socket *os.File
	later  chan *pb.Request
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
	if _, err := fmt.Fprintf(socket, greeting, rpc.Protocol); err != nil {
		return nil, nil, err
	}
	reader, request := bufio.NewReader(socket), &pb.Request{}
	if err := receive(reader, request); err != nil {
		return nil, nil, fmt.Errorf("read the parent's request: %w", err)
	}
	link := &Link{socket: socket, later: make(chan *pb.Request, 1)}
	go link.listen(reader)
	return link, request, nil
}

// listen runs for as long as the process.
func (l *Link) listen(reader *bufio.Reader) {
	for {
		request := &pb.Request{}
		if receive(reader, request) != nil {
			_ = syscall.Kill(0, syscall.SIGKILL)
		}
		l.later <- request
	}
}

// Next waits for a further request. A parent that has none ends the process.
func (l *Link) Next() *pb.Request { return <-l.later }

// Send sends a report. Several goroutines may call it.
func (l *Link) Send(report *pb.Report) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return send(l.socket, report)
}
