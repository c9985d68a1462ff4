package client

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// What a script needs can only be guessed from its text, so it is never shipped
// unasked: a guess could send a secret to other hosts.

const mostUnshipped = 10

// barePath has a dot or a slash, or every name in a program could be a file's.
var barePath = regexp.MustCompile(`[\w./-]*[./][\w./-]+`)

// noteUnshippedFiles warns of what the job's commands will not find in a task.
func (s *Submission) noteUnshippedFiles() {
	if s.job.OnOtherHosts && len(s.job.inPlace) > 0 {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%s is part of a Python environment, so it is not shipped: "+
			"every tracker's host needs that environment at the same path", printable.Line(s.job.inPlace[0])))
	}
	flag := "--file"
	if s.job.Script.HadoopLines {
		flag = "-file"
	}
	// The files that are found are searched in turn, so one run shows all that is missing.
	scripts := s.job.shippedScripts()
	var advised []string
	for i := 0; i < len(scripts) && len(advised) < mostUnshipped; i++ {
		for _, needed := range neededBy(scripts[i]) {
			isKnown := slices.ContainsFunc(scripts, func(file File) bool { return file.name() == needed.Name })
			if isKnown || s.job.ships(needed.Name) || s.isInput(needed) {
				continue
			}
			scripts = append(scripts, needed)
			if toShip := needed.top(); !slices.Contains(advised, toShip) && len(advised) < mostUnshipped {
				advised = append(advised, toShip)
				s.Warnings = append(s.Warnings, printable.Line(fmt.Sprintf(
					"%s names %s, which is not shipped: if tasks need it, add %s %s",
					scripts[i].Path, needed.Path, flag, quoteForShell(toShip))))
			}
		}
	}
}

func (s *Submission) isInput(file File) bool {
	path := file.absolute()
	return slices.ContainsFunc(s.inputs, func(input storage.Info) bool { return input.Path == path })
}

// shippedScripts includes the files that commands name within a shipped folder.
func (j *Job) shippedScripts() []File {
	scripts := slices.Clone(j.Files)
	for _, command := range commandsOf(j.Script) {
		for _, word := range wordsOf(command) {
			folder, rest, isNested := strings.Cut(filepath.Clean(word), "/")
			at := slices.IndexFunc(j.Files, func(file File) bool { return file.name() == folder })
			if isNested && at >= 0 {
				scripts = append(scripts, File{Path: filepath.Join(j.Files[at].Path, rest), Name: filepath.Clean(word)})
			}
		}
	}
	return scripts
}

// top returns the file or folder that --file must name for f to get its Name.
func (f File) top() string {
	path := f.Path
	for range strings.Count(f.Name, "/") {
		path = filepath.Dir(path)
	}
	return path
}

func quoteForShell(word string) string {
	if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
		return quoted
	}
	return word
}

// neededBy returns the files and modules that a script names, and that lie beside it
// or in the working directory. Each has the Name at which a task would look for it.
func neededBy(script File) (needed []File) {
	text := uses.ScriptText(script.Path)
	add := func(dir File, name string, wantsFolder bool) {
		file := File{Path: filepath.Join(dir.Path, name), Name: filepath.Join(dir.Name, name)}
		info, err := os.Stat(file.Path)
		if err == nil && info.IsDir() == wantsFolder && !filepath.IsAbs(name) && filepath.IsLocal(file.Name) {
			needed = append(needed, file)
		}
	}
	beside := File{Path: filepath.Dir(script.Path), Name: filepath.Dir(script.name())}
	for _, module := range uses.Modules(text) {
		if !strings.HasSuffix(module, "/") {
			add(beside, module, false)
		} else if sources, _ := filepath.Glob(filepath.Join(beside.Path, module, "*.py")); len(sources) > 0 {
			add(beside, module, true)
		}
	}
	for _, path := range append(barePath.FindAllString(text, -1), uses.Quoted(text)...) {
		path = strings.TrimPrefix(path, "/") // as in "$(dirname "$0")/lib.sh"
		add(beside, path, false)
		add(File{}, path, false)
	}
	return needed
}
