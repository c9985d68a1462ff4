package jobspec

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/uses"
	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/base/shell"
	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// What a script needs can only be guessed from its text, so it is never shipped
// unasked: a guess could send a secret to other hosts.

const mostUnshipped = 10

// unshippedFiles returns warnings of what the job's commands will not find in a task.
func (j *Job) unshippedFiles(inputs []storage.Info) (warnings []string) {
	if j.OnOtherHosts && j.inPlace != "" {
		warnings = append(warnings, fmt.Sprintf("%s is part of a Python environment, so it is not shipped: "+
			"every tracker's host needs that environment at the same path", printable.Line(j.inPlace)))
	}
	flag := "--file"
	if j.Script.HadoopLines {
		flag = "-file"
	}
	// The files that are found are searched in turn, so one run shows all that is missing.
	scripts := j.shippedScripts()
	advised := map[string]bool{}
	for i := 0; i < len(scripts) && len(advised) < mostUnshipped; i++ {
		for _, needed := range neededBy(scripts[i]) {
			path := needed.absolute()
			isInput := slices.ContainsFunc(inputs, func(file storage.Info) bool { return file.Path == path })
			isKnown := slices.ContainsFunc(scripts, func(file File) bool { return file.name() == needed.Name })
			if isKnown || isInput || j.ships(needed.Name) {
				continue
			}
			scripts = append(scripts, needed)
			if toShip := needed.top(); !advised[toShip] && len(advised) < mostUnshipped {
				advised[toShip] = true
				warnings = append(warnings, printable.Line(fmt.Sprintf(
					"%s names %s, which is not shipped: if tasks need it, add %s %s",
					scripts[i].Path, needed.Path, flag, shell.Quote(toShip))))
			}
		}
	}
	return warnings
}

// shippedScripts includes the files that commands name within a shipped folder.
func (j *Job) shippedScripts() []File {
	scripts := slices.Clone(j.Files)
	for _, command := range j.Script.Commands() {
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

// neededBy returns the files and modules that a script names, and that lie beside it
// or in the working directory. Each has the Name at which a task would look for it.
func neededBy(script File) (needed []File) {
	modules, paths := uses.Mentions(script.Path)
	add := func(dir File, name string, wantsFolder bool) {
		file := File{Path: filepath.Join(dir.Path, name), Name: filepath.Join(dir.Name, name)}
		info, err := os.Stat(file.Path)
		if err == nil && info.IsDir() == wantsFolder && !filepath.IsAbs(name) && filepath.IsLocal(file.Name) {
			needed = append(needed, file)
		}
	}
	beside := File{Path: filepath.Dir(script.Path), Name: filepath.Dir(script.name())}
	for _, module := range modules {
		if !strings.HasSuffix(module, "/") {
			add(beside, module, false)
		} else if sources, _ := filepath.Glob(filepath.Join(beside.Path, module, "*.py")); len(sources) > 0 {
			add(beside, module, true)
		}
	}
	for _, path := range paths {
		path = strings.TrimPrefix(path, "/") // as in "$(dirname "$0")/lib.sh"
		add(beside, path, false)
		add(File{}, path, false)
	}
	return needed
}
