package namenode

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrmini/mrmini/hdfsmini/namenode/internal/namespace"
	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/internal/replicate"
	"github.com/mrmini/mrmini/internal/rpc"
	"github.com/mrmini/mrmini/proto/adminpb"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

type backupService struct {
	adminpb.UnimplementedBackupServer
	master *service
}

func (b backupService) Take(_ *adminpb.TakeRequest, stream adminpb.Backup_TakeServer) error {
	snapshot, err := b.master.names.Snapshot()
	if err != nil {
		return status.Error(codes.FailedPrecondition, err.Error())
	}
	defer snapshot.Close()
	return rpc.SendFile(stream, "namespace.db", snapshot)
}

type orphanService struct {
	adminpb.UnimplementedOrphansServer
	master *service
}

func (o orphanService) Count(context.Context, *adminpb.OrphansRequest) (*adminpb.OrphanCount, error) {
	if err := o.master.checkSafeMode(); err != nil {
		return nil, err
	}
	o.master.mu.Lock()
	defer o.master.mu.Unlock()
	return o.master.blocks.Orphans(), nil
}

// Delete is a change with nothing to store, so that only a NameNode that may make
// changes orders it.
func (o orphanService) Delete(context.Context, *adminpb.OrphansRequest) (count *adminpb.OrphanCount, err error) {
	if err := o.master.checkSafeMode(); err != nil {
		return nil, err
	}
	err = o.master.commit(0, func(namespace.Tx) error { return nil }, func() {
		count = o.master.blocks.Orphans()
		o.master.blocks.DeleteOrphans()
		o.master.log.Info("deleting orphans at the user's request", "replicas", count.GetReplicas())
	})
	return count, err
}

// PrepareRestore readies the namespace file of a backup to replace those of one or
// three stopped NameNodes. If one of those can be read, it describes each file that
// this sets back. It leaves a copy of that one beside the backup.
func PrepareRestore(backup string, current []string) (losses []string, compared bool, err error) {
	err = withNamespace(backup, func(names *namespace.Namespace) error {
		return names.Update(0, namespace.Tx.DisownUnnamed)
	})
	if err != nil {
		return nil, false, err
	}
	kept, err := takeInventory(backup)
	if err != nil {
		return nil, false, err
	}
	newest := backup + ".current"
	if found, err := replicate.CopyNewest(current, namespace.Format(), newest); !found {
		return nil, false, err
	}
	present, err := takeInventory(newest)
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

func takeInventory(file string) (inventory, error) {
	found := inventory{paths: map[uint64]string{}}
	err := withNamespace(file, func(names *namespace.Namespace) error {
		found.cluster = names.Cluster()
		return names.View(func(tx namespace.Tx) error {
			return tx.Files("/", func(path string, entry *hdfspb.Entry) { found.paths[entry.GetId()] = path })
		})
	})
	return found, err
}

func withNamespace(file string, use func(*namespace.Namespace) error) error {
	names, err := namespace.Open(file)
	if err != nil {
		return err
	}
	return errors.Join(use(names), names.Close())
}
