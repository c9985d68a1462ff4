package uses

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const largestScript = 1 << 20

var scriptSuffixes = []string{
	".awk", ".bash", ".cjs", ".jl", ".jq", ".js", ".lua", ".mjs", ".php", ".pl", ".pm", ".py", ".R", ".rb", ".sed", ".sh",
}

var (
	comment      = regexp.MustCompile(`(?m)^\s*(#|//).*$`)
	pythonImport = regexp.MustCompile(`(?m)(?:^|[;:])\s*(?:from\s+([\w.]+)\s+import\b|import\s+([\w., ]+))`)
	otherImport  = regexp.MustCompile(`\b(?:require|require_relative|use)[\s(]+['"]?([\w./-]+)`)
	word         = regexp.MustCompile(`\w+`)
	programName  = regexp.MustCompile(`\w[\w.+-]*`)
	absolutePath = regexp.MustCompile(`~?/[\pL\d_./+@%-]+`)
	// writtenPath matches a path that follows a >, or that is opened with a mode for writing.
	writtenPath = regexp.MustCompile(
		`[^=-]>['", ]*([\w./~+@%-]+)|['"]([^'"\n]+)['"]\s*,\s*(?:mode=)?['"][wax][bt]?['"]\s*[,)]`)
	// quoted is slow to compile, and every worker would do so at its start.
	quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`['"]([^'"\n]{1,200})['"]`) })
)

// ScriptText returns a script without its lines of comment, or "" for any other file.
func ScriptText(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
		return ""
	}
	if !slices.Contains(scriptSuffixes, filepath.Ext(path)) && readStart(path, 2) != "#!" {
		return ""
	}
	return comment.ReplaceAllString(readStart(path, largestScript), "")
}

// Quoted returns the short strings in a script's text.
func Quoted(code string) (texts []string) {
	for _, match := range quoted().FindAllStringSubmatch(code, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

// Modules returns the relative paths at which an interpreter would look for what a
// script imports. That of a package ends in a slash.
func Modules(code string) (paths []string) {
	for _, match := range pythonImport.FindAllStringSubmatch(code, -1) {
		for item := range strings.SplitSeq(match[1]+match[2], ",") {
			module, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(item), " ", "."), ".")
			if module != "" {
				paths = append(paths, module+".py", module+"/")
			}
		}
	}
	for _, match := range otherImport.FindAllStringSubmatch(code, -1) {
		for _, suffix := range []string{".js", ".json", ".lua", ".pm", ".rb", "/"} {
			paths = append(paths, match[1]+suffix)
		}
	}
	return paths
}

func (l *List) addWords(code string) {
	for _, name := range word.FindAllString(code, -1) {
		l.Words[name] = true
	}
}

// addText adds what code in any language names: files, modules, programs on PATH, and
// the files that variables lead to. Its relative names may start from dir.
func (s *shell) addText(code, dir string) {
	code = comment.ReplaceAllString(code, "")
	s.addWords(code)
	written := map[string]bool{}
	for _, match := range writtenPath.FindAllStringSubmatch(code, -1) {
		written[match[1]+match[2]] = true
	}
	moduleDirs := append(s.libraries(), dir)
	for _, name := range slices.Concat(absolutePath.FindAllString(code, -1), Quoted(code)) {
		if !written[name] {
			s.addMentioned(s.absolute(name), strings.Count(strings.Trim(name, "/"), "/") > 0)
			s.addMentioned(s.absolute(dir+"/"+name), false)
		}
		for _, path := range []string{s.absolute(name), s.absolute(dir + "/" + name)} {
			if s.isDir(path) && !slices.Contains(moduleDirs, path) { // The script may add it to its search path.
				moduleDirs = append(moduleDirs, path)
			}
		}
	}
	for _, module := range Modules(code) {
		s.addModule(module, moduleDirs)
	}
	names := programName.FindAllString(code, -1)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if path := s.findProgram(name); path != "" && isKnown(path) && !s.read[path] {
			s.addProgram(path, []string{unknown})
		}
	}
	for _, name := range word.FindAllString(code, -1) {
		value := s.vars[name].Str
		if filepath.IsAbs(value) && !IsSearchPath(name) && name != "HOME" && name != "PWD" {
			s.addMentioned(s.absolute(value), true)
		}
	}
}

// addMentioned adds a path that may be one only by chance. A single name, as in the
// pattern /home/, is too often no directory's.
func (s *shell) addMentioned(path string, mayBeDir bool) {
	switch {
	case noInput.MatchString(path) || path == s.output:
	case s.isFile(path):
		s.addNamedFile(path)
	case mayBeDir && !systemPath.MatchString(path):
		s.addLibrary(path)
	}
}

func (s *shell) addModule(module string, dirs []string) {
	for _, dir := range dirs {
		path := s.absolute(dir + "/" + module)
		local, _ := s.onThisHost(path)
		if isFile(local) && !strings.HasSuffix(module, "/") {
			s.addNamedFile(path)
		}
		entries, _ := os.ReadDir(local) // Most of these paths lead nowhere.
		for _, entry := range entries {
			if slices.Contains(scriptSuffixes, filepath.Ext(entry.Name())) {
				s.addLibrary(path)
				s.addNamedFile(filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, dir := range s.packageDirs {
		if !systemPath.MatchString(dir) && strings.HasSuffix(module, "/") {
			s.addLibrary(filepath.Join(dir, module))
		}
	}
}
