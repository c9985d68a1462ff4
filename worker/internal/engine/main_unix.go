package attempt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/printable"
	"github.com/mrmini/mrmini/internal/workerlink"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// Main serves the request of the process's parent, and exits. Only a reported
// result tells of success, so a program gains nothing by exiting with status 0.
func Main(program Program) {
	if os.Getenv(supervisedVariable) != "" {
		Exit(serveSupervisor(program))
	}
	Exit(serve(program))
}

// Exit ends a worker process, with err on its standard error.
func Exit(err error) {
	switch {
	case errors.Is(err, workerlink.ErrNoParent):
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
	link, request, err := workerlink.Accept()
	if err != nil {
		return err
	}
	gauge, gaugeFile, err := newGauge()
	if err != nil {
		return err
	}
	reporter := newReporter(gauge, func(progress *pb.Progress) {
		// An error means that the parent has gone, which ends this process.
		_ = link.Send(&pb.Report{Kind: &pb.Report_Progress{Progress: progress}})
	})
	supervisor := &supervisor{request: request, gaugeFile: gaugeFile, reporter: reporter}
	var result *pb.Result
	if request.GetDescribe() != nil {
		description, err := describe(context.Background(), program, request, supervisor)
		if err == nil {
			return link.Send(&pb.Report{Kind: &pb.Report_Description{Description: description}})
		}
		result = failed(err)
	} else if runner, err := newRunner(program, request, reporter); err != nil {
		result = failed(err)
	} else if result, err = runAttempt(runner, supervisor); err != nil {
		return err
	}
	addUsage(result)
	return link.Send(&pb.Report{Kind: &pb.Report_Result{Result: result}})
}

// runAttempt returns an error only if the process has been told to stop.
func runAttempt(r *runner, supervisor *supervisor) (*pb.Result, error) {
	defer r.reporter.start()()
	ctx, inProcess := context.Background(), r.program.Traits().InProcess
	if r.assignment.Replay || !r.skips() && !r.explains() {
		if inProcess {
			dumpStacksOnSIGTERM()
		}
		result, _ := r.run(ctx, &cursor{gauge: r.gauge})
		return result, nil
	}

	s := &subject{
		spooledInput: spooledInput{runner: r},
		caller:       r,
		watchdog:     watchdog{reporter: r.reporter, timeout: config.TaskTimeout.Get(r.settings)},
	}
	defer s.close()
	if inProcess {
		s.caller = supervisor
		defer supervisor.closeShared()
		// The stacks that matter are the child's, so wait for it to log them.
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGTERM)
		defer stop()
	}
	search := s.explain
	if r.skips() {
		search = s.skip
	}
	result := search(ctx)
	return result, context.Cause(ctx)
}

// dumpStacksOnSIGTERM makes a job that is stopped for being stuck show where.
func dumpStacksOnSIGTERM() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		<-signals
		const asInAPanic = 2
		_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, asInAPanic)
		os.Exit(128 + int(syscall.SIGTERM))
	}()
}

// addUsage counts the CPU time and peak memory of this process and its children.
func addUsage(result *pb.Result) {
	if result.Counters == nil {
		result.Counters = &pb.Counters{}
	}
	var peak int64
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		if syscall.Getrusage(who, &usage) == nil {
			result.Counters.Add(pb.StandardCounter_CPU_MILLISECONDS, (usage.Utime.Nano()+usage.Stime.Nano())/1e6)
			peak = max(peak, usage.Maxrss*maxrssUnit)
		}
	}
	result.Counters.Add(pb.StandardCounter_PHYSICAL_MEMORY_BYTES, peak)
}
