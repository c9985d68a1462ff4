package uses

import (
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
	compiledSuffixes = []string{".class", ".dylib", ".egg", ".jar", ".pyc", ".so", ".whl", ".zip"}
)

// IsSearchPath reports whether a variable lists places to look for programs or libraries.
func IsSearchPath(name string) bool { return name == "PATH" || slices.Contains(libraryVariables, name) }

// addFile passes over a task's own files, which the job holds.
func (l *List) addFile(path string, kind Kind) {
	if had := l.Files[path]; !strings.HasPrefix(path, TaskDir) && had != Program && (had == "" || kind != Marker) {
		l.Files[path] = kind
	}
}

func (s *shell) addMarker(name string) {
	path := s.absolute(name)
	if _, err := os.Stat(path); err == nil && name != "" && !noInput.MatchString(path) {
		s.addFile(path, Marker)
	}
}

// addArguments adds what a program may make of its arguments.
func (s *shell) addArguments(args []string) {
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		s.addPath(arg)
		s.addPath(value)
		s.addPath(strings.TrimPrefix(arg, "@"))
		if len(arg) > 2 && isOption(arg) {
			s.addPath(arg[2:])
		}
		s.addText(arg, s.get("PWD"))
	}
}

// addPath adds a file, or all that is in a directory.
func (s *shell) addPath(name string) {
	path := s.absolute(name)
	local, isShipped := s.onThisHost(path)
	info, err := os.Stat(local)
	switch {
	case err != nil || name == "" || noInput.MatchString(local):
	case info.Mode().IsRegular():
		s.addNamedFile(path)
	case s.inFile && path == s.output: // A script may well hold the command that runs its job.
	case info.IsDir() && !isShipped && name != ".": // That is more often jq's filter, or a pattern.
		s.addDir(path, true)
	}
}

// addNamedFile adds a file, and follows it if it looks like a script.
func (s *shell) addNamedFile(path string) {
	s.addFile(path, Data)
	local, _ := s.onThisHost(path)
	if s.read[path] || isInstalled(local) {
		return
	}
	s.read[path] = true
	switch code, suffix := ScriptText(local), filepath.Ext(path); {
	case code == "":
	case suffix == ".sh" || suffix == ".bash":
		s.runShellScript(path, []string{unknown})
	case readStart(local, 2) == "#!":
		s.addProgram(path, []string{unknown})
	default:
		s.addText(code, dirOfScript(path))
	}
}

// libraries returns the paths in the libraryVariables.
func (s *shell) libraries() (paths []string) {
	for _, name := range libraryVariables {
		for _, entry := range strings.FieldsFunc(s.get(name), func(r rune) bool { return r == ':' || r == ';' }) {
			if pattern := strings.IndexAny(entry, "*?"); pattern >= 0 {
				entry = entry[:pattern]
			}
			if path := s.absolute(entry); isKnown(path) {
				paths = append(paths, path)
			} else {
				s.doubt("%s chooses its %s only when it runs", s.place, name)
			}
		}
	}
	return paths
}

func (s *shell) addLibraries() {
	for _, path := range s.libraries() {
		s.addLibrary(path)
	}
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

func isCode(path string) bool {
	return slices.Contains(scriptSuffixes, filepath.Ext(path)) || slices.Contains(compiledSuffixes, filepath.Ext(path))
}

// addDir adds the files below a directory: all, or else its code. It leaves out the
// job's output.
func (l *List) addDir(top string, whole bool) {
	info, err := os.Stat(top)
	if err != nil || !info.IsDir() || noInput.MatchString(top) {
		return
	}
	if wasWhole, added := l.whole[top]; wasWhole || added && !whole {
		return
	}
	l.whole[top] = whole
	output, _ := os.Stat(l.output) // Nothing is the same file as none.
	var files []string
	seen := 0
	var list func(dir string, above []fs.FileInfo)
	list = func(dir string, above []fs.FileInfo) {
		entries, _ := os.ReadDir(dir) // A task cannot read it either.
		for _, entry := range entries {
			if seen++; seen > mostInDir {
				l.doubt("%s has too many files to compare", top)
				return
			}
			path := filepath.Join(dir, entry.Name())
			info, err := os.Stat(path)
			switch isSame := func(other fs.FileInfo) bool { return os.SameFile(info, other) }; {
			case err != nil:
			case info.Mode().IsRegular() && (whole || isCode(path)):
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
func (s *shell) addPythonPackages(python string) {
	prefix := filepath.Dir(filepath.Dir(python))
	for _, choice := range []string{prefix + "/pyvenv.cfg", prefix + "/version"} { // The second is pyenv's.
		if isFile(choice) {
			s.addFile(choice, Data)
		}
	}
	for _, root := range []string{prefix, s.absolute("~/.local")} {
		for _, pattern := range packagePatterns {
			dirs, _ := fs.Glob(os.DirFS(root), pattern) // The patterns are valid.
			for _, dir := range dirs {
				s.addPackageDir(filepath.Join(root, dir))
			}
		}
	}
}

func (s *shell) addPackageDir(dir string) {
	if slices.Contains(s.packageDirs, dir) {
		return
	}
	s.packageDirs = append(s.packageDirs, dir)
	entries, _ := os.ReadDir(dir) // Python cannot read it either.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Name() != "__pycache__" {
			s.Dirs[dir] = append(s.Dirs[dir], path)
		}
		if filepath.Ext(path) == ".pth" || strings.HasPrefix(entry.Name(), "__editable__") {
			for _, source := range absolutePath.FindAllString(readStart(path, largestScript), -1) {
				s.addLibrary(filepath.Clean(source))
			}
		}
	}
}
