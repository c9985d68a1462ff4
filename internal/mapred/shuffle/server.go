package shuffle

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// maxRequestSegments is the most segments that one request may ask for.
const maxRequestSegments = 256

// messageData leaves room for a header, so that a message stays within rpc.ChunkSize.
const messageData = rpc.ChunkSize - 1<<10

// NewServer returns the Shuffle service. locate gives the output file of a map
// attempt, whose name comes straight from a request; it is called concurrently.
func NewServer(locate func(attempt string) (path string, ok bool)) pb.ShuffleServer {
	return &server{locate: locate}
}

type server struct {
	pb.UnimplementedShuffleServer
	locate func(attempt string) (path string, ok bool)
}

func (s *server) Fetch(request *pb.FetchRequest, stream pb.Shuffle_FetchServer) error {
	if request.Partition < 0 || len(request.Attempts) > maxRequestSegments {
		return status.Errorf(codes.InvalidArgument,
			"cannot fetch partition %d of %d outputs: partitions count from 0, and the most outputs in a request is %d",
			request.Partition, len(request.Attempts), maxRequestSegments)
	}
	for _, attempt := range request.Attempts {
		if err := s.send(stream, attempt, int(request.Partition)); err != nil {
			// If it is the stream that is broken, this fails too.
			if err := stream.Send(&pb.FetchResponse{Problem: problemOf(attempt, err)}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *server) send(stream pb.Shuffle_FetchServer, attempt string, partition int) error {
	path, ok := s.locate(attempt)
	if !ok {
		return errors.New("its tracker does not hold it")
	}
	file, err := runfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	segment, err := file.Segment(partition)
	if err != nil {
		return err
	}
	header := &pb.SegmentHeader{
		Version: file.Digest, Length: segment.Length, Records: segment.Records, Checksum: segment.Checksum,
	}
	// One buffer will do, since Send has encoded a message when it returns.
	frames, buffer := segment.Bytes(), make([]byte, min(segment.Length, messageData))
	for left := segment.Length; left > 0 || header != nil; header = nil {
		data := buffer[:min(left, messageData)]
		if _, err := io.ReadFull(frames, data); err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		if err := stream.Send(&pb.FetchResponse{Header: header, Data: data}); err != nil {
			return err
		}
		left -= int64(len(data))
	}
	return nil
}

// problemOf describes why a map's output could not be read.
func problemOf(attempt string, err error) *pb.FetchProblem {
	kind := pb.FetchProblem_MISSING
	if errors.Is(err, runfile.ErrCorrupt) {
		kind = pb.FetchProblem_CORRUPT
	}
	return &pb.FetchProblem{MapAttempt: attempt, Kind: kind, Detail: strings.ToValidUTF8(err.Error(), "\uFFFD")}
}
