package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/mrmini/mrmini/hdfsmini"
	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

const (
	historyClients = 6
	historyNames   = 4
)

// A nameOp is a call that "mrmini fs" makes. Each put has a size of its own, by
// which a stat tells whose file it sees.
type nameOp struct {
	verb     string // put, stat, mv or rm
	name, to int
	size     int64
}

type nameResult struct {
	refusal error // nil, fs.ErrExist or fs.ErrNotExist
	size    int64
}

// fileSizes is a directory as a single machine would keep it. A free name has size 0.
type fileSizes [historyNames]int64

func (sizes fileSizes) after(op nameOp) (fileSizes, nameResult) {
	switch {
	case op.verb == "put" && sizes[op.name] != 0:
		return sizes, nameResult{refusal: fs.ErrExist}
	case op.verb == "put":
		sizes[op.name] = op.size
	case sizes[op.name] == 0:
		return sizes, nameResult{refusal: fs.ErrNotExist}
	case op.verb == "stat":
		return sizes, nameResult{size: sizes[op.name]}
	case op.verb == "rm":
		sizes[op.name] = 0
	case sizes[op.to] != 0:
		return sizes, nameResult{refusal: fs.ErrExist}
	default:
		sizes[op.name], sizes[op.to] = 0, sizes[op.name]
	}
	return sizes, nameResult{}
}

var directoryModel = porcupine.Model{
	Init: func() any { return fileSizes{} },
	Step: func(state, op, got any) (bool, any) {
		next, want := state.(fileSizes).after(op.(nameOp))
		return got == want, next
	},
}

// call returns an error only if the outcome is unknown.
func (op nameOp) call(ctx context.Context, store *hdfsmini.Client) (result nameResult, err error) {
	path := fmt.Sprint("/", op.name)
	switch op.verb {
	case "put":
		var file *hdfsmini.Writer
		file, err = store.Create(ctx, path)
		if err == nil {
			_, _ = file.Write(make([]byte, op.size)) // Close reports a failure.
			err = file.Close()
		}
	case "stat":
		var info fs.FileInfo
		info, err = store.Stat(ctx, path)
		if err == nil {
			result.size = info.Size()
		}
	case "mv":
		err = store.Rename(ctx, path, fmt.Sprint("/", op.to))
	case "rm":
		err = store.Remove(ctx, path)
	}
	for _, refusal := range []error{fs.ErrExist, fs.ErrNotExist} {
		if errors.Is(err, refusal) {
			return nameResult{refusal: refusal}, nil
		}
	}
	return result, err
}

// A history is what concurrent clients asked of hdfsmini, and were told.
type history struct {
	began time.Time

	mu         sync.Mutex
	operations []porcupine.Operation
	failures   []error // of calls whose outcome is unknown, which end their clients
}

func (h *history) size() (operations, failures int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.operations), len(h.failures)
}

func (h *history) runClient(ctx context.Context, stop <-chan struct{}, client int, store *hdfsmini.Client) {
	random := rand.New(rand.NewPCG(proptest.Seed(), uint64(client)))
	for size := int64(client + 1); ; size += historyClients {
		select {
		case <-stop:
			return
		case <-time.After(time.Duration(random.IntN(20)) * time.Millisecond): // so that calls overlap in many ways
		}
		op := nameOp{
			verb: []string{"put", "put", "stat", "stat", "mv", "rm"}[random.IntN(6)],
			name: random.IntN(historyNames), to: random.IntN(historyNames), size: size,
		}
		called := time.Since(h.began)
		result, err := op.call(ctx, store)
		returned := time.Since(h.began)
		h.mu.Lock()
		if err == nil {
			h.operations = append(h.operations, porcupine.Operation{
				ClientId: client, Input: op, Output: result, Call: int64(called), Return: int64(returned),
			})
		} else {
			h.failures = append(h.failures, err)
		}
		h.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// recordHistory runs clients through each of the faults, and for a while after it.
func (c *testCluster) recordHistory(faults ...func(leader daemonStatus)) *history {
	var nameNodes []string
	for _, d := range c.status().Processes {
		if strings.HasPrefix(d.Name, "namenode") {
			nameNodes = append(nameNodes, d.Address)
		}
	}
	h, stop := &history{began: time.Now()}, make(chan struct{})
	var clients sync.WaitGroup
	for client := range historyClients {
		store, err := hdfsmini.Dial(hdfsmini.Config{
			NameNode: strings.Join(nameNodes, ","), KeyFile: c.keyFile(),
			Settings: map[string]string{"mrmini.namenode.wait": patience.String()},
		})
		check(c.t, err)
		defer store.Close()
		clients.Go(func() { h.runClient(c.t.Context(), stop, client, store) })
	}
	defer clients.Wait()
	defer close(stop)
	goOn := func() {
		before, _ := h.size()
		waitUntil(c.t, "the clients have gone on", func() bool {
			operations, failures := h.size()
			return operations > before+100 || failures >= historyClients
		})
	}
	for _, fault := range faults {
		goOn()
		fault(c.leader("namenode"))
	}
	goOn()
	return h
}

func (c *testCluster) killAndBringBack(leader daemonStatus) {
	c.kill(leader.Name)
	c.leader("namenode")
	c.restart(leader.Name)
}

func (c *testCluster) freezePastAnElection(leader daemonStatus) {
	c.pause(leader.Name)
	c.leader("namenode")
	c.resume(leader.Name)
}

// strand leaves a leader alone, and then has the others go on without it. Whatever
// it took meanwhile is lost.
func (c *testCluster) strand(leader daemonStatus) {
	standbys := c.standbys(leader)
	for _, standby := range standbys {
		c.kill(standby.Name)
	}
	waitUntil(c.t, "the leader has given up", func() bool { return c.daemon(leader.Name).Role != "leader" })
	c.kill(leader.Name)
	for _, master := range append(standbys, leader) {
		c.restart(master.Name)
	}
}

func TestSlowNamesAreLinearizableThroughFailovers(t *testing.T) {
	t.Parallel()
	c := newSandbox(t).startThreeMasters(0, 1)
	h := c.recordHistory(c.killAndBringBack, c.freezePastAnElection, c.strand, c.freezePastAnElection, c.killAndBringBack)
	check(t, errors.Join(h.failures...))
	if verdict := porcupine.CheckOperationsTimeout(directoryModel, h.operations, patience); verdict != porcupine.Ok {
		t.Fatalf("the verdict is %s on %+v", verdict, h.operations)
	}
	t.Logf("%d operations are linearizable", len(h.operations))
}

// Each history is of calls in a row, and its last answer is one that a faulty leader gives.
func TestABadHistoryIsCaught(t *testing.T) {
	type call struct {
		op  nameOp
		got nameResult
	}
	put, stat := call{op: nameOp{verb: "put", size: 7}}, nameOp{verb: "stat"}
	missing, found := nameResult{refusal: fs.ErrNotExist}, nameResult{size: 7}
	for name, calls := range map[string][]call{
		"an acknowledged put is lost": {put, {stat, missing}},
		"a removed file comes back":   {put, {op: nameOp{verb: "rm"}}, {stat, found}},
		"a moved file stays":          {put, {op: nameOp{verb: "mv", to: 1}}, {stat, found}},
		"two puts win one name":       {put, {op: nameOp{verb: "put", size: 8}}},
		"a refused put is seen":       {put, {nameOp{verb: "put", size: 8}, nameResult{refusal: fs.ErrExist}}, {stat, nameResult{size: 8}}},
		"a repeated rm is refused":    {put, {nameOp{verb: "rm"}, missing}},
	} {
		var operations []porcupine.Operation
		for i, c := range calls {
			operations = append(operations, porcupine.Operation{
				Input: c.op, Output: c.got, Call: int64(2 * i), Return: int64(2*i + 1),
			})
		}
		if !porcupine.CheckOperations(directoryModel, operations[:len(operations)-1]) {
			t.Errorf("%s: the history is refused before its last call", name)
		}
		if porcupine.CheckOperations(directoryModel, operations) {
			t.Errorf("%s: the history passes", name)
		}
	}
}
