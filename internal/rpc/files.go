package rpc

import (
	"io"

	"github.com/mrmini/mrmini/proto/adminpb"
)

// SendFile sends one of the files of a master's backup.
func SendFile(stream adminpb.Backup_TakeServer, name string, content io.Reader) error {
	if err := stream.Send(&adminpb.FilePiece{Name: name}); err != nil {
		return err
	}
	return SendChunks(content, func(data []byte) error { return stream.Send(&adminpb.FilePiece{Data: data}) })
}
