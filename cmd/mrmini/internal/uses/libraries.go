package uses

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// mostInDir bounds the time that goes into listing a directory.
const mostInDir = 100_000

var (
	// systemPath matches what only the system's package manager changes.
	systemPath = regexp.MustCompile(`^/(s?bin|lib\w*|usr/(s?bin|lib\w*|share)|nix|snap|opt/homebrew)(/|$)`)
	// noInput matches what no program takes as a whole, though it may be named.
	noInput = regexp.MustCompile(`^/(|usr|(usr/)?(s?bin|lib|lib64|share)|tmp|var/tmp|(dev|proc|sys)(/.*)?)$`)
	// toolsDir matches the directories that tools keep for themselves.
	toolsDir = regexp.MustCompile(`^(\.git|\.mrmini-.*|\.\w*_cache|__pycache__)$`)

	// libraryVariables list the places from which programs load code.
	libraryVariables = []string{
		"AWKPATH", "CLASSPATH", "DYLD_LIBRARY_PATH", "GEM_HOME", "GEM_PATH", "JULIA_LOAD_PATH", "LD_LIBRARY_PATH",
		"LD_PRELOAD", "LUA_CPATH", "LUA_PATH", "NODE_PATH", "PERL5LIB", "PERLLIB", "PYTHONPATH", "R_LIBS", "R_LIBS_USER",
		"RUBYLIB",
	}
	codeSuffixes = append([]string{".class", ".dylib", ".egg", ".jar", ".pyc", ".so", ".whl", ".zip"}, scriptSuffixes...)
)

func isNoInput(path string) bool {
	return noInput.MatchString(path) && !strings.HasPrefix(path, "/dev/shm/") // which holds ordinary files
}

// isSearchPath reports whether a variable lists places to look for programs or libraries.
func isSearchPath(name string) bool { return name == "PATH" || slices.Contains(libraryVariables, name) }

// libraries returns the paths in the libraryVariables.
func (r reader) libraries() (paths []string) {
	for _, name := range libraryVariables {
		for _, entry := range r.searched[name] {
			entry = entry[:strings.IndexAny(entry+"*", "*?")]
			paths = append(paths, r.paths(cmp.Or(entry, "."))...)
		}
	}
	return paths
}

// addLibrary adds a file or directory of code. Where the user works, only code counts,
// since logs and results come and go there.
func (l *List) addLibrary(path string) {
	if isFile(path) {
		l.addFile(path, Data)
		return
	}
	here, _ := os.Getwd() // Without one, the output must do.
	isWorkDir := strings.HasPrefix(here+"/", path+"/") || strings.HasPrefix(l.output, path+"/")
	l.addDir(path, !isWorkDir)
}

// addDir adds the files below a directory: all, or else its code. It leaves out the
// job's output.
func (l *List) addDir(top string, whole bool) {
	info, err := os.Stat(top)
	wasWhole, listed := l.listed[top]
	if err != nil || !info.IsDir() || isNoInput(top) || wasWhole || listed && !whole {
		return
	}
	l.listed[top] = whole
	output, _ := os.Stat(l.output) // Nothing is the same file as none.
	var files []string
	seen := 0
	var list func(dir string, above []fs.FileInfo)
	list = func(dir string, above []fs.FileInfo) {
		entries, _ := os.ReadDir(dir) // A task cannot read it either.
		for _, entry := range entries {
			if seen++; seen > mostInDir {
				l.doubt(top + " has too many files to compare")
				return
			}
			path := filepath.Join(dir, entry.Name())
			info, err := os.Stat(path)
			switch isSame := func(other fs.FileInfo) bool { return os.SameFile(info, other) }; {
			case err != nil:
			case info.Mode().IsRegular() && (whole || slices.Contains(codeSuffixes, filepath.Ext(path))):
				files = append(files, path)
			case !info.IsDir() || toolsDir.MatchString(entry.Name()) || !whole && strings.HasPrefix(entry.Name(), "."):
			case !isSame(output) && !slices.ContainsFunc(above, isSame):
				list(path, append(above, info))
			}
		}
	}
	list(top, []fs.FileInfo{info})
	l.Dirs[top] = files
}

// packagePatterns lead from the directory above Python's to its installed packages.
var packagePatterns = []string{
	"lib/python*/*-packages", "local/lib/python*/*-packages", "versions/*/lib/python*/*-packages",
}

// addPythonPackages adds the top level of each directory of installed packages. Its
// names hold their versions, and its .pth files lead to those that are edited in place.
func (r reader) addPythonPackages(python string) {
	prefix := filepath.Dir(filepath.Dir(python))
	r.add(prefix+"/pyvenv.cfg", noDir)
	r.add(prefix+"/version", noDir) // pyenv's choice
	for _, root := range []string{prefix, r.get("HOME") + "/.local"} {
		for _, pattern := range packagePatterns {
			dirs, _ := fs.Glob(os.DirFS(root), pattern) // The patterns are valid.
			for _, dir := range dirs {
				r.addPackageDir(filepath.Join(root, dir))
			}
		}
	}
}

func (r reader) addPackageDir(dir string) {
	if slices.Contains(r.packageDirs, dir) {
		return
	}
	r.packageDirs = append(r.packageDirs, dir)
	entries, _ := os.ReadDir(dir) // Python cannot read it either.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Name() != "__pycache__" {
			r.Dirs[dir] = append(r.Dirs[dir], path)
		}
		if filepath.Ext(path) == ".pth" || strings.HasPrefix(entry.Name(), "__editable__") {
			for _, source := range absolutePath.FindAllString(readStart(path, largestScript), -1) {
				r.addLibrary(filepath.Clean(source))
			}
		}
	}
}
