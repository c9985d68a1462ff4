package client

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/errkind"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

var shell = []string{"bash", "-o", "pipefail", "-c"}

// ShellCommand returns the command that runs a line of shell, or nil for "".
func ShellCommand(line string) *pb.Command {
	if line == "" {
		return nil
	}
	command := &pb.Command{}
	for _, arg := range append(slices.Clone(shell), line) {
		command.Argv = append(command.Argv, []byte(arg))
	}
	return command
}

// ShipNamedFiles adds the files that lines of shell name by a relative path,
// so that the same path leads to them in a task's directory.
func (j *Job) ShipNamedFiles(lines ...string) error {
	for _, line := range lines {
		for _, path := range namedFiles(j.useEnvironmentsInPlace(line)) {
			name := filepath.Clean(path)
			switch {
			case filepath.IsAbs(path) || j.ships(name):
			case filepath.IsLocal(name):
				j.Files = append(j.Files, File{Path: path, Name: name})
			default:
				return errkind.Errorf(ErrInvalid, "a command names %q, which a task cannot reach from its own directory: "+
					"ship it with --file and call it %q, or give its absolute path", path, filepath.Base(path))
			}
		}
	}
	return nil
}

// interpreted returns the words of a command that may name an interpreter's
// script: its first operand, and what it is given with -f.
func interpreted(command *pb.Command) (scripts []string) {
	words := wordsOf(command)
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

// ShipScripts adds the program and the interpreter's scripts that a command names
// by a relative path, where a task would not find them otherwise, and returns their
// paths. A word that leads out of the working directory is cut to its last element.
func (j *Job) ShipScripts(command *pb.Command) (shipped []string) {
	paths := interpreted(command)
	program := string(command.Argv[0])
	namesFile := slices.ContainsFunc(command.Argv, func(word []byte) bool { return string(word) == "-f" })
	if uses.OperandIsCode.MatchString(filepath.Base(program)) && !namesFile {
		paths = nil
	}
	if _, err := exec.LookPath(program); err != nil || strings.Contains(program, "/") {
		paths = append(paths, program)
	}
	for _, path := range paths {
		name := filepath.Clean(path)
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || filepath.IsAbs(path) || j.ships(name) {
			continue
		}
		if !filepath.IsLocal(name) {
			name = filepath.Base(name)
			at := slices.IndexFunc(command.Argv, func(word []byte) bool { return string(word) == path })
			if at < 0 { // It is within a line of shell.
				continue
			}
			command.Argv[at] = []byte(name)
		}
		j.Files = append(j.Files, File{Path: path, Name: name})
		shipped = append(shipped, path)
	}
	return shipped
}

// ships reports whether the job already puts something at a path in a task's
// directory, or at a folder above it.
func (j *Job) ships(name string) bool {
	return slices.ContainsFunc(j.Files, func(file File) bool {
		return strings.HasPrefix(name+"/", file.name()+"/")
	})
}

// namedFiles returns the words of a line of shell, and the values of its
// NAME=value words, that are paths of regular files.
func namedFiles(line string) []string {
	var paths []string
	for _, word := range shellWords(line) {
		_, value, _ := strings.Cut(word, "=")
		for _, path := range []string{word, value} {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// shellWords returns the words of a line of shell without their quotes, leaving
// out the files that it redirects output to. It expands nothing.
func shellWords(line string) []string {
	var (
		words   []string
		word    []byte
		quote   byte
		written bool // the word in hand follows a >
	)
	line += "\n"
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && (quote == 0 || quote == '"' && strings.IndexByte("\"\\$`", line[i+1]) >= 0):
			i++
			word = append(word, line[i])
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
		case quote == 0 && strings.IndexByte(" \t\n|&;()<>`", c) >= 0:
			if len(word) > 0 && !written {
				words = append(words, string(word))
			}
			written = c == '>' || written && len(word) == 0
			word = word[:0]
		default:
			word = append(word, c)
		}
	}
	return words
}
