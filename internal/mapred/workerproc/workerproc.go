// Package workerproc is the conversation between a worker process and the
// tracker or client that started it.
//
// The parent gives the worker a socket as descriptor 3, and says so in its
// environment. The worker writes one line of text with its protocol version,
// reads Requests, and writes Reports, each message with its length in front.
// The variable and the line never change, so any two versions can tell that
// they differ. The worker's standard output and error are its log.
package workerproc

import (
	"bufio"
	"io"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"
)

const (
	linkVariable   = "MRMINI_WORKER_LINK"
	linkDescriptor = 3
	greeting       = "mrmini worker protocol %d\n"
	maxMessage     = 64 << 20
)

// send writes a message in one piece, so that its reader is woken once.
func send(w io.Writer, message proto.Message) error {
	buffered := bufio.NewWriter(w)
	if _, err := protodelim.MarshalTo(buffered, message); err != nil {
		return err
	}
	return buffered.Flush()
}

func receive(r *bufio.Reader, message proto.Message) error {
	return protodelim.UnmarshalOptions{MaxSize: maxMessage}.UnmarshalFrom(r, message)
}
