package fscmd

import "fmt"

// A dialect is all that tells "mrmini fs" from "hadoop fs".
type dialect struct {
	// makeParents makes the missing directories above a new name.
	makeParents bool
	// checkFirst lets a copy or move change nothing unless all of it can be done.
	// The files then go several at once, with their progress shown. Without it
	// they go one by one, and one that fails does not stop the others.
	checkFirst bool
	// hadoop chooses Hadoop's words and layouts, and its reading of an argument: a
	// final slash does not ask for a directory, and a destination is never a stream.
	hadoop bool
}

var (
	ownDialect    = dialect{makeParents: true, checkFirst: true}
	hadoopDialect = dialect{hadoop: true}
)

// A wording is the format of a message in each dialect. Programs such as mrjob
// read Hadoop's.
type wording struct{ own, hadoop string }

var (
	missing       = wording{"%s: no such file or directory", "`%s': No such file or directory"}
	missingParent = wording{"the directory of %[1]s does not exist", "`%s': No such file or directory: `%s'"}
	noDirectory   = wording{"%s is not a directory, so it cannot take the files", missing.hadoop}
	exists        = wording{"%s already exists", "`%s': File exists"}
	needsForce    = wording{"%s already exists; add -f to replace it", exists.hadoop}
	isDirectory   = wording{"%s is a directory", "`%s': Is a directory"}
	needsName     = wording{"%s is a directory; give stdin a file's name", isDirectory.hadoop}
	needsRecurse  = wording{"%s is a directory; add -r to remove it with all that it holds", isDirectory.hadoop}
	notDirectory  = wording{"%s is not a directory", "`%s': Is not a directory"}
	notEmpty      = wording{"%s is not empty", "`%s': Directory is not empty"}
	notEmptyFile  = wording{"%s exists, and is not an empty file", "`%s': Not a zero-length file"}
	specialFile   = wording{"%s is neither a file nor a directory", "`%s': Is neither a file nor a directory"}
	tooMany       = wording{"%s has several matches, so it cannot be a destination", "`%s': Too many matches"}
	ontoItself    = wording{"%s and %s are the same directory", "`%s' to `%s': are identical"}
	intoItself    = wording{"%s cannot go to %s, which is inside it", "`%s' to `%s': is a subdirectory of itself"}
	otherVolume   = wording{
		"%s and %s are on different file systems; use cp", "`%[1]s': Does not match target filesystem",
	}
)

func (d dialect) errorf(w wording, args ...any) error {
	if d.hadoop {
		return fmt.Errorf(w.hadoop, args...)
	}
	return fmt.Errorf(w.own, args...)
}
