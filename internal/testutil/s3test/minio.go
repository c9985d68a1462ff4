package s3test

import (
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// MinIOCommand is the minio on the PATH as a server that takes this package's keys, keeps
// its files in dir, and calls no other host.
func MinIOCommand(ctx context.Context, dir string, flags ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "minio", "server", "--quiet", "--certs-dir", filepath.Join(dir, "certs"))
	cmd.Args = append(append(cmd.Args, flags...), filepath.Join(dir, "data"))
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	return cmd
}

// startMinIO runs the minio on the PATH until the test ends. It returns nil if that ends
// before it is ready, as when another process has taken its port.
func startMinIO(t testing.TB) *Server {
	t.Helper()
	server := &Server{address: freeAddress(t)}
	cmd := MinIOCommand(t.Context(), t.TempDir(), "--address", server.address, "--console-address", freeAddress(t))
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; .ci/run installs it in .tools/bin, which make puts on the PATH", err)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It ends by being killed.
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	for deadline := time.After(time.Minute); ; {
		select {
		case <-ended:
			t.Logf("MinIO did not start: %v", cmd.ProcessState)
			return nil
		case <-deadline:
			t.Fatal("MinIO is not ready after a minute")
		case <-time.After(50 * time.Millisecond):
		}
		response, err := client.Get(server.URL() + "/minio/health/cluster")
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return server
		}
	}
}

// freeAddress returns an address on loopback at which nothing listens.
func freeAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
