package shuffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"google.golang.org/grpc"

	"github.com/mrmini/mrmini/internal/mapred/shuffle/runfile"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A transfer brings segments from one source, on a goroutine of its own.
type transfer struct {
	fetcher        *fetcher
	source         *source
	conn           *grpc.ClientConn // nil for the tracker's own files
	wants          []*want
	cancel         context.CancelFunc
	silenceAtStart int
}

// An outcome holds a segment, or a problem with it, or neither if it is not
// among the tracker's own files.
type outcome struct {
	holding *holding
	problem *pb.FetchProblem
}

// run returns what ended the transfer before each want had an outcome.
func (t *transfer) run(ctx context.Context) error {
	if t.conn == nil {
		return t.bringEach(ctx, t.readOwn)
	}
	request := &pb.FetchRequest{Partition: int32(t.fetcher.Partition)}
	for _, w := range t.wants {
		request.Attempts = append(request.Attempts, w.output.Attempt)
	}
	stream, err := pb.NewShuffleClient(t.conn).Fetch(ctx, request, rpc.Bulk)
	if err != nil {
		return err
	}
	segments := &segmentReader{stream: stream, source: t.source}
	return t.bringEach(ctx, func(output *pb.MapOutput) (outcome, error) { return t.download(segments, output) })
}

func (t *transfer) bringEach(ctx context.Context, bring func(*pb.MapOutput) (outcome, error)) error {
	f := t.fetcher
	for _, w := range t.wants {
		result, err := bring(w.output)
		if err != nil {
			return err
		}
		if !f.post(ctx, func() error { f.receive(w, result); return nil }) {
			if result.holding != nil {
				f.store.release(result.holding)
			}
			return ctx.Err()
		}
	}
	return nil
}

// readOwn takes a segment from the tracker's own files.
func (t *transfer) readOwn(output *pb.MapOutput) (outcome, error) {
	defer t.source.heard.Store(true)
	for _, dir := range t.fetcher.OutputDirs {
		h, err := t.readFile(filepath.Join(dir, filepath.Base(output.Attempt)), output)
		if !errors.Is(err, fs.ErrNotExist) || errors.Is(err, errScratch) {
			return outcomeOf(output, h, err)
		}
	}
	return outcome{}, nil
}

func (t *transfer) readFile(path string, output *pb.MapOutput) (*holding, error) {
	file, err := runfile.Open(path)
	if err != nil {
		return nil, err
	}
	segment, err := file.Segment(t.fetcher.Partition)
	if err == nil {
		err = checkVersion(output, file.Digest)
	}
	if err == nil {
		if h := t.fetcher.store.borrow(output, segment, file); h != nil {
			return h, nil
		}
	}
	defer file.Close()
	if err != nil {
		return nil, err
	}
	return t.fetcher.store.copy(output, segment, segment.Bytes())
}

// download takes the next segment from a stream.
func (t *transfer) download(segments *segmentReader, output *pb.MapOutput) (outcome, error) {
	header := segments.next()
	if header == nil {
		return outcome{problem: segments.response.Problem}, segments.err
	}
	var h *holding
	err := checkVersion(output, header.Version)
	if err == nil {
		segment := runfile.Segment{
			Partition: t.fetcher.Partition, Length: header.Length, Records: header.Records, Checksum: header.Checksum,
		}
		h, err = t.fetcher.store.copy(output, segment, segments)
	}
	if err != nil && !errors.Is(err, errScratch) {
		_, _ = io.Copy(io.Discard, segments) // never fails
	}
	if problem := segments.response.Problem; problem != nil || segments.err != nil {
		return outcome{problem: problem}, segments.err
	}
	return outcomeOf(output, h, err)
}

func checkVersion(output *pb.MapOutput, version uint64) error {
	if version != output.Version {
		return fmt.Errorf("%w: the file is version %016x, and the attempt wrote %016x",
			runfile.ErrCorrupt, version, output.Version)
	}
	return nil
}

// outcomeOf blames the map's output for any error but the reducer's own.
func outcomeOf(output *pb.MapOutput, h *holding, err error) (outcome, error) {
	if err != nil && !errors.Is(err, errScratch) {
		return outcome{problem: problemOf(output.Attempt, err)}, nil
	}
	return outcome{holding: h}, err
}

// A segmentReader reads one segment after another from a stream. A segment ends early
// if the server reports a problem with it, or if the stream breaks.
type segmentReader struct {
	stream   pb.Shuffle_FetchClient
	source   *source
	response pb.FetchResponse // the latest
	unread   []byte           // of its data
	left     int64            // of the current segment
	err      error            // what broke the stream
}

// next returns nil for a segment that ends before its header.
func (r *segmentReader) next() *pb.SegmentHeader {
	if !r.receive() {
		return nil
	}
	if r.left = r.response.Header.GetLength(); r.response.Header == nil || r.left < 0 {
		r.err = errors.New("a segment came without a valid header")
		return nil
	}
	return r.response.Header
}

// receive reports whether the segment goes on.
func (r *segmentReader) receive() bool {
	if r.err = r.stream.RecvMsg(&r.response); r.err != nil {
		return false
	}
	r.source.heard.Store(true)
	r.unread = r.response.Data
	return r.response.Problem == nil
}

func (r *segmentReader) Read(p []byte) (int, error) {
	if r.left <= 0 || len(r.unread) == 0 && !r.receive() {
		r.left = 0
		return 0, io.EOF
	}
	n := copy(p[:min(int64(len(p)), r.left)], r.unread)
	r.unread, r.left = r.unread[n:], r.left-int64(n)
	return n, nil
}
