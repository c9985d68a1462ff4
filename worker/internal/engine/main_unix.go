package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/workerproc"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Main serves the requests of the process's parent, and exits. Only a reported
// result tells of success, so a program gains nothing by exiting with status 0.
func Main(program Program) { Exit(serve(program)) }

// Exit ends a worker process, with err on its standard error.
func Exit(err error) {
	switch {
	case errors.Is(err, workerproc.ErrNoParent):
		fmt.Fprintf(os.Stderr, "%v. Run it with\n\n\tmrmini run %s --input PATH --output DIR\n\n"+
			"or give it the argument map or reduce to use it in a pipe.\n", err, printable.Line(os.Args[0]))
		os.Exit(2)
	case err != nil:
		fmt.Fprintln(os.Stderr, printable.Lines(err.Error()))
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(program Program) error {
	link, request, err := workerproc.Accept()
	if err != nil {
		return err
	}
	if request.Pass != nil {
		return serveSupervisor(link, program, request)
	}
	gauge, gaugeFile, err := newGauge()
	if err != nil {
		return err
	}
	_, firstPeak := currentUsage()
	var shared connections
	for counted := int64(0); ; request = link.Next() {
		gauge.rewind()
		supervisor := &supervisor{request: request, gaugeFile: gaugeFile, reporter: newReporter(gauge, link.Send)}
		if request.GetDescribe() != nil {
			description, err := describe(context.Background(), program, supervisor)
			if err != nil {
				return link.Send(&pb.Report{Kind: &pb.Report_Result{Result: failed(err)}})
			}
			return link.Send(&pb.Report{Kind: &pb.Report_Description{Description: description}})
		}
		result, err := runAttempt(program, supervisor, &shared)
		if err != nil {
			return err
		}
		cpu, peak := currentUsage()
		result.Counters = cmp.Or(result.Counters, &pb.Counters{})
		result.Counters.Add(pb.StandardCounter_CPU_MILLISECONDS, cpu-counted)
		result.Counters.Add(pb.StandardCounter_PHYSICAL_MEMORY_BYTES, peak)
		counted = cpu
		stays := result.State == pb.State_SUCCEEDED && mayStay(request.GetAssignment()) && peak-firstPeak <= mostGrowth
		if err := link.Send(&pb.Report{Kind: &pb.Report_Result{Result: result}, Stays: stays}); err != nil || !stays {
			return err
		}
	}
}

// runAttempt returns an error only if the process has been told to stop.
func runAttempt(program Program, supervisor *supervisor, shared *connections) (*pb.Result, error) {
	r, err := newRunner(program, supervisor.request, supervisor.reporter, shared)
	if err != nil {
		return failed(err), nil
	}
	defer r.close()
	stopReporting := r.reporter.start()
	defer stopReporting()
	ctx, inProcess := r.reporter.observeStorage(context.Background()), program.Traits().InProcess
	runPass := r.run
	switch {
	// The attempt must outlive its program, but not in a replay, whose output goes to this process's stdout.
	case inProcess && (r.mayRunAgain() || r.Memory > 0 && !r.assignment.Replay):
		runPass = supervisor.run
		// The stacks that matter are the child's, so wait for it to log them.
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGTERM)
		defer stop()
	case inProcess:
		defer dumpStacksOnSIGTERM()()
	}
	runPass = r.withMemoryLimit(runPass)
	if !r.mayRunAgain() {
		result := runPass(ctx, &pb.Pass{}).Result
		return result, context.Cause(ctx)
	}

	attempt := &searchedAttempt{runner: r, runPass: runPass, began: time.Now()}
	defer attempt.close()
	result := attempt.run(ctx)
	return result, context.Cause(ctx)
}

// serveSupervisor is the life of a supervisor's child: it runs one pass.
func serveSupervisor(link *workerproc.Link, program Program, request *pb.Request) error {
	defer dumpStacksOnSIGTERM()()
	gaugeFile := os.NewFile(workerproc.FirstFile, "gauge")
	gauge, err := mapGauge(gaugeFile)
	if err := cmp.Or(err, gaugeFile.Close()); err != nil {
		return err
	}
	reporter := newReporter(gauge, link.Send)
	r, err := newRunner(program, request, reporter, &connections{})
	outcome := &pb.PassOutcome{Result: resultOf(err)}
	if err == nil {
		r.collectWithinLimit()
		stopReporting := reporter.start()
		outcome = r.run(reporter.observeStorage(context.Background()), request.Pass)
		stopReporting()
	}
	return link.Send(&pb.Report{Kind: &pb.Report_Outcome{Outcome: outcome}})
}

// dumpStacksOnSIGTERM makes a job that is stopped for being stuck show where, until
// stop is called.
func dumpStacksOnSIGTERM() (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		if _, signalled := <-signals; signalled {
			const asInAPanic = 2
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, asInAPanic)
			os.Exit(128 + int(syscall.SIGTERM))
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}
