package shuffle

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// maxRequestSegments is the most segments that one request may ask for.
const maxRequestSegments = 256

// chunk is a buffer for bulk data. It leaves room for the headers of a full
// request, so that a message stays within rpc.ChunkSize.
type chunk [rpc.ChunkSize - 16<<10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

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
	out := partSender{stream: stream, buffer: chunks.Get().(*chunk)}
	defer chunks.Put(out.buffer)
	for _, attempt := range request.Attempts {
		if err := s.send(&out, attempt, int(request.Partition)); err != nil {
			out.parts = append(out.parts, &pb.SegmentPart{Problem: problemOf(attempt, err)})
		}
		if out.err != nil {
			return out.err
		}
	}
	out.flush()
	return out.err
}

// send returns what is wrong with the output. A broken stream is left in out.
func (s *server) send(out *partSender, attempt string, partition int) error {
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
	part := &pb.SegmentPart{Header: &pb.SegmentHeader{
		Version: file.Digest, Length: segment.Length, Records: segment.Records, Checksum: segment.Checksum,
	}}
	frames := segment.Bytes()
	for left := segment.Length; out.err == nil; part = new(pb.SegmentPart) {
		part.Size = uint32(min(left, int64(len(out.buffer)-out.used)))
		if _, err := io.ReadFull(frames, out.buffer[out.used:][:part.Size]); err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		out.add(part)
		if left -= int64(part.Size); left == 0 {
			break
		}
	}
	return nil
}

// A partSender packs parts into messages.
type partSender struct {
	stream pb.Shuffle_FetchServer
	parts  []*pb.SegmentPart
	buffer *chunk // holds their data
	used   int
	err    error
}

func (s *partSender) add(part *pb.SegmentPart) {
	s.parts = append(s.parts, part)
	if s.used += int(part.Size); s.used == len(s.buffer) {
		s.flush()
	}
}

// flush frees the buffer, since Send has encoded a message when it returns.
func (s *partSender) flush() {
	if len(s.parts) > 0 {
		s.err = s.stream.Send(&pb.FetchResponse{Data: s.buffer[:s.used], Parts: s.parts})
	}
	s.parts, s.used = nil, 0
}

// problemOf describes why a map's output could not be read.
func problemOf(attempt string, err error) *pb.FetchProblem {
	kind := pb.FetchProblem_MISSING
	if errors.Is(err, runfile.ErrCorrupt) {
		kind = pb.FetchProblem_CORRUPT
	}
	return &pb.FetchProblem{MapAttempt: attempt, Kind: kind, Detail: strings.ToValidUTF8(err.Error(), "\uFFFD")}
}
