package remote

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestNoLoginCanBeTakenForAnOptionOrACommand(t *testing.T) {
	for login, name := range map[string]string{
		"a": "a", "me@a.example": "a.example", "me@corp.example@a": "a", "192.0.2.1": "192.0.2.1", "fe80::1%eth0": "fe80::1%eth0",
		"::1": "::1", "ssh://me@a:2222": "a:2222", "gpu_box-2": "gpu_box-2",
		"-oProxyCommand=x": "", "me@-x": "", "-l@a": "", "a;b": "", "$(b)": "", "`b`": "", "a|b": "", "a'b": "", "..": "", "a/b": "",
		"me@": "", "a\x1b[2J": "", "a*": "",
	} {
		if _, err := ParseLogins("ok," + login); NameOf(login) != name || (err == nil) != (name != "") {
			t.Errorf("%q has the name %q and the error %v, want the name %q", login, NameOf(login), err, name)
		}
	}
	for _, list := range []string{"", ",", "a,me@a", "@/no/such/file"} {
		if logins, err := ParseLogins(list); err == nil {
			t.Errorf("%q gave %q", list, logins)
		}
	}
}

func TestAListOfHostsIsReadAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		"a\nme@b\n", "\ufeffa\r\nme@b", "# mine\n\n a # fast\n\tme@b \n", "a, me@b", "a\rme@b\r", "\xff\xfea\x00\n\x00m\x00e\x00@\x00b\x00",
	} {
		path := filepath.Join(t.TempDir(), "hosts")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ParseLogins("@" + path); err != nil || !slices.Equal(got, []string{"a", "me@b"}) {
			t.Errorf("%q gave %q and error %v", text, got, err)
		}
	}
}

// The form of the counts is that of the sbatch manual's example.
func TestEachNodeOfAnAllocationHasItsCPUs(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "scontrol"), []byte("#!/bin/sh\nprintf 'n1\\nn2\\nn3\\n'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("SLURM_JOB_NODELIST", "n[1-3]")
	t.Setenv("SLURM_JOB_CPUS_PER_NODE", "72(x2),36")
	hosts, err := Allocation(t.Context())
	if err != nil || len(hosts) != 3 || hosts[0].CPUs != 72 || hosts[1].CPUs != 72 || hosts[2].CPUs != 36 || hosts[2].Name != "n3" {
		t.Errorf("got %+v and error %v", hosts, err)
	}
	t.Setenv("SLURM_JOB_CPUS_PER_NODE", "72(x2)")
	if hosts, err := Allocation(t.Context()); err == nil {
		t.Errorf("a node with no CPUs gave %+v", hosts)
	}
}

func TestOnlyWhatAnAgentMadeExpires(t *testing.T) {
	dir, longAgo := t.TempDir(), time.Now().Add(-2*retention)
	stays := map[string]bool{"mrmini-00000000000000000000": true, "mrmini-11111111111111111111": false, "mine": true, "mrmini-2": true}
	for name := range stays {
		if path := filepath.Join(dir, name); os.Mkdir(path, 0o700) != nil || os.Chtimes(path, longAgo, longAgo) != nil {
			t.Fatal("cannot make", path)
		}
	}
	Expire(filepath.Join(dir, "mrmini-00000000000000000000"))
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: got %v, but it stays is %v", name, err, want)
		}
	}
}
