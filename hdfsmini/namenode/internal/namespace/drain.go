package namespace

import (
	"slices"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var drainingKey = []byte("draining")

// Draining returns the draining hosts, sorted.
func (t Tx) Draining() ([]string, error) {
	value := t.tx.Bucket(identityBucket).Get(drainingKey)
	if value == nil {
		return nil, nil
	}
	var record hdfspb.DrainingHosts
	err := boltfile.Decode(drainingKey, value, &record)
	return record.GetHosts(), err
}

// SetDraining begins or ends the draining of a host, and returns all that drain.
func (t Tx) SetDraining(host string, draining bool) ([]string, error) {
	hosts, err := t.Draining()
	if err != nil {
		return nil, err
	}
	hosts = slices.DeleteFunc(hosts, func(other string) bool { return other == host })
	if draining {
		hosts = append(hosts, host)
		slices.Sort(hosts)
	}
	return hosts, boltfile.Put(t.tx.Bucket(identityBucket), drainingKey, &hdfspb.DrainingHosts{Hosts: hosts})
}

// DeleteMembers forgets that these datanodes have joined.
func (t Tx) DeleteMembers(names []string) error {
	for _, name := range names {
		if err := t.tx.Bucket(membersBucket).Delete([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}
