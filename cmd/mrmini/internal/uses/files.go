package uses

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/mapred/storage"
)

// onThisHost returns where the file that a task sees at path can be read now. That is
// "" in a task's directory, unless a local file is shipped there.
func (l *List) onThisHost(path string) (local string, isShipped bool) {
	name, inTaskDir := strings.CutPrefix(path+"/", taskDir+"/")
	if !inTaskDir {
		return path, false
	}
	for top, source := range l.shipped {
		if rest, found := strings.CutPrefix(name, top+"/"); found && source != "" {
			return filepath.Join(source, rest), true
		} else if found || strings.HasPrefix(top, name) {
			isShipped = true
		}
	}
	return "", isShipped
}

// paths returns all that a name may lead to, from whichever directory is current.
func (r reader) paths(name string) (paths []string) {
	if rest, found := strings.CutPrefix(name, "~/"); found { // Many programs expand it themselves.
		name = r.get("HOME") + "/" + rest
	}
	for _, dir := range r.searched["PWD"] {
		path, _ := storage.Resolve(from(dir, name)) // An absolute path always has an answer.
		local, isShipped := r.onThisHost(path)
		_, err := os.Stat(local)
		exists := err == nil || isShipped && local == "" && dir == taskDir // An archive may hold anything.
		if exists && name != "" && isKnown(name) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func from(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// programs returns every executable that a name may mean. All shipped files are executable.
func (r reader) programs(name string) (paths []string) {
	dirs, hasSlash := r.searched["PATH"], strings.Contains(name, "/")
	if hasSlash {
		dirs = []string{"."}
	}
	for _, dir := range dirs {
		for _, path := range r.paths(from(dir, name)) {
			local, isShipped := r.onThisHost(path)
			info, err := os.Stat(local)
			if local == "" && hasSlash || err == nil && !info.IsDir() && (isShipped || info.Mode()&0o111 != 0) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// addArguments adds what a program may make of its arguments.
func (r reader) addArguments(args ...string) {
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		for _, name := range []string{arg, value, shortOption.ReplaceAllString(arg, "")} {
			if r.add(name, wholeDir); r.isUnknownPath(name) {
				r.doubtHere("may read a path that is known only when it runs")
			}
		}
		r.addText(arg, ".")
	}
}

// A dirUse says what it means if a name leads to a directory.
type dirUse int

const (
	noDir      dirUse = iota // It does so by chance.
	libraryDir               // It may be a place of code.
	wholeDir                 // A program is given it.
)

// add adds what a name leads to.
func (r reader) add(name string, use dirUse) {
	for _, path := range r.paths(name) {
		switch local, _ := r.onThisHost(path); {
		case isNoInput(path):
		case isFile(local):
			r.addScript(path, Data)
		case r.isOutput(path) && (use != wholeDir || r.script != "" || !strings.Contains(name, "/")):
			// A word may be the output's name by chance, and a script may hold the command that runs its job.
		case use == wholeDir && name != ".": // That is more often jq's filter, or a pattern.
			r.addDir(path, true)
		case use == wholeDir, use == libraryDir && !systemPath.MatchString(path):
			r.addLibrary(path)
		}
	}
}

func (l *List) addFile(path string, kind Kind) {
	if had := l.Files[path]; had != Program && (had == "" || kind != Marker) && !isNoInput(path) {
		l.Files[path] = kind
	}
}

func (l *List) isOutput(path string) bool { return withoutLinks(path) == withoutLinks(l.output) }

// readStart returns "" for what is no regular file, since a pipe would make it wait.
func readStart(path string, size int64) string {
	if !isFile(path) {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return "" // A task cannot read it either.
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, size))
	return string(start)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func withoutLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
