package jobspec

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/errkind"
	"github.com/mrmini/mrmini/internal/base/shell"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

// This file ships the files that a job's commands name.

// ShellCommand returns the command that runs a line of shell, or nil for "".
func ShellCommand(line string) *pb.Command {
	if line == "" {
		return nil
	}
	return pb.NewCommand(shell.Argv(line))
}

// ShipNamedFiles adds the files that the job's lines of shell name by a relative path,
// so that the same path leads to them in a task's directory.
//
// A program in a virtualenv or conda environment gets its absolute path instead. Python
// finds its packages from where it is started, so a shipped copy would run without them.
func (j *Job) ShipNamedFiles() error {
	for _, command := range j.Script.Commands() {
		line, _ := shell.Line(command.Words())
		var edits shell.Edits
		for _, word := range shell.Words(line) {
			_, value, _ := strings.Cut(word.Text, "=")
			if word.Node != nil && j.isUnshipped(word.Text) && isInEnvironment(word.Text) {
				j.inPlace = File{Path: word.Text}.absolute()
				edits.Replace(word.Node, shell.Quote(j.inPlace))
			} else if err := cmp.Or(j.shipInPlace(word.Text), j.shipInPlace(value)); err != nil {
				return err
			}
		}
		if text, err := shell.Parse(line); err == nil {
			command.Argv = ShellCommand(text.Edit(edits).Source).Argv
		}
	}
	return nil
}

// shipInPlace ships a file under its own relative path. It does nothing with any other word.
func (j *Job) shipInPlace(path string) error {
	if !j.isUnshipped(path) {
		return nil
	}
	if !filepath.IsLocal(path) {
		return errkind.Errorf(client.ErrInvalid, "a command names %q, which a task cannot reach from its own directory: "+
			"ship it with --file and call it %q, or give its absolute path", path, filepath.Base(path))
	}
	j.Files = append(j.Files, File{Path: path, Name: filepath.Clean(path)})
	return nil
}

func isInEnvironment(program string) bool {
	bin := filepath.Dir(program)
	_, notVirtualenv := os.Stat(filepath.Join(bin, "../pyvenv.cfg"))
	_, notConda := os.Stat(filepath.Join(bin, "../conda-meta"))
	return filepath.Base(bin) == "bin" && (notVirtualenv == nil || notConda == nil)
}

// ShipScripts adds the program and the interpreter's scripts that a command names
// by a relative path, where a task would not find them otherwise, and returns their
// paths. A word that leads out of the working directory is cut to its last element.
func (j *Job) ShipScripts(command *pb.Command) (shipped []string) {
	argv := command.Words()
	var paths []string
	if !uses.OperandIsCode.MatchString(filepath.Base(argv[0])) || slices.Contains(argv, "-f") {
		paths = interpreted(wordsOf(command))
	}
	if _, err := exec.LookPath(argv[0]); err != nil || strings.Contains(argv[0], "/") {
		paths = append(paths, argv[0])
	}
	for _, path := range paths {
		if !j.isUnshipped(path) {
			continue
		}
		name := filepath.Clean(path)
		if !filepath.IsLocal(name) {
			at := slices.Index(argv, path)
			if at < 0 { // It is within a line of shell.
				continue
			}
			name = filepath.Base(name)
			command.Argv[at] = []byte(name)
		}
		j.Files = append(j.Files, File{Path: path, Name: name})
		shipped = append(shipped, path)
	}
	return shipped
}

// wordsOf returns the words of a command, each of whose arguments may be a line of shell.
func wordsOf(command *pb.Command) (words []string) {
	for _, arg := range command.Words() {
		for _, word := range shell.Words(arg) {
			words = append(words, word.Text)
		}
	}
	return words
}

// interpreted returns the words that may name an interpreter's script: its first
// operand, and what it is given with -f.
func interpreted(words []string) (scripts []string) {
	wanted := false
	for i, word := range words {
		if wanted && !strings.HasPrefix(word, "-") {
			scripts, wanted = append(scripts, word), false
		}
		followsScript := i > 0 && slices.Contains(scripts, words[i-1])
		wanted = wanted || uses.Interpreter.MatchString(filepath.Base(word)) || word == "-f" && followsScript
	}
	return scripts
}

// isUnshipped reports whether a word is the relative path of a file that a task would not find.
func (j *Job) isUnshipped(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && !filepath.IsAbs(path) && !j.ships(filepath.Clean(path))
}

// ships reports whether the job already puts something at a path in a task's
// directory, or at a folder above it.
func (j *Job) ships(name string) bool {
	return slices.ContainsFunc(j.Files, func(file File) bool {
		return strings.HasPrefix(name+"/", file.name()+"/")
	})
}
