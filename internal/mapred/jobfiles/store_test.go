package jobfiles

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// fakeStore is the JobTracker's file store, in memory.
type fakeStore struct {
	pb.JobTrackerClient

	mu         sync.Mutex
	files      map[string][]byte
	puts, gets int
	outages    int // downloads that break off half-way
}

func newStore() *fakeStore { return &fakeStore{files: map[string][]byte{}} }

func (s *fakeStore) add(name string, packing pb.ShippedFile_Packing, content []byte) *pb.ShippedFile {
	sha := fmt.Sprintf("%x", sha256.Sum256(content))
	s.files[sha] = content
	return &pb.ShippedFile{Name: []byte(name), Sha256: sha, Size: int64(len(content)), Packing: packing}
}

func (s *fakeStore) HasFile(_ context.Context, r *pb.FileRequest, _ ...grpc.CallOption) (*pb.HasFileResponse, error) {
	_, stored := s.files[r.Sha256]
	return &pb.HasFileResponse{Stored: stored}, nil
}

type fakeUpload struct {
	grpc.ClientStream
	store   *fakeStore
	content []byte
}

func (s *fakeStore) PutFile(context.Context, ...grpc.CallOption) (pb.JobTracker_PutFileClient, error) {
	s.puts++
	return &fakeUpload{store: s}, nil
}

func (u *fakeUpload) Send(chunk *pb.Chunk) error {
	u.content = append(u.content, chunk.Data...)
	return nil
}

func (u *fakeUpload) CloseAndRecv() (*pb.PutFileResponse, error) {
	return &pb.PutFileResponse{Sha256: u.store.add("", 0, u.content).Sha256}, nil
}

type fakeDownload struct {
	grpc.ClientStream
	content []byte
	end     error
}

func (s *fakeStore) GetFile(_ context.Context, r *pb.FileRequest, _ ...grpc.CallOption) (pb.JobTracker_GetFileClient, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gets++
	content := s.files[r.Sha256]
	if s.outages > 0 {
		s.outages--
		return &fakeDownload{content: content[:len(content)/2], end: status.Error(codes.Unavailable, "restarting")}, nil
	}
	return &fakeDownload{content: content, end: io.EOF}, nil
}

func (d *fakeDownload) Recv() (*pb.Chunk, error) {
	if d.content == nil {
		return nil, d.end
	}
	defer func() { d.content = nil }()
	return &pb.Chunk{Data: d.content}, nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func checkFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %.40q (%v), want %.40q", path, got, err, want)
	}
}

func lay(t *testing.T, cache *Cache, files ...*pb.ShippedFile) *Workspace {
	t.Helper()
	workspace, err := cache.Lay(t.Context(), &pb.JobSpec{Files: files}, t.TempDir())
	check(t, err)
	return workspace
}
