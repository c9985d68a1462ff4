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
	shortOption  = regexp.MustCompile(`^(-\w|@)`)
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
func (s *scope) addText(code, dir string) {
	code = comment.ReplaceAllString(code, "")
	s.addWords(code)
	written := map[string]bool{}
	for _, match := range writtenPath.FindAllStringSubmatch(code, -1) {
		written[match[1]+match[2]] = true
	}
	moduleDirs := append(s.libraries(), dir)
	for _, name := range slices.Concat(absolutePath.FindAllString(code, -1), Quoted(code)) {
		if !written[name] { // A single name, as in the pattern /home/, is too often no directory's.
			s.addMentioned(name, strings.Count(strings.Trim(name, "/"), "/") > 0)
			s.addMentioned(dir+"/"+name, false)
		}
		// The script may add it to its search path.
		moduleDirs = slices.Concat(moduleDirs, s.paths(name), s.paths(dir+"/"+name))
	}
	for _, module := range Modules(code) {
		s.addModule(module, distinct(moduleDirs))
	}
	for _, name := range distinct(programName.FindAllString(code, -1)) {
		for _, path := range s.programs(name) {
			if s.Files[path] != Data {
				s.addScript(path, Program)
			}
		}
	}
	for _, name := range distinct(word.FindAllString(code, -1)) {
		if value := s.vars[name]; filepath.IsAbs(value) && name != "HOME" && name != "PWD" {
			s.addMentioned(value, true)
		}
	}
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (s *scope) addModule(module string, dirs []string) {
	for _, dir := range dirs {
		if !strings.HasSuffix(module, "/") {
			s.addMentioned(dir+"/"+module, false)
		}
		for _, path := range s.paths(dir + "/" + module) {
			local, _ := s.onThisHost(path)
			entries, _ := os.ReadDir(local) // A file has none.
			for _, entry := range entries {
				if slices.Contains(scriptSuffixes, filepath.Ext(entry.Name())) {
					s.addLibrary(path)
					s.addScript(filepath.Join(path, entry.Name()), Data)
				}
			}
		}
	}
	for _, dir := range s.packageDirs {
		if !systemPath.MatchString(dir) && strings.HasSuffix(module, "/") {
			s.addLibrary(filepath.Join(dir, module))
		}
	}
}
