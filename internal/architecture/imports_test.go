// This file holds the rules of who may import whom. docs/architecture.md tells what
// the parts are.

package architecture

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const modulePrefix, moduleRoot = "github.com/mrmini/mrmini/", "../.."

// A rule limits what the packages of a directory tree may import, directly or
// through other packages of this module. This module's packages are written with a
// leading "./". Tests are not bound by the rules.
type rule struct {
	name    string
	tree    string
	allows  func(imported string) bool
	trusts  []string // packages whose own imports are not followed
	refused []string // examples, with which the rule itself is tested
}

var rules = []rule{
	{
		name: "shared code depends on none of its users",
		tree: "./internal",
		allows: func(imported string) bool {
			return !within(imported, "./jobtracker", "./tasktracker", "./worker")
		},
		refused: []string{"./jobtracker", "./tasktracker", "./worker/jobtest"},
	},
	{
		name: "internal/base knows nothing of jobs",
		tree: "./internal/base",
		allows: func(imported string) bool {
			return !inModule(imported) || within(imported, "./internal/base")
		},
		refused: []string{"./proto/mapredpb", "./internal/mapred/id", "./internal/config"},
	},
	{
		name: "hdfsmini knows nothing of jobs",
		tree: "./hdfsmini",
		allows: func(imported string) bool {
			own := within(imported, "./hdfsmini", "./proto/hdfspb", "./proto/adminpb")
			shared := within(imported, "./internal/base", "./internal/config", "./internal/rpc") ||
				within(imported, "./internal/replicate", "./proto/masterpb")
			return !inModule(imported) || own || shared
		},
		refused: []string{"./proto/mapredpb", "./internal/mapred/storage", "./jobtracker"},
	},
	{
		name: "a compiled job links no Raft",
		tree: "./worker",
		allows: func(imported string) bool {
			return !within(imported, "./internal/replicate", "github.com/hashicorp/raft")
		},
		refused: []string{"./internal/replicate", "github.com/hashicorp/raft"},
	},
	{
		name: "the scheduler imports nothing that does I/O",
		tree: "./jobtracker/internal/scheduler",
		allows: func(imported string) bool {
			return inModule(imported) || slices.Contains(pureLibraries, imported)
		},
		// The scheduler uses the messages, which share a package with their gRPC stubs.
		trusts:  []string{"./proto/mapredpb", "./proto/adminpb"},
		refused: []string{"os", "net", "syscall", "log", "path/filepath", "google.golang.org/grpc"},
	},
}

// pureLibraries are those outside this module that the scheduler may reach. Add one
// if it touches no file, socket or process.
var pureLibraries = []string{
	"bytes", "cmp", "container/list", "context", "encoding/binary", "errors", "fmt", "iter", "maps", "math", "path", "regexp", "slices",
	"strconv", "strings", "sync", "time", "unicode", "unicode/utf8", "unicode/utf16", "google.golang.org/protobuf/proto",
	"github.com/agnivade/levenshtein",
}

func inModule(pkg string) bool { return strings.HasPrefix(pkg, "./") }

// within reports whether a package is in one of the directory trees.
func within(pkg string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool {
		return pkg == tree || strings.HasPrefix(pkg, tree+"/")
	})
}

func TestImportRules(t *testing.T) {
	graph := readImports(t)
	for _, rule := range rules {
		for _, chain := range graph.violations(rule) {
			t.Errorf("%s, but %s", rule.name, chain)
		}
	}
}

func TestEachImportRuleCanFail(t *testing.T) {
	actual := readImports(t)
	for _, rule := range rules {
		members := actual.packagesIn(rule.tree)
		if len(members) == 0 {
			t.Fatalf("%s: there is no package in %s", rule.name, rule.tree)
		}
		const between = "./internal/base/between" // which every rule allows
		for _, refused := range rule.refused {
			for _, graph := range []importGraph{
				{members[0]: {refused}},
				{members[0]: {between}, between: {refused}},
			} {
				if len(graph.violations(rule)) == 0 {
					t.Errorf("%s: %v passes", rule.name, graph)
				}
			}
		}
	}
}

// An importGraph has the imports of each package of this module.
type importGraph map[string][]string

// readImports reads the sources itself, so as to see the files of every platform.
func readImports(t *testing.T) importGraph {
	t.Helper()
	graph := importGraph{}
	err := fs.WalkDir(os.DirFS(moduleRoot), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := file != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") {
			return nil
		}
		return graph.addFile(file)
	})
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

func (g importGraph) addFile(file string) error {
	source, err := parser.ParseFile(token.NewFileSet(), path.Join(moduleRoot, file), nil, parser.ImportsOnly)
	if err != nil {
		return err
	}
	pkg := "./" + path.Dir(file)
	for _, spec := range source.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		if err != nil {
			return err
		}
		g[pkg] = append(g[pkg], strings.Replace(imported, modulePrefix, "./", 1))
	}
	return nil
}

func (g importGraph) packagesIn(tree string) []string {
	all := slices.Sorted(maps.Keys(g))
	return slices.DeleteFunc(all, func(pkg string) bool { return !within(pkg, tree) })
}

// violations returns a shortest chain of imports to each package that the rule refuses.
func (g importGraph) violations(r rule) (found []string) {
	queue := g.packagesIn(r.tree)
	chains := map[string]string{} // to each package that has been reached
	for _, pkg := range queue {
		chains[pkg] = pkg
	}
	for i := 0; i < len(queue); i++ {
		importer := queue[i]
		for _, imported := range g[importer] {
			if chains[imported] != "" {
				continue
			}
			chains[imported] = chains[importer] + " -> " + imported
			if !r.allows(imported) {
				found = append(found, chains[imported])
			} else if !slices.Contains(r.trusts, imported) {
				queue = append(queue, imported)
			}
		}
	}
	return found
}
