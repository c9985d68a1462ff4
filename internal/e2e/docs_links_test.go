package e2e

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
	// repositoryPath matches a word that begins with a directory of the module's
	// root. It may be a glob.
	repositoryPath = regexp.MustCompile("(?:^|[\\s`'\"])(?:\\./)?" +
		`((?:\.ci|cmd|docs|examples|hdfsmini|internal|jobtracker|proto|scripts|tasktracker|worker)/[\w./*{},-]*)`)
)

// manual returns README.md, CHANGELOG.md and the pages of docs/, by their paths from the module's root.
func manual(t *testing.T) map[string]string {
	t.Helper()
	root := os.DirFS(moduleRoot)
	names, err := doublestar.Glob(root, "{README.md,CHANGELOG.md,docs/**/*.md}")
	check(t, err)
	pages := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(path.Join(moduleRoot, name))
		check(t, err)
		pages[name] = string(text)
	}
	return pages
}

func inRepository(glob string) bool {
	matches, _ := doublestar.Glob(os.DirFS(moduleRoot), path.Clean(glob)) // a bad pattern matches nothing
	return len(matches) > 0
}

// anchors returns the fragments that lead to a page's headings, as GitHub makes them.
func anchors(page string) (fragments []string) {
	prose, _ := splitMarkdown(page)
	for _, heading := range markdownHeading.FindAllStringSubmatch(prose, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), "")
		fragments = append(fragments, strings.ReplaceAll(words, " ", "-"))
	}
	return fragments
}

func TestDocsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for name, page := range pages {
		prose, _ := splitMarkdown(page)
		for _, link := range markdownLink.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, fragment, _ := strings.Cut(link[1], "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
			}
			if !inRepository(target) {
				t.Errorf("%s links to %s, which does not exist", name, target)
			} else if fragment != "" && !slices.Contains(anchors(pages[target]), fragment) {
				t.Errorf("%s links to #%s, which is no heading of %s", name, fragment, target)
			}
		}
	}
}

func TestDocsAreListedInTheReadme(t *testing.T) {
	pages := manual(t)
	for name := range pages {
		if name != "README.md" && !strings.Contains(pages["README.md"], "]("+name+")") {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}

func TestDocsNamePathsThatExist(t *testing.T) {
	for name, page := range manual(t) {
		var paths []string
		for _, match := range repositoryPath.FindAllStringSubmatch(page, -1) {
			paths = append(paths, strings.TrimRight(match[1], ".,"))
		}
		_, blocks := splitMarkdown(page)
		for _, block := range blocks {
			if block.language == "tree" {
				paths = append(paths, treePaths(block.text)...)
			}
		}
		for _, named := range paths {
			if !inRepository(named) {
				t.Errorf("%s names %s, which does not exist", name, named)
			}
		}
	}
}

// treePaths returns the paths in a drawing of directories. Each line begins
// with a name, which is indented by two spaces more than its parent's.
func treePaths(tree string) (paths []string) {
	var names []string // from the root down to the current line
	for line := range strings.Lines(tree) {
		entry := strings.TrimLeft(line, " ")
		depth := (len(line) - len(entry)) / 2
		name, _, _ := strings.Cut(strings.TrimSpace(entry), " ")
		names = append(names[:min(depth, len(names))], name)
		paths = append(paths, path.Join(names...))
	}
	return paths
}
