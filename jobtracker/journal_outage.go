package jobtracker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/sleep"
)

const (
	roomPause = 500 * time.Millisecond
	// spareRoom is asked for on top of the turn that failed, so that the
	// JobTracker does not carry on only to fail at the next.
	spareRoom = 1 << 20
)

// A journalOutage begins with a turn that the journal's disk refused, as when it is full.
type journalOutage struct {
	cause error
	size  int // of the turn's records
}

func (o *journalOutage) Error() string {
	return printable.Line(fmt.Sprintf("the JobTracker takes no changes until its disk has room: %v", o.cause))
}

// awaitRoom sits out an outage. It returns once the journal can be written or
// ctx ends.
//
// The scheduler is ahead of the disk, so it is thrown away and made again from
// the journal, exactly as after a restart. Trackers are hung up on. They keep
// running their attempts, and report the results again once they can register.
// Until then the new scheduler gets no event: it only answers looks.
func (l *loop) awaitRoom(ctx context.Context, refused *journalOutage) error {
	l.log.Error("changes are refused until there is room; reads go on", "error", refused.cause)
	refusal := refuse(codes.ResourceExhausted, refused)
	for _, box := range l.outboxes {
		box.hangUp(refusal)
	}
	clear(l.outboxes)
	var cause string
	if l.recovered { // otherwise the restart itself is still to be carried out
		cause = printable.Line(refused.cause.Error())
	}
	if err := l.load(cause); err != nil {
		return err
	}
	l.setOutage(refused)
	defer l.setOutage(nil)

	room := make(chan error, 1)
	go func() {
		l.work.Wait() // so that no old step runs beside its repeat, or reports to the new scheduler
		room <- l.makeRoom(ctx, spareRoom+2*refused.size)
	}()
	for {
		l.answerTurn(refusal)
		select {
		case c := <-l.calls:
			l.turn = append(l.turn, c)
		case err := <-room:
			return err
		}
	}
}

// setOutage also wakes the watchers, since a job's status tells of an outage.
func (l *loop) setOutage(current *journalOutage) {
	l.outage = current
	for job := range l.watchers {
		l.announce(job, nil)
	}
}

// makeRoom tries until it succeeds, the journal fails for good, or ctx ends.
func (l *loop) makeRoom(ctx context.Context, size int) error {
	for sleep.For(ctx, roomPause) == nil {
		err := l.journal.MakeRoom(size)
		if err == nil {
			l.log.Info("the journal takes changes again")
		}
		if !errors.Is(err, boltfile.ErrNotWritten) {
			return err
		}
	}
	return nil
}
