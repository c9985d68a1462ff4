package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// A codeBlock is a fenced block of a Markdown page.
type codeBlock struct {
	line     int // of the opening fence
	language string
	text     string
}

// splitMarkdown separates a page's fenced blocks from the rest of it.
func splitMarkdown(page string) (prose string, blocks []codeBlock) {
	inBlock := false
	for i, line := range slices.Collect(strings.Lines(page)) {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && inBlock:
			inBlock = false
		case isFence:
			inBlock = true
			blocks = append(blocks, codeBlock{line: i + 1, language: language})
		case inBlock:
			blocks[len(blocks)-1].text += line
		default:
			prose += line
		}
	}
	return prose, blocks
}

// A runnablePage is a page of the manual whose commands a test runs as a reader
// would: every "sh" block, in order, in one bash that starts in a built checkout.
//
// If the next block is "text", it shows all that the commands print, on stdout
// and stderr together. Otherwise they may print anything, and must all succeed.
// In what is shown, "..." stands for any text within a line, and alone on a line
// for any number of lines. Spacing, progress lines and alwaysVaries do not count.
type runnablePage struct {
	path string // from the module's root
	// workDir is the directory that the page creates and works in, such as
	// /tmp/tutorial. The test puts one of its own in its place. A cluster
	// belongs in its subdirectory "cluster", where the test stops it.
	workDir string
	// varies holds patterns of further text that differs between runs.
	varies []string
}

var alwaysVaries = []string{
	`\d{16}_\d{4}`,              // the number in the id of a job, task or attempt
	`\d\d:\d\d:\d\d\.\d{3}`,     // the time of an event
	`\b(\d+m)?\d+(\.\d+)?m?s\b`, // a duration
	`127\.0\.0\.1:\S+`,          // an address, or a link, which holds the token only on a terminal
	`slots: \d+ map, \d+ reduce`,
}

// progressLine matches what "run" prints every few seconds, if it takes so long.
var progressLine = regexp.MustCompile(`^\s*\S+s +map \d+% `)

// runPage ends the test at the first block that does not do what the page says.
func (s *sandbox) runPage(page runnablePage) {
	s.t.Helper()
	_, blocks := splitMarkdown(s.read(filepath.Join(moduleRoot, page.path)))
	if !slices.ContainsFunc(blocks, func(block codeBlock) bool { return block.language == "sh" }) {
		s.t.Fatalf("%s has no commands", page.path)
	}
	workDir := s.path("work")
	s.nameCluster(filepath.Join(workDir, "cluster"))
	s.env = append(s.env, "MRMINI_CLUSTER=") // the page names the cluster when it wants one
	check(s.t, os.Mkdir(s.path("bin"), 0o755))
	check(s.t, os.Symlink(mrminiPath, s.path("bin/mrmini")))
	check(s.t, os.Symlink(filepath.Join(moduleRoot, "examples"), s.path("examples")))
	runInShell := s.startShell()

	for i, block := range blocks {
		if block.language != "sh" {
			continue
		}
		showsOutput := i+1 < len(blocks) && blocks[i+1].language == "text"
		onError := "set -e\n"
		if showsOutput {
			onError = "set +e\n"
		}
		printed, finished := runInShell(onError + strings.ReplaceAll(block.text, page.workDir, workDir))
		printed = strings.ReplaceAll(printed, workDir, page.workDir)
		if !finished {
			s.t.Fatalf("%s:%d: the commands failed or hung after printing:\n%s", page.path, block.line, printed)
		}
		if showsOutput && !page.shows(blocks[i+1].text, printed) {
			s.t.Fatalf("%s:%d: the commands printed:\n%s\nbut the page shows:\n%s",
				page.path, block.line, printed, blocks[i+1].text)
		}
	}
}

// startShell starts a bash that lasts as long as the test, and returns a
// function that runs commands in it. They have not finished if the shell exited.
func (s *sandbox) startShell() func(commands string) (printed string, finished bool) {
	s.t.Helper()
	cmd := s.command("bash")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, err := cmd.StdinPipe()
	check(s.t, err)
	shell := s.launch(cmd)
	s.t.Cleanup(func() {
		if !shell.ended() {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // with a command that hangs
		}
	})

	steps := 0
	return func(commands string) (string, bool) {
		s.t.Helper()
		steps++
		step := fmt.Sprint("steps/", steps)
		script, output, done := s.write(step+".sh", commands), s.write(step+".out", ""), s.path(step+".done")
		_, err := fmt.Fprintf(stdin, "source %q </dev/null &>>%q; touch %q\n", script, output, done)
		check(s.t, err)
		eventually(s.t.Context(), func() bool { return s.exists(done) || shell.ended() })
		return s.read(output), s.exists(done)
	}
}

// shows reports whether the output on the page stands for what was printed.
func (p runnablePage) shows(shown, printed string) bool {
	pattern := ""
	for line := range strings.Lines(p.normalize(shown)) {
		if line == "...\n" {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`)
		}
	}
	return regexp.MustCompile(`\A` + pattern + `\z`).MatchString(p.normalize(printed))
}

// normalize takes out of some output all that differs between runs.
func (p runnablePage) normalize(output string) string {
	varying := regexp.MustCompile(strings.Join(slices.Concat(alwaysVaries, p.varies), "|"))
	var normal strings.Builder
	for line := range strings.Lines(output) {
		if !progressLine.MatchString(line) {
			singleSpaced := strings.Join(strings.Fields(line), " ")
			normal.WriteString(varying.ReplaceAllString(singleSpaced, "<varies>") + "\n")
		}
	}
	return normal.String()
}
