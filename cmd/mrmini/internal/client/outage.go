package client

import (
	"context"
	"time"

	"github.com/mrmini/mrmini/internal/base/sleep"
)

// retryPause is the time between calls to a JobTracker that is away.
const retryPause = 100 * time.Millisecond

// An outage tells the user, once each, that the JobTracker is away and why.
type outage struct {
	away, explained bool
}

// pause follows a call that found the JobTracker away. The next call notices the end of ctx.
func (o *outage) pause(ctx context.Context, c *Client, say func(line string), announcement string) {
	if !o.away {
		o.away = true
		say(announcement)
	}
	if !o.explained {
		if _, reason := c.key.AwaitFailover(ctx, c.Access.Jobtracker); reason != nil {
			o.explained = true
			say(reason.Error())
		}
	}
	_ = sleep.For(ctx, retryPause)
}
