package rpc

import (
	"errors"
	"io"

	"github.com/mrmini/mrmini/proto/adminpb"
)

// SendChunks reads content to its end, and hands it to send in pieces of at
// most ChunkSize. Each piece is send's to keep, as gRPC requires.
func SendChunks(content io.Reader, send func(data []byte) error) error {
	for {
		data, err := io.ReadAll(io.LimitReader(content, ChunkSize))
		if err != nil || len(data) == 0 {
			return err
		}
		if err := send(data); err != nil {
			return err
		}
	}
}

// SendFile sends one of the files of a master's backup.
func SendFile(stream adminpb.Backup_TakeServer, name string, content io.Reader) error {
	if err := stream.Send(&adminpb.FilePiece{Name: name}); err != nil {
		return err
	}
	return SendChunks(content, func(data []byte) error { return stream.Send(&adminpb.FilePiece{Data: data}) })
}

// Receive hands each message of a stream to use, until the stream ends or either fails.
func Receive[T any](stream interface{ Recv() (*T, error) }, use func(*T) error) error {
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := use(message); err != nil {
			return err
		}
	}
}
