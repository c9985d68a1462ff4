package jobtracker

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/rpc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// A borrowing is a running map whose host sees none of its files.
type borrowing struct {
	*fixture
	content []byte
	input   string
	launch  *pb.Launch
	files   storage.RenameFS
	lender  pb.LenderClient
}

func startBorrowing(t *testing.T) *borrowing {
	b := &borrowing{fixture: newFixture(t, nil).start(), content: make([]byte, 3<<20)}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range b.content {
		b.content[i] = "abc \n"[random.IntN(5)]
	}
	b.input = filepath.Join(b.dir, "in")
	b.check(os.WriteFile(b.input, b.content, 0o600))
	request := b.request("out")
	request.Spec.Settings[config.SplitSize.Name] = []byte("1GiB")
	_, err := b.client.SubmitJob(t.Context(), request)
	b.check(err)
	b.register()

	// On this host the files would prove to be the planned ones.
	elsewhere := &pb.Launch{
		Attempt: b.launch.Attempt, MasterView: b.launch.MasterView + 1, Job: &pb.Job{Staging: []byte("/nowhere")},
		Split: &pb.Split{Ranges: []*pb.FileRange{{Path: []byte(b.input)}}},
	}
	lender := storage.NewLender(&pb.Access{KeyFile: []byte(b.config.KeyFile), Jobtracker: b.server.Addr()})
	store := storage.New(nil, nil)
	store = store.Borrowing(lender, elsewhere)
	conn, err := lender()
	b.check(err)
	t.Cleanup(func() { conn.Close() })
	b.files, b.lender = store.FSOf(b.input).(storage.RenameFS), pb.NewLenderClient(conn)
	if !store.IsLent(b.input) {
		t.Fatal("the input is not lent")
	}
	return b
}

// register poses as a tracker, until it has the launch.
func (b *borrowing) register() {
	stream, err := b.client.Connect(b.Context())
	b.check(err)
	b.check(stream.Send(&pb.Heartbeat{Registration: &pb.Registration{
		Name: "t", Host: "h", Address: b.server.Addr(), Incarnation: 1, Stream: 1, MapSlots: 1,
	}}))
	for b.launch == nil {
		order, err := stream.Recv()
		b.check(err)
		b.launch = order.GetLaunch()
	}
}

func (b *borrowing) staged(suffix string) string {
	return string(b.launch.Job.Staging) + "/" + b.launch.Attempt + suffix
}

func TestALentFileReadsAsTheFileDoesAlsoAcrossARestart(t *testing.T) {
	b := startBorrowing(t)
	file, err := storage.OpenRange(t.Context(), b.files, storage.Info{Path: b.input}, 1000, 500_000)
	b.check(err)
	defer file.Close()
	random := rand.New(rand.NewPCG(3, 4))
	for step, offset := 0, 1000; step < 100; step++ {
		if step == 50 {
			b.config.Listen = b.server.Addr()
			b.check(b.server.Stop())
			b.start()
		}
		_, err := file.Seek(int64(offset), io.SeekStart)
		b.check(err)
		length := random.IntN(1 << random.IntN(21))
		got, err := io.ReadAll(io.LimitReader(file, int64(length)))
		b.check(err)
		if want := b.content[offset:min(offset+length, len(b.content))]; !bytes.Equal(got, want) {
			t.Fatalf("step %d: %d bytes at %d gave %d, or others", step, length, offset, len(got))
		}
		if offset += len(got); random.IntN(3) == 0 {
			offset = random.IntN(len(b.content) + 1)
		}
	}
}

func TestAStagedFileIsWrittenOnceAndCanBeGivenUp(t *testing.T) {
	b := startBorrowing(t)
	path := b.staged(".0")
	for _, keeps := range []bool{false, true} {
		file, err := b.files.Create(t.Context(), path)
		b.check(err)
		_, err = file.Write(b.content)
		if b.check(err); keeps {
			b.check(file.Close())
		}
		file.Abort()
		if _, err := b.files.Stat(t.Context(), path); errors.Is(err, fs.ErrNotExist) == keeps {
			t.Errorf("kept is %v, and Stat gives %v", keeps, err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, b.content) {
		t.Errorf("got %d bytes and error %v, want the %d that were written", len(got), err, len(b.content))
	}
	if _, err := b.files.Create(t.Context(), path); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create gave %v", err)
	}
}

func (b *borrowing) read(attempt, path string) (data []byte, err error) {
	stream, err := b.lender.Read(b.Context(), &pb.LentRequest{Attempt: attempt, Path: []byte(path), Length: 1 << 30})
	b.check(err)
	err = rpc.Receive(stream, func(piece *pb.LentPiece) error {
		data = append(data, piece.Data...)
		return nil
	})
	return data, err
}

func (b *borrowing) checkRefused(attempt, path string) {
	b.Helper()
	request := &pb.LentRequest{Attempt: attempt, Path: []byte(path)}
	_, readErr := b.read(attempt, path)
	_, statErr := b.lender.Stat(b.Context(), request)
	_, removeErr := b.lender.Remove(b.Context(), request)
	_, writeErr := b.write(request)
	for call, err := range map[string]error{"Read": readErr, "Stat": statErr, "Remove": removeErr, "Write": writeErr} {
		if status.Code(err) != codes.PermissionDenied {
			b.Errorf("%s of %s for %q gave %v", call, path, attempt, err)
		}
	}
}

func (b *borrowing) write(request *pb.LentRequest) (*pb.LentPiece, error) {
	stream, err := b.lender.Write(b.Context())
	b.check(err)
	b.check(stream.Send(&pb.LentPiece{File: request}))
	return stream.Recv()
}

func TestNothingIsLentButARunningAttemptsOwnFiles(t *testing.T) {
	b := startBorrowing(t)
	attempt, staging := b.launch.Attempt, string(b.launch.Job.Staging)
	if data, err := b.read(attempt, b.input); err != nil || !bytes.Equal(data, b.content) {
		t.Fatalf("its own input gave %d bytes and error %v", len(data), err)
	}
	for _, path := range []string{
		b.config.KeyFile, b.dir, b.dir + "/./in", b.input + "/../key", "in", "", staging, staging + "/../result/x",
		b.staged(""), b.staged(".0/../../../key"), b.staged(".-1"), b.staged("1.0"), "hdfs:///in",
	} {
		b.checkRefused(attempt, path)
	}
	b.checkRefused("", b.input)
	b.checkRefused(attempt+"1", b.input)

	own := &pb.LentRequest{Attempt: attempt, Path: []byte(b.input)}
	_, removeErr := b.lender.Remove(t.Context(), own)
	_, writeErr := b.write(own)
	b.check(os.Symlink(b.config.KeyFile, b.staged(".0")))
	_, readErr := b.read(attempt, b.staged(".0"))
	for _, err := range []error{removeErr, writeErr, readErr} {
		if status.Code(err) != codes.PermissionDenied {
			t.Errorf("input is only read and staged files are only written, but a call gave %v", err)
		}
	}

	b.check(errors.Join(os.Remove(b.input), os.Symlink(b.config.KeyFile, b.input)))
	if data, _ := b.read(attempt, b.input); len(data) > 0 {
		t.Errorf("a link in the input's place gave %d bytes", len(data))
	}
	_, err := b.client.KillJob(t.Context(), &pb.JobRequest{Job: b.launch.Job.Id})
	b.check(err)
	b.checkRefused(attempt, b.input)
	b.checkRefused(attempt, b.staged(".1"))
}
