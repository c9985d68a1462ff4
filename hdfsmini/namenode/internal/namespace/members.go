package namespace

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/mrmini/mrmini/internal/base/boltfile"
	"github.com/mrmini/mrmini/proto/hdfspb"
)

var drainingKey = []byte("draining")

// Draining returns the draining hosts, sorted.
func (t Tx) Draining() ([]string, error) {
	var record hdfspb.DrainingHosts
	_, err := get(t.tx.Bucket(identityBucket), drainingKey, &record)
	return record.GetHosts(), err
}

// SetDraining begins or ends the draining of a host.
func (t Tx) SetDraining(host string, draining bool) error {
	hosts, err := t.Draining()
	if err != nil {
		return err
	}
	hosts = slices.DeleteFunc(hosts, func(other string) bool { return other == host })
	if draining {
		hosts = append(hosts, host)
		slices.Sort(hosts)
	}
	return boltfile.Put(t.tx.Bucket(identityBucket), drainingKey, &hdfspb.DrainingHosts{Hosts: hosts})
}

// Members calls visit with each datanode that has ever joined.
func (t Tx) Members(visit func(*hdfspb.Member)) error { return each(t.tx.Bucket(membersBucket), visit) }

// PutMember records a datanode, and must be an Update's only change. One that is
// known costs no write, so that it can join while the disk is full.
func (t Tx) PutMember(member *hdfspb.Member) error {
	members, key := t.tx.Bucket(membersBucket), []byte(member.GetName())
	var known hdfspb.Member
	if boltfile.Decode(key, members.Get(key), &known) == nil && proto.Equal(&known, member) {
		return errUnchanged
	}
	return boltfile.Put(members, key, member)
}

// Forget forgets a host, and that its datanodes have joined.
func (t Tx) Forget(host string, names []string) error {
	for _, name := range names {
		if err := t.tx.Bucket(membersBucket).Delete([]byte(name)); err != nil {
			return err
		}
	}
	return t.SetDraining(host, false)
}
