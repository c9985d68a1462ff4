package glob

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
)

// Walk calls visit with each path of fsys that matches a Valid pattern, perhaps
// more than once. It stops at the first error, its own or visit's.
func Walk(fsys fs.FS, pattern string, visit func(path string, entry fs.DirEntry) error) error {
	found, err := Find(fsTree{fsys}, fsFile{path: "."}, pattern)
	for _, file := range found {
		if err == nil && file.info != nil {
			err = visit(file.path, fs.FileInfoToDirEntry(file.info))
		}
	}
	return err
}

type fsFile struct {
	path  string
	info  fs.FileInfo // nil for the root
	above []fs.FileInfo
}

type fsTree struct{ fsys fs.FS }

func (t fsTree) Entries(dir fsFile, element Element) (files []fsFile, err error) {
	if dir.info != nil && !dir.info.IsDir() {
		return nil, nil
	}
	infos, err := t.list(dir.path, element.Text)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	above := append(slices.Clip(dir.above), dir.info)
	for _, info := range infos {
		files = append(files, fsFile{path.Join(dir.path, info.Name()), info, above})
	}
	return files, nil
}

func (t fsTree) list(dir, element string) (infos []fs.FileInfo, err error) {
	if !HasSyntax(element) { // The directory may be huge, or closed to listing.
		info, err := fs.Stat(t.fsys, path.Join(dir, element))
		return []fs.FileInfo{info}, err
	}
	entries, err := fs.ReadDir(t.fsys, dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	return infos, err
}

// Takes keeps ** from following a symbolic link back to a directory above it.
func (fsTree) Takes(file fsFile, element Element) bool {
	if element.AnyDepth {
		return !slices.ContainsFunc(file.above, func(dir fs.FileInfo) bool { return os.SameFile(dir, file.info) })
	}
	return element.Matches(file.info.Name())
}
