package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

const (
	// marker begins each message. A login's own scripts may print anything else.
	marker         = "mrmini-message:"
	greeting       = "ready"
	longestMessage = 128 << 20
	// retention is how long a host keeps a binary, or a job's files, that nobody uses.
	retention = 7 * 24 * time.Hour
)

// A connection can go without either end being told. So each sends an empty message now and
// then, and gives the other up when that has been silent for too long.
const (
	pingInterval    = 2 * time.Second
	hostSilence     = 30 * time.Second
	launcherSilence = time.Minute
)

// A Conn carries messages. Any goroutine may send, and one may receive.
type Conn struct {
	in, out *os.File
	lines   *bufio.Scanner
	silence time.Duration
	sending sync.Mutex
}

func newConn(in, out *os.File, silence time.Duration) *Conn {
	c := &Conn{in: in, out: out, lines: bufio.NewScanner(in), silence: silence}
	c.lines.Buffer(nil, longestMessage)
	return c
}

// Write gives each piece its own deadline, so a slow link only has to keep moving.
func (c *Conn) Write(p []byte) (int, error) {
	_ = c.out.SetWriteDeadline(time.Now().Add(c.silence)) // An agent's stdout takes none.
	return c.out.Write(p)
}

func (c *Conn) sendLine(encoded []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err := fmt.Fprintf(c, "%s%s\n", marker, encoded)
	return err
}

// Send sends a message, as JSON. If it cannot, it hangs up, and the next Receive fails.
func (c *Conn) Send(message any) {
	if encoded, err := json.Marshal(message); err != nil || c.sendLine(encoded) != nil {
		c.out.Close()
	}
}

// ping returns once the connection has ended.
func (c *Conn) ping() {
	for c.sendLine(nil) == nil {
		time.Sleep(pingInterval)
	}
}

// Receive decodes the next message. After the last it returns io.EOF.
func (c *Conn) Receive(message any) error {
	_ = c.in.SetReadDeadline(time.Now().Add(c.silence)) // If it is closed, the read says so.
	for c.lines.Scan() && c.lines.Err() == nil {
		if _, encoded, found := bytes.Cut(c.lines.Bytes(), []byte(marker)); len(encoded) > 0 {
			return json.Unmarshal(encoded, message)
		} else if found {
			_ = c.in.SetReadDeadline(time.Now().Add(c.silence))
		}
	}
	return cmp.Or(c.lines.Err(), io.EOF)
}

// Accept is an agent's first step. It greets the launcher, and returns the way to it,
// on which nothing is received once ctx has ended.
func Accept(ctx context.Context) (*Conn, error) {
	// A launcher that has gone must not end this process before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	in, relay, err := os.Pipe() // A read of stdin itself cannot be cut short.
	if err != nil {
		return nil, err
	}
	go func() { // until the process ends
		defer relay.Close()
		_, _ = io.Copy(relay, os.Stdin)
	}()
	context.AfterFunc(ctx, func() { in.Close() })
	c := newConn(in, os.Stdout, launcherSilence)
	c.Send(greeting)
	go c.ping()
	return c, nil
}

// hashedName matches what agents make, in a directory that may be the user's own.
var hashedName = regexp.MustCompile(`^mrmini-[0-9a-f]{20}$`)

// Expire marks one entry of a directory as in use, and removes others of its kind that nobody has
// marked for the retention. What it cannot do is left for the next agent.
func Expire(inUse string) {
	_ = os.Chtimes(inUse, time.Time{}, time.Now())
	entries, _ := os.ReadDir(filepath.Dir(inUse))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && hashedName.MatchString(entry.Name()) && time.Since(info.ModTime()) > retention {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(inUse), entry.Name()))
		}
	}
}
