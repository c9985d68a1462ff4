package planner

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mrmini/mrmini/internal/base/printable"
	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/internal/mapred/input/list"
	"github.com/mrmini/mrmini/internal/mapred/storage"
	"github.com/mrmini/mrmini/internal/mapred/unpack"
)

// longestElement is the limit of common file systems on a name, in bytes.
const longestElement = 255

var nameField = regexp.MustCompile(`\{\w*\}`)

// outputNames returns the relative path of each input file's output. No two are the same, and none
// lies within another.
func (p *planner) outputNames() ([]string, error) {
	template, extension := config.OutputName.Get(p.settings), config.CodecExtensions[config.PartCodec(p.settings)]
	for _, field := range nameField.FindAllString(template, -1) {
		if !slices.Contains([]string{"{path}", "{dir}", "{name}", "{stem}"}, field) {
			return nil, fmt.Errorf("--output-name has %s, and knows only {path}, {dir}, {name} and {stem}", field)
		}
	}
	names, owners, size := make([]string, len(p.files)), map[string]string{}, 0
	for i, file := range p.files {
		name := expandName(template, file.Relative)
		if template == "{path}" && extension != "" {
			name = withoutCodec(name) + extension
		}
		if problem := p.problemOfName(name); problem != "" {
			return nil, fmt.Errorf("the output of %s would be named %s, which %s; give another --output-name",
				printable.Line(file.Path), printable.Line(name), problem)
		}
		if other, taken := owners[name]; taken {
			return nil, clash(other, file.Path, name)
		}
		names[i], owners[name], size = name, file.Path, size+len(name)
	}
	if size > config.MaxSpecBytes { // One message may have to hold them.
		return nil, fmt.Errorf("the names of the outputs take %s, past the limit of %s; give a part of the input to each of several runs",
			config.FormatSize(int64(size)), config.FormatSize(config.MaxSpecBytes))
	}
	for _, name := range names {
		if above := enclosing(owners, path.Dir(name)); above != "" {
			return nil, clash(owners[above], owners[name], above)
		}
	}
	return names, nil
}

func expandName(template, relative string) string {
	name := path.Base(relative)
	fields := map[string]string{
		"{path}": relative, "{dir}": path.Dir(relative), "{name}": name, "{stem}": cmp.Or(strings.TrimSuffix(name, path.Ext(name)), name),
	}
	return path.Clean(nameField.ReplaceAllStringFunc(template, func(field string) string { return fields[field] }))
}

func withoutCodec(name string) string {
	if unpack.Named(name).IsCodec() {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// problemOfName takes a clean path, and returns the rest of a sentence or "".
func (p *planner) problemOfName(name string) string {
	elements := strings.Split(name, "/")
	switch {
	case slices.Contains([]string{"", ".", ".."}, elements[0]):
		return "is not within the output"
	case list.IsJobsOwn(elements[0]):
		return "is kept for what jobs write beside their output"
	case slices.ContainsFunc(elements, func(element string) bool { return len(element) > longestElement }):
		return fmt.Sprintf("is over the limit of %d bytes for a name", longestElement)
	}
	if output := string(p.spec.Output); !storage.IsLocal(output) {
		if _, err := storage.Resolve(storage.Join(output, name)); err != nil {
			return "its store cannot hold: " + err.Error()
		}
	}
	return ""
}

// enclosing returns the key that is a relative path or a directory above it, or "".
func enclosing[V any](byName map[string]V, name string) string {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if _, found := byName[name]; found {
			return name
		}
	}
	return ""
}

func clash(first, second, name string) error {
	if first == second {
		return fmt.Errorf("%s is in the input twice, and can have only one output", printable.Line(first))
	}
	return fmt.Errorf("the outputs of %s and %s would both be at %s; to tell them apart, put {path} in --output-name, "+
		"and give --input a directory above both or a glob in quotes", printable.Line(first), printable.Line(second), printable.Line(name))
}
