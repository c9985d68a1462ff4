package namenode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

// PrepareRestore readies the namespace file of a backup to replace those of one or
// three stopped NameNodes. If one of those can be read, it describes each file that
// this sets back. It leaves a copy of that one beside the backup.
func PrepareRestore(backup string, current []string) (losses []string, compared bool, err error) {
	kept, err := takeInventory(backup, namespace.Tx.ResetFileIDs)
	if err != nil {
		return nil, false, err
	}
	newest := backup + ".current"
	if found, err := replicate.CopyNewest(current, namespace.Format(), newest); !found {
		return nil, false, err
	}
	present, err := takeInventory(newest, nil)
	switch {
	case errors.Is(err, boltfile.ErrDamaged):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case present.cluster == kept.cluster:
		return compare(kept.paths, present.paths), true, nil
	case len(present.paths) == 0: // that of a NameNode that was started without its disk
		return nil, false, nil
	}
	return nil, false, fmt.Errorf("%s holds the files of cluster %s, and the backup is of cluster %s; "+
		"check that it is the right backup, or move that file aside", current[0], present.cluster, kept.cluster)
}

func compare(kept, present map[uint64]string) (losses []string) {
	for id, path := range present {
		switch old, known := kept[id]; {
		case !known:
			losses = append(losses, fmt.Sprintf("hdfs://%s was written since, and is lost", path))
		case old != path:
			losses = append(losses, fmt.Sprintf("hdfs://%s is at hdfs://%s again", path, old))
		}
	}
	for id, path := range kept {
		if _, stays := present[id]; !stays {
			losses = append(losses,
				fmt.Sprintf("hdfs://%s was removed or replaced since; its name is back, but not its data", path))
		}
	}
	slices.Sort(losses)
	return losses
}

type inventory struct {
	cluster string
	paths   map[uint64]string // by file id
}

// takeInventory lists a namespace's files, after making a change to it, if there is one.
func takeInventory(file string, change func(namespace.Tx) error) (inventory, error) {
	names, err := namespace.Open(file)
	if err != nil {
		return inventory{}, err
	}
	if change != nil {
		err = names.Update(0, change)
	}
	found := inventory{cluster: names.Cluster(), paths: map[uint64]string{}}
	listErr := names.View(func(tx namespace.Tx) error {
		return tx.Files("/", func(path string, entry *hdfspb.Entry) { found.paths[entry.GetId()] = path })
	})
	return found, errors.Join(err, listErr, names.Close())
}
