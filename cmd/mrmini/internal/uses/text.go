package uses

import (
	"cmp"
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
	pythonImport = regexp.MustCompile(`(?m)(?:^|[;:])\s*(?:from\s+(\.*)([\w.]*)\s+)?import\b\s*(\([^)]*|(?:[\w., ]|\\\n)*)`)
	otherImport  = regexp.MustCompile(`\b(?:require|require_relative|use)[\s(]+['"]?([\w./-]+(?:::\w+)*)`)
	changesPath  = regexp.MustCompile(`\bsys\.path\b|\bfrom sys import .*\bpath\b|\baddsitedir\b`)
	dottedName   = regexp.MustCompile(`(\w[\w.]*)(?:\s+as\s+\w+)?|$`)
	word         = regexp.MustCompile(`\w+`)
	programName  = regexp.MustCompile(`\w[\w.+-]*`)
	absolutePath = regexp.MustCompile(`~?/[\pL\d_./+@%-]+`)
	// barePath has a dot or a slash, or every name in a program could be a file's.
	barePath    = regexp.MustCompile(`[\w./-]*[./][\w./-]+`)
	shortOption = regexp.MustCompile(`^(-\w|@)`)
	// writtenPath matches a path that follows a >, or that is opened with a mode for writing.
	writtenPath = regexp.MustCompile(
		`[^=-]>['", ]*([\w./~+@%-]+)|['"]([^'"\n]+)['"]\s*,\s*(?:mode=)?['"][wax][bt]?['"]\s*[,)]`)
	// logPath matches the string or the variable with which Python opens a log.
	logPath = regexp.MustCompile(`(?:basicConfig\([^)]*filename\s*=|FileHandler\((?:filename=)?)\s*(\w+|['"][^'"]+['"])\s*[,)]|` +
		`\bopen\((\w+),\s*(?:mode=)?['"]a[bt]?['"]`)
	constant = regexp.MustCompile(`(?m)^\s*(\w+)\s*=\s*(?:(?:pathlib\.)?Path\()?['"]([^'"\n]+)['"]\)?\s*(?:$|[;#])`)
	// quoted is slow to compile, and every worker would do so at its start.
	quoted = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`['"]([^'"\n]{1,200})['"]`) })
)

// Mentions returns what a script may load from beside it: its modules, and any other
// text that may be a path. It returns nothing for a file that is no script.
func Mentions(script string) (modules, paths []string) {
	if !slices.Contains(scriptSuffixes, filepath.Ext(script)) && readStart(script, 2) != "#!" {
		return nil, nil
	}
	code := comment.ReplaceAllString(readStart(script, largestScript), "")
	return modulesOf(code), append(barePath.FindAllString(code, -1), stringsOf(code)...)
}

// stringsOf returns the short strings in a script's text.
func stringsOf(code string) (texts []string) {
	for _, match := range quoted().FindAllStringSubmatch(code, -1) {
		texts = append(texts, match[1])
	}
	return texts
}

// modulesOf returns the relative paths at which an interpreter would look for what a
// script imports. That of a package ends in a slash.
func modulesOf(code string) (paths []string) {
	add := func(dir string, names []string, suffixes ...string) {
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
			for _, suffix := range suffixes {
				paths = append(paths, dir+name+suffix)
			}
			dir += name + "/"
		}
	}
	for _, match := range pythonImport.FindAllStringSubmatch(code, -1) {
		up := strings.Repeat("../", max(0, len(match[1])-1))
		for _, name := range dottedName.FindAllStringSubmatch(match[3], -1) { // Any may be a submodule.
			add(up, strings.Split(match[2]+"."+name[1], "."), ".py", "/")
		}
	}
	for _, match := range otherImport.FindAllStringSubmatch(code, -1) {
		add("", strings.Split(match[1], "::"), ".js", ".json", ".lua", ".pm", ".rb", "/")
	}
	return distinct(paths)
}

func (l *List) addWords(code string) {
	for _, name := range word.FindAllString(code, -1) {
		l.Words[name] = true
	}
}

// addText adds what code in any language names: files, modules, programs on PATH, and
// the files that variables lead to. Its relative names may start from dir.
func (r reader) addText(code, dir string) {
	code = comment.ReplaceAllString(code, "")
	r.addWords(code)
	isOnlyWritten := onlyWritten(code)
	names := distinct(slices.Concat(absolutePath.FindAllString(code, -1), stringsOf(code)))
	moduleDirs := r.moduleDirs(code, dir, names) // Before any script that this one names is read.
	for _, name := range names {
		use := libraryDir
		if !strings.Contains(strings.Trim(name, "/"), "/") {
			use = noDir // A single name, as in the pattern /home/, is too often no directory's.
		}
		if !isOnlyWritten(name) {
			r.add(name, use)
			r.add(dir+"/"+name, noDir)
		}
	}
	for _, module := range modulesOf(code) {
		r.addModule(module, moduleDirs)
	}
	for _, name := range distinct(programName.FindAllString(code, -1)) {
		for _, path := range r.programs(name) {
			if r.Files[path] != Data {
				r.addScript(path, Program)
			}
		}
	}
	for _, name := range distinct(word.FindAllString(code, -1)) {
		if value := r.vars[name]; filepath.IsAbs(value) && name != "HOME" && name != "PWD" {
			r.add(value, libraryDir)
		}
	}
}

// onlyWritten returns a test for the paths that code plainly writes to wherever it names them.
func onlyWritten(code string) func(path string) bool {
	writes := map[string]int{}                         // by path, or by the variable that holds one
	withoutLogs := logPath.ReplaceAllString(code, " ") // A mention that fits both patterns is one write.
	for _, match := range append(writtenPath.FindAllStringSubmatch(withoutLogs, -1), logPath.FindAllStringSubmatch(code, -1)...) {
		writes[strings.Trim(match[1]+match[2], `'"`)]++
	}
	words, absolute := tally(word, code), tally(absolutePath, code)
	for _, definition := range constant.FindAllStringSubmatch(code, -1) {
		if variable := definition[1]; writes[variable] > 0 && words[variable] == writes[variable]+1 {
			writes[definition[2]]++
		}
	}
	return func(path string) bool {
		return writes[path] > 0 && writes[path] >= cmp.Or(absolute[path], strings.Count(code, path))
	}
}

// tally returns how often a pattern matches each text.
func tally(pattern *regexp.Regexp, code string) map[string]int {
	counts := map[string]int{}
	for _, text := range pattern.FindAllString(code, -1) {
		counts[text]++
	}
	return counts
}

// moduleDirs returns where code in dir may find its modules. Any of the names in it may
// be added to its search path. If it does change Python's, that may start from any
// directory above it, and holds for all other modules too.
func (r reader) moduleDirs(code, dir string, names []string) []string {
	starts, isShared := []string{dir}, changesPath.MatchString(code)
	for above := dir; isShared && above != filepath.Dir(above); above = filepath.Dir(above) {
		starts = append(starts, filepath.Dir(above))
	}
	dirs := slices.Clone(starts)
	for _, name := range names {
		dirs = append(dirs, r.paths(name)...)
		for _, start := range starts {
			dirs = append(dirs, r.paths(start+"/"+name)...)
		}
	}
	if isShared {
		r.search("sys.path", dirs...)
	} else if len(r.paths(dir+"/__init__.py")) == 0 { // It may be the main script.
		r.search("sys.path", dir)
	}
	return distinct(slices.Concat(dirs, r.libraries(), r.searched["sys.path"]))
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (r reader) addModule(module string, dirs []string) {
	for _, dir := range dirs {
		if !strings.HasSuffix(module, "/") {
			r.add(dir+"/"+module, noDir)
		}
		for _, path := range r.paths(dir + "/" + module) {
			local, _ := r.onThisHost(path)
			entries, _ := os.ReadDir(local) // A file has none.
			for _, entry := range entries {
				if slices.Contains(scriptSuffixes, filepath.Ext(entry.Name())) {
					r.addLibrary(path)
					r.addScript(filepath.Join(path, entry.Name()), Data)
				}
			}
		}
	}
	for _, dir := range r.packageDirs {
		if !systemPath.MatchString(dir) && strings.Index(module, "/") == len(module)-1 && module[0] != '.' {
			r.addLibrary(filepath.Join(dir, module))
		}
	}
}
