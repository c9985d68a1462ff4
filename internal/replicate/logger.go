package replicate

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// repeatPause is how long one of Raft's errors, which it repeats at each try, is not
// warned of again.
const repeatPause = time.Minute

// newRaftLogger returns a logger that passes Raft's errors on as warnings, and all
// else at the debug level.
func newRaftLogger(to hclog.Logger) hclog.Logger {
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Output: io.Discard, Level: hclog.Off})
	logger.RegisterSink(&raftSink{to: to.Named("raft"), warned: map[string]time.Time{}})
	return logger
}

type raftSink struct {
	to     hclog.Logger
	mu     sync.Mutex
	warned map[string]time.Time // by message; Raft has a few dozen
}

func (s *raftSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	if level == hclog.Error && !slices.ContainsFunc(args, isRoutine) && s.isNews(message) {
		s.to.Warn(message, args...)
	} else {
		s.to.Debug(message, args...)
	}
}

func (s *raftSink) isNews(message string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.warned[message]) < repeatPause {
		return false
	}
	s.warned[message] = time.Now()
	return true
}

// isRoutine knows the errors that mean only that a member needs a snapshot, or that
// this master has hung up.
func isRoutine(arg any) bool {
	err, _ := arg.(error)
	return errors.Is(err, raft.ErrLogNotFound) || errors.Is(err, net.ErrClosed) ||
		errors.Is(err, raft.ErrTransportShutdown)
}
