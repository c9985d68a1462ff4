package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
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

// A Conn carries messages. Any goroutine may send, and one may receive.
type Conn struct {
	in      *bufio.Scanner
	sending sync.Mutex
	out     io.Writer
}

// NewConn returns a Conn over a pair of streams.
func NewConn(in io.Reader, out io.Writer) *Conn {
	c := &Conn{in: bufio.NewScanner(in), out: out}
	c.in.Buffer(nil, longestMessage)
	return c
}

// Send sends a message, as JSON.
func (c *Conn) Send(message any) error {
	encoded, err := json.Marshal(message)
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err = io.WriteString(c.out, marker+string(encoded)+"\n")
	return err
}

// Receive decodes the next message. After the last it returns io.EOF.
func (c *Conn) Receive(message any) error {
	for c.in.Scan() {
		if _, encoded, found := bytes.Cut(c.in.Bytes(), []byte(marker)); found && c.in.Err() == nil {
			return json.Unmarshal(encoded, message)
		}
	}
	return cmp.Or(c.in.Err(), io.EOF)
}

// Accept is an agent's first step. It greets the launcher, and returns the way to it.
func Accept() (*Conn, error) {
	// A launcher that has gone must not end this process before it has tidied up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	c := NewConn(os.Stdin, os.Stdout)
	return c, c.Send(greeting)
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
