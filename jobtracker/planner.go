package jobtracker

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// planningGrace is how long planning goes on with nobody waiting for it. It is
// as long as a client goes on trying.
const planningGrace = time.Minute

// A planFunc makes a plan. release is called once nobody uses the plan any
// more, after an error too.
type planFunc func(context.Context) (plan *pb.Plan, release func(), err error)

// A planner makes one plan for each submit token, however often the connection
// that asks for it breaks. The zero value is ready.
type planner struct {
	mu      sync.Mutex
	byToken map[string]*planning
	running sync.WaitGroup
}

type planning struct {
	cancel context.CancelFunc
	ready  chan struct{} // closed once plan and err are set
	plan   *pb.Plan
	err    error

	// Guarded by the planner's mu.
	callers  int
	unwanted bool        // nobody will come back for it
	grace    *time.Timer // runs while there is no caller
}

// withPlan waits for a token's plan, which it begins unless an earlier call has,
// and calls use with the outcome. It gives up when ctx ends.
func (p *planner) withPlan(
	ctx context.Context, token string, makePlan planFunc, use func(*pb.Plan, error) error,
) error {
	current := p.join(token, makePlan)
	defer p.leave(token, current)
	select {
	case <-current.ready:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return status.FromContextError(ctx.Err()).Err()
	}
	defer p.abandon(token)
	return use(current.plan, current.err)
}

func (p *planner) join(token string, makePlan planFunc) *planning {
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.byToken[token]
	if current == nil {
		current = p.begin(makePlan)
		if p.byToken == nil {
			p.byToken = map[string]*planning{}
		}
		p.byToken[token] = current
	}
	if current.grace != nil {
		current.grace.Stop()
	}
	current.callers++
	return current
}

func (p *planner) begin(makePlan planFunc) *planning {
	ctx, cancel := context.WithCancel(context.Background())
	current := &planning{cancel: cancel, ready: make(chan struct{})}
	p.running.Go(func() {
		plan, release, err := makePlan(ctx)
		defer release()
		current.plan, current.err = plan, err
		close(current.ready)
		<-ctx.Done()
	})
	return current
}

func (p *planner) leave(token string, current *planning) {
	p.mu.Lock()
	defer p.mu.Unlock()
	current.callers--
	if current.callers == 0 && !current.unwanted {
		current.grace = time.AfterFunc(planningGrace, func() { p.abandon(token) })
	}
	p.endIfUnused(token, current)
}

// abandon ends a token's planning, as soon as it has no caller.
func (p *planner) abandon(token string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if current := p.byToken[token]; current != nil {
		current.unwanted = true
		p.endIfUnused(token, current)
	}
}

func (p *planner) endIfUnused(token string, current *planning) {
	if current.callers > 0 || !current.unwanted {
		return
	}
	if current.grace != nil {
		current.grace.Stop()
	}
	current.cancel()
	delete(p.byToken, token)
}

// stop ends all planning, and waits for that. There must be no caller left.
func (p *planner) stop() {
	p.mu.Lock()
	for token, current := range p.byToken {
		current.unwanted = true
		p.endIfUnused(token, current)
	}
	p.mu.Unlock()
	p.running.Wait()
}
