package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrmini/mrmini/internal/testutil/proptest"
)

var eachHistories = flag.Uint64("each.histories", 1, "how many histories of mrmini each to try on each store")

func TestEachEqualsAFreshRunAfterAnyHistory(t *testing.T) {
	t.Parallel()
	tryHistories(t, 0, 6, onLocalFiles)
}

func TestSlowEachEqualsAFreshRunAfterAnyHistory(t *testing.T) {
	t.Parallel()
	for i, store := range []struct {
		name string
		open func(*testing.T) *historyStore
	}{{"local", onLocalFiles}, {"hdfsmini", onHdfsmini}, {"S3", onS3}} {
		t.Run(store.name, func(t *testing.T) {
			t.Parallel()
			tryHistories(t, uint64(i+1)<<32, 8, store.open)
		})
	}
}

func tryHistories(t *testing.T, stream uint64, steps int, open func(*testing.T) *historyStore) {
	for n := range *eachHistories {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			h := &eachHistory{historyStore: open(t), random: proptest.Random(stream + n), inputs: map[string]modelFile{}}
			h.play(steps)
		})
	}
}

// A modelFile is an input file. Its text is "KIND NUMBER", which no other file has, and its stamp is new
// whenever it is written or moved. The kind says what the tool makes of it.
type modelFile struct {
	text  string
	stamp int
}

// A modelTool is an edition of the command. Files of the kind "bad" fail unless it is lenient.
type modelTool struct {
	edition           int
	isLenient, broken bool
}

// A directory of many files makes publishing last long enough to be struck.
const filesOfADirectory = 12

func (tool modelTool) script(log string) string {
	return fmt.Sprintf(`read -r kind n < "$1"
echo "$kind $n" >> '%s'
if %t || { [ "$kind" = bad ] && ! %t; }; then echo half > "$2"; exit 3; fi
if [ "$kind" != dir ]; then echo "%d $n" > "$2"; exit; fi
mkdir -p "$2/sub"
for i in $(seq %d); do echo "%[4]d $n" > "$2/sub/$i"; done
`, log, tool.broken, tool.isLenient, tool.edition, filesOfADirectory)
}

// outputs returns nil if the tool fails.
func (tool modelTool) outputs(name string, file modelFile) map[string]string {
	kind, n, _ := strings.Cut(file.text, " ")
	if tool.broken || kind == "bad" && !tool.isLenient {
		return nil
	}
	text := fmt.Sprintf("%d %s", tool.edition, n)
	if kind != "dir" {
		return map[string]string{name: text}
	}
	files := map[string]string{}
	for i := range filesOfADirectory {
		files[fmt.Sprint(name, "/sub/", i+1)] = text
	}
	return files
}

// A modelOutput is what has been published. Its era counts the changes of its tool.
type modelOutput struct {
	tool       modelTool
	era        int
	results    map[string]modelResult // by input file
	isTampered bool
}

type modelResult struct {
	from    modelFile
	era     int
	outputs map[string]string // nil if the file was skipped
	altered bool
}

// A forecast is what a run is to do.
type forecast struct {
	next  modelOutput
	fails bool
	// runs has the texts of the files that must run. Others may only if needsSpare.
	runs       []string
	needsSpare bool
}

func (old modelOutput) forecast(inputs map[string]modelFile, tool modelTool, retries bool) forecast {
	f := forecast{next: modelOutput{tool: tool, era: old.era, results: map[string]modelResult{}}}
	if tool != old.tool {
		f.next.era++
	}
	passes, isSuspect := false, false
	for name, file := range inputs {
		result := old.results[name]
		isRetried := retries && result.from == file && result.outputs == nil
		if result.from != file || result.altered || isRetried || !retries && result.era != f.next.era {
			result = modelResult{from: file, era: f.next.era, outputs: tool.outputs(name, file)}
			f.runs = append(f.runs, file.text)
			passes, isSuspect = passes || result.outputs != nil, isSuspect || result.outputs == nil && !isRetried
		}
		f.next.results[name] = result
	}
	f.needsSpare, f.fails = isSuspect && !passes, isSuspect && tool.broken
	if isUpToDate := f.runs == nil && len(inputs) == len(old.results) && !old.isTampered; isUpToDate || f.fails {
		f.next = old
	}
	return f
}

// An eachHistory changes the input, the tool and the output at random, and runs "mrmini each" in between.
type eachHistory struct {
	*historyStore
	random *rand.Rand
	inputs map[string]modelFile
	tool   modelTool
	serial int
	// possible has more than one output after a kill, since the job may have come to publish.
	possible []modelOutput
	// isInterrupted says that the last run was killed, and struck counts the kills in mid-publish.
	isInterrupted bool
	struck        int
}

// steadyFiles stay good, so that a bad file always has controls.
const steadyFiles = 4

func (h *eachHistory) play(steps int) {
	const mostSteps = 100
	h.possible = []modelOutput{{}}
	for i := range steadyFiles {
		h.putInput(fmt.Sprint("steady/", i), []string{"dir", "file"}[i%2])
	}
	for step := 0; step < steps || h.struck == 0; step++ {
		if step == mostSteps {
			h.t.Fatal("no kill came in mid-publish")
		}
		for range 1 + h.random.IntN(4) {
			h.change()
		}
		retries := h.possible[0].results != nil && h.random.IntN(4) == 0
		resumes := h.isInterrupted && h.random.IntN(2) == 0
		moment := []killMoment{never, never, atStart, inTheMaps, inPublishing, inPublishing}[h.random.IntN(6)]
		if step >= steps {
			moment = inPublishing
		}
		wasStruck := h.runOnce(retries, resumes, moment)
		// What a torn output keeps depends on how far publishing came, so that is repaired first.
		if h.isInterrupted && (!h.isAtomic || step >= steps-1 || h.random.IntN(3) > 0) {
			resumes = h.random.IntN(2) == 0
			if h.runOnce(retries, resumes, never); resumes && wasStruck && h.read("log") != "" {
				h.t.Fatalf("every task had finished, and --resume ran %q", h.read("log"))
			}
		}
	}
}

func (h *eachHistory) putInput(name, kind string) {
	h.serial++
	h.t.Logf("write %s: %s %d", name, kind, h.serial)
	h.inputs[name] = modelFile{fmt.Sprintf("%s %03d\n", kind, h.serial), h.serial}
	h.put("in/"+name, h.inputs[name].text)
}

func pickOne(random *rand.Rand, names ...string) string { return names[random.IntN(len(names))] }

func (h *eachHistory) change() {
	pickName := func() string {
		return pickOne(h.random, "", "d/", "d/e e/") + pickOne(h.random, "a", "b.txt", "it's")
	}
	name, other := pickName(), pickName()
	file, exists := h.inputs[name]
	_, isTaken := h.inputs[other]
	switch choice := h.random.IntN(12); {
	case h.tool.broken && choice < 8:
		h.tool.broken = false
	case choice == 0:
		h.tool.broken = true
	case choice == 1:
		h.tool.edition, h.tool.isLenient = h.random.IntN(3), h.random.IntN(3) == 0
	case choice < 4 && !h.isInterrupted && h.possible[0].results != nil:
		h.tamper()
	case choice < 6 && exists:
		h.t.Logf("remove %s", name)
		delete(h.inputs, name)
		h.remove("in/" + name)
	case choice < 9 && exists && !isTaken:
		h.t.Logf("move %s to %s", name, other)
		h.serial++
		h.inputs[other] = modelFile{file.text, h.serial}
		delete(h.inputs, name)
		h.move("in/"+name, "in/"+other)
	default:
		h.putInput(name, pickOne(h.random, "file", "file", "dir", "bad"))
	}
}

// tamper edits or removes a file of the output, or adds one.
func (h *eachHistory) tamper() {
	present := h.settledOutput()
	delete(present, "_SUCCESS")
	victim := pickOne(h.random, slices.Sorted(maps.Keys(present))...)
	switch how := pickOne(h.random, "edit", "remove", "add"); how {
	case "edit":
		h.put("out/"+victim, "x"+present[victim][1:])
	case "remove":
		h.remove("out/" + victim)
	default:
		victim = path.Join(path.Dir(victim), "stray")
		h.put("out/"+victim, "stray")
	}
	h.t.Logf("tamper with %s", victim)
	for i, output := range h.possible {
		h.possible[i].isTampered = true
		for name, result := range output.results {
			result.altered = result.altered || result.outputs[victim] != ""
			output.results[name] = result
		}
	}
}

// filesOf returns what snapshot is to find.
func (h *eachHistory) filesOf(output modelOutput) map[string]string {
	files := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(output.results)) {
		files["_SUCCESS"] = ""
		if maps.Copy(files, output.results[name].outputs); output.results[name].outputs == nil {
			files["_skipped/files"] += h.root + "/in/" + name + "\n"
			files["_skipped/report.jsonl"] += `{"kind":"file","file":"` + h.root + "/in/" + name + "\"\n"
		}
	}
	return files
}

// snapshot returns the output's files but for mrmini's own, and only the start of each row of the report.
func (h *eachHistory) snapshot() (map[string]string, error) {
	files, store := map[string]string{}, h.view()
	if _, err := fs.Stat(store, "out"); errors.Is(err, fs.ErrNotExist) {
		return files, nil
	}
	return files, fs.WalkDir(store, "out", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(name, "mrmini") {
			return err
		}
		content, err := fs.ReadFile(store, name)
		if name = strings.TrimPrefix(name, "out/"); name != "_skipped/report.jsonl" {
			files[name] = string(content)
			return err
		}
		for row := range strings.Lines(string(content)) {
			start, _, _ := strings.Cut(row, `,"line"`)
			files[name] += start + "\n"
		}
		return err
	})
}

func (h *eachHistory) settledOutput() map[string]string {
	files, err := h.snapshot()
	check(h.t, err)
	return files
}

// watch reads the output again and again until the returned function is called. It must be one of some wholes.
func (h *eachHistory) watch(wholes []map[string]string) (stop func()) {
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for last := false; !last && h.isAtomic; {
			select {
			case <-stopped:
				last = true
			case <-time.After(10 * time.Millisecond):
			}
			before := h.identity()
			files, err := h.snapshot()
			isWhole := slices.ContainsFunc(wholes, func(whole map[string]string) bool { return maps.Equal(files, whole) })
			if (err != nil || !isWhole) && h.identity() == before {
				h.t.Errorf("the output was not whole: %q, %v", files, err)
				return
			}
		}
	}()
	return func() { close(stopped); <-done }
}

// runOnce checks a run against the model, and reports whether it was killed in mid-publish.
func (h *eachHistory) runOnce(retries, resumes bool, moment killMoment) (wasStruck bool) {
	args := []string{
		"each", "sh tool.sh {in} {out}", "--input", h.root + "/in", "--recursive", "--output", h.root + "/out",
		"--if-changed", "--skip-bad-files", "100",
	}
	if retries {
		args = append(args, "--retry-skipped")
	}
	if resumes {
		args = append(args, "--resume")
	}
	h.write("tool.sh", h.tool.script(h.write("log", "")))
	before := h.settledOutput()
	wholes := []map[string]string{before}
	var forecasts []forecast
	for _, old := range h.possible {
		f := old.forecast(h.inputs, h.tool, retries)
		if forecasts, wholes = append(forecasts, f), append(wholes, h.filesOf(f.next)); h.isInterrupted && old.results != nil {
			wholes = append(wholes, h.filesOf(old))
		}
	}
	defer h.watch(wholes)()

	run, wasStruck := h.startAndKill(args, moment, h.random.Uint32())
	got := run.wait()
	h.t.Logf("%+v %q, killed %s (in mid-publish: %t): %v", h.tool, args[10:], moment, wasStruck, got)
	if wasStruck {
		h.struck++
	}
	wasInterrupted := h.isInterrupted
	if h.isInterrupted = got.code == -1; h.isInterrupted {
		h.checkNoProcesses()
	}
	ran := slices.Collect(strings.Lines(h.read("log")))
	forecasts = slices.DeleteFunc(forecasts, func(f forecast) bool {
		return !f.needsSpare && !isSubset(ran, f.runs) || !h.isInterrupted && !wasInterrupted && !f.fails && !isSubset(f.runs, ran)
	})
	if len(forecasts) == 0 {
		h.t.Fatalf("the run was on %q, want %q", ran, h.possible[0].forecast(h.inputs, h.tool, retries).runs)
	}
	if h.isInterrupted {
		for _, f := range forecasts {
			h.possible = append(h.possible, f.next)
		}
		return wasStruck
	}

	after, want := h.settledOutput(), h.filesOf(forecasts[0].next)
	h.possible = nil
	for _, f := range forecasts {
		if f.fails == (got.code != 0) && (maps.Equal(after, h.filesOf(f.next)) || f.fails && maps.Equal(after, before)) {
			h.possible = append(h.possible, f.next)
		}
	}
	if h.possible == nil {
		h.t.Fatalf("the exit code is %d, and the output\n%q, want\n%q", got.code, after, want)
	}
	return wasStruck
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
}

// A killMoment is when a run's JobTracker is killed.
type killMoment string

const (
	never        killMoment = "never"
	atStart      killMoment = "at the start"
	inTheMaps    killMoment = "in the maps"
	inPublishing killMoment = "in publishing"
)

// startAndKill starts a run, and kills its JobTracker if the moment comes. chance picks the exact one.
func (h *eachHistory) startAndKill(args []string, moment killMoment, chance uint32) (run *background, wasStruck bool) {
	hasCome, wasMidway := func() bool { return true }, func() bool { return false }
	switch moment {
	case never:
		return h.start(args...), false
	case atStart:
		hasCome = func() bool { return strings.Contains(run.stderr.String(), "Started") }
	case inTheMaps:
		hasCome = func() bool {
			log, _ := os.ReadFile(h.path("log"))
			return strings.Count(string(log), "\n") > int(chance%4)
		}
	case inPublishing:
		hasCome, wasMidway = h.awaitPublishing(chance)
	}
	kill, restart := h.killer()
	run = h.start(args...)
	for deadline := time.Now().Add(patience); !run.ended() && time.Now().Before(deadline); time.Sleep(200 * time.Microsecond) {
		if hasCome() {
			kill(run)
			defer restart()
			break
		}
	}
	return run, wasMidway()
}
