package s3test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

// A MinIO is a real server on loopback.
type MinIO struct {
	// Address is HOST:PORT.
	Address string
	cmd     *exec.Cmd
	ended   chan struct{}
}

// StartMinIO starts the minio on the PATH, with its data in dir. The caller stops it.
func StartMinIO(ctx context.Context, dir string) (*MinIO, error) {
	program, err := exec.LookPath("minio")
	if err != nil {
		return nil, fmt.Errorf("%w; .ci/run installs it in .tools/bin, which make puts on the PATH", err)
	}
	const tries = 3 // Another process can take a port before MinIO does.
	for range tries {
		var server *MinIO
		server, err = startOnFreePorts(ctx, program, dir)
		if err == nil {
			return server, nil
		}
	}
	return nil, err
}

func startOnFreePorts(ctx context.Context, program, dir string) (*MinIO, error) {
	address, err := FreeAddress()
	console, consoleErr := FreeAddress()
	if err := errors.Join(err, consoleErr); err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "server", "--quiet", "--certs-dir", filepath.Join(dir, "certs"),
		"--address", address, "--console-address", console, filepath.Join(dir, "data"))
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	server := &MinIO{Address: address, cmd: cmd, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // It ends by being killed.
		close(server.ended)
	}()
	if err := server.waitUntilReady(ctx); err != nil {
		server.Stop()
		return nil, fmt.Errorf("MinIO did not start: %w", err)
	}
	return server, nil
}

// FreeAddress returns an address on loopback at which nothing listens.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (m *MinIO) waitUntilReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.Address+"/minio/health/cluster", nil)
	if err != nil {
		return err
	}
	request.Close = true
	for sleep.For(ctx, 50*time.Millisecond) == nil {
		select {
		case <-m.ended:
			return errors.New(m.cmd.ProcessState.String())
		default:
		}
		response, err := http.DefaultClient.Do(request)
		if err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return nil
		}
	}
	return ctx.Err()
}

// Stop kills the server.
func (m *MinIO) Stop() {
	_ = m.cmd.Process.Kill() // It may have ended.
	<-m.ended
}
