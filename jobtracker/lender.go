package jobtracker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"

	"github.com/mrmini/mrmini/internal/base/diskspace"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A lender serves local files to the attempts on hosts that do not see them.
type lender struct {
	pb.UnimplementedLenderServer
	loop *loop
}

// A loan is a path that an attempt may use.
type loan struct {
	files   storage.RenameFS
	path    string
	planned *pb.FileRange // nil for one of its staged files
}

// The kinds of file that a call is for.
const (
	inputFile = 1 << iota
	stagedFile
)

// grant compares a path byte for byte with those of the plan, so no spelling leads elsewhere.
func (l lender) grant(request *pb.LentRequest, kinds int) (loan, error) {
	var job *pb.Job
	var split *pb.Split
	if err := l.loop.look(func() { job, split = l.loop.scheduler.Assignment(request.GetAttempt()) }); err != nil {
		return loan{}, err
	}
	if path := string(request.GetPath()); job != nil && storage.IsLocal(path) {
		granted := loan{files: l.loop.files.FSOf(path).(storage.RenameFS), path: path}
		number, isOwn := strings.CutPrefix(path, storage.Join(string(job.Staging), request.Attempt+"."))
		if _, err := strconv.ParseUint(number, 10, 31); isOwn && err == nil && kinds&stagedFile != 0 {
			return granted, nil
		}
		for _, files := range [][]*pb.FileRange{split.GetRanges(), split.GetControls()} {
			at := slices.IndexFunc(files, func(file *pb.FileRange) bool { return bytes.Equal(file.Path, request.Path) })
			if at >= 0 && kinds&inputFile != 0 {
				granted.planned = files[at]
				return granted, nil
			}
		}
	}
	return loan{}, refuse(codes.PermissionDenied, fmt.Errorf("it is lent to no running attempt %s", request.GetAttempt()))
}

func (l lender) Stat(ctx context.Context, request *pb.LentRequest) (*pb.LentInfo, error) {
	loan, err := l.grant(request, inputFile|stagedFile)
	if err != nil {
		return nil, err
	}
	info, err := loan.files.Stat(ctx, loan.path)
	return info.Lent(), fileError(err)
}

func (l lender) Read(request *pb.LentRequest, stream pb.Lender_ReadServer) error {
	loan, err := l.grant(request, inputFile)
	if err != nil {
		return err
	}
	file, err := loan.files.Open(stream.Context(), loan.path)
	if err != nil {
		return fileError(err)
	}
	defer file.Close()
	piece, left := &pb.LentPiece{Info: file.Info().Lent()}, min(request.Length, file.Info().Size-request.Offset)
	if left <= 0 || file.Info().ChangeSince(storage.PlannedInfo(loan.planned)) != "" { // Its name may lead to anything by now.
		return stream.Send(piece)
	}
	if _, err := file.Seek(request.Offset, io.SeekStart); err != nil {
		return fileError(err)
	}
	// Send has encoded a piece by the time it returns, so one buffer serves them all.
	for buffer := make([]byte, min(left, rpc.ChunkSize)); left > 0; left -= int64(len(buffer)) {
		piece.Data = buffer[:min(left, rpc.ChunkSize)]
		if _, err := io.ReadFull(file, piece.Data); err != nil {
			return fileError(err)
		}
		if err := stream.Send(piece); err != nil {
			return err
		}
		piece.Info = nil
	}
	return nil
}

// Write leaves a file that was cut short for its attempt to remove. By the time that
// this call notices, the name may belong to the attempt's next try.
func (l lender) Write(stream pb.Lender_WriteServer) error {
	piece, err := stream.Recv()
	if err != nil {
		return err
	}
	loan, err := l.grant(piece.File, stagedFile)
	if err != nil {
		return err
	}
	file, err := loan.files.Create(stream.Context(), loan.path)
	if err != nil {
		return fileError(err)
	}
	for err = stream.Send(&pb.LentPiece{}); err == nil; {
		if err = stream.RecvMsg(piece); err == nil {
			_, err = file.Write(piece.Data)
		}
	}
	if closed := file.Close(); errors.Is(err, io.EOF) {
		err = closed
	}
	return fileError(err)
}

func (l lender) Remove(ctx context.Context, request *pb.LentRequest) (*pb.LentInfo, error) {
	loan, err := l.grant(request, stagedFile)
	if err != nil {
		return nil, err
	}
	return &pb.LentInfo{}, fileError(loan.files.RemoveAll(ctx, loan.path))
}

// fileError drops the path, which the borrower knows.
func fileError(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return refuse(codes.NotFound, err)
	case errors.Is(err, fs.ErrExist):
		return refuse(codes.AlreadyExists, err)
	case diskspace.IsFull(err):
		return refuse(codes.ResourceExhausted, err)
	}
	return refuse(codes.FailedPrecondition, err)
}
