package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestEveryDefaultIsValid(t *testing.T) {
	for _, info := range All() {
		if info.Default != "" {
			if err := info.check(info.Default); err != nil {
				t.Errorf("%s: %v", info.Name, err)
			}
		}
	}
}

func TestValuesAreReadInHadoopsUnitsAndOurs(t *testing.T) {
	settings, err := Parse([]string{
		"mapreduce.task.timeout=1s", "mapred.task.timeout=1500", // the last wins, under either name
		"mapred.jobtracker.blacklist.fault-timeout-window=180", "mapred.healthChecker.interval=2m",
		"mapreduce.task.io.sort.mb=100", "mapred.userlog.limit.kb=1MiB", "mapreduce.map.speculative=False",
		"mapred.local.dir=/a, /b,", "own.parameter=x=y",
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ got, want any }{
		{TaskTimeout.Get(settings), 1500 * time.Millisecond},
		{FaultWindow.Get(settings), 3 * time.Hour},
		{HealthInterval.Get(settings), 2 * time.Minute},
		{SortMemory.Get(settings), int64(100 << 20)},
		{LogLimit.Get(settings), int64(1 << 20)},
		{MapSpeculation.Get(settings), false},
		{strings.Join(LocalDirs.Get(settings), "|"), "/a|/b"},
		{settings["own.parameter"], "x=y"},
		{TrackerExpiry.Get(settings), 10 * time.Second},
		{FormatSize(1536 << 10), "1.5 MiB"},
	} {
		if c.got != c.want {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestBadValuesAreRefusedWithTheirKey(t *testing.T) {
	for _, pair := range []string{
		"io.sort.mb", "io.sort.mb=", "io.sort.mb=lots", "io.sort.mb=0", "io.sort.mb=99999999999TiB", "mapred.task.timeout=-1",
		"mapreduce.job.reduces=10001", "mapred.reduce.slowstart.completed.maps=NaN", "mrmini.local.dir.policy=random", "mrmini.resume=perhaps",
	} {
		key, _, _ := strings.Cut(pair, "=")
		if _, err := Parse([]string{pair}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got error %v, want one with the key", pair, err)
		}
	}
}

func TestASecretIsRefusedWhenGivenAndLeftOutWhenStored(t *testing.T) {
	for _, key := range []string{
		"fs.s3a.secret.key", "fs.s3a.access.key", "fs.s3a.session.token", "fs.s3a.proxy.password",
		"fs.s3.awsSecretAccessKey", "fs.s3n.awsAccessKeyId", "fs.s3a.bucket.my.logs.secret.key",
		"fs.s3a.encryption.key", "fs.s3a.server-side-encryption.key", "fs.s3a.server-side-encryption-key",
		"spark.hadoop.fs.s3a.secret.key", " FS.S3A.SECRET.KEY ", "fs.azure.account.key.me.blob.core.windows.net",
		"fs.s3a.endpoint", "fs.s3a.bucket.logs.endpoint", "fs.s3a.proxy.host",
	} {
		_, err := Parse([]string{key + "=http://me:hunter2@127.0.0.1"})
		if err == nil || !strings.Contains(err.Error(), key) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got error %v, want one with the key and without the value", key, err)
		}
		if stored, err := Check(map[string]string{key: "me:hunter2@127.0.0.1"}); err != nil || len(stored) > 0 {
			t.Errorf("%s: the stored settings open as %v, %v", key, stored, err)
		}
	}
	harmless := []string{"fs.s3a.secret.key=", "fs.s3a.bucket.secret.endpoint=x", "fs.s3a.threads.max=1", "join.key=1"}
	if _, err := Parse(harmless); err != nil {
		t.Error(err)
	}
}

func TestOnlyNearMissesAreWarnedOf(t *testing.T) {
	warnings := Settings{"io.sort.md": "1", "pattern": "x", "io.sort.mb": "1"}.Warnings()
	if len(warnings) != 1 || !strings.Contains(warnings[0], "did you mean io.sort.mb?") {
		t.Errorf("got %q, want one warning that suggests io.sort.mb", warnings)
	}
}

func TestAReferenceThatStaysIsWarnedOf(t *testing.T) {
	warnings := Settings{"a": "${year}", "b": "/${mapreduce.task.id}", "c": "${1} ${HOME}", "year": "2026"}.Warnings()
	if len(warnings) != 2 || !strings.HasPrefix(warnings[0], "a keeps ${year}") ||
		!strings.HasPrefix(warnings[1], "b keeps ${mapreduce.task.id}") {
		t.Errorf("got %q, want warnings of a and b", warnings)
	}
}

func TestTheLargestRecordLimitIsTheLargest(t *testing.T) {
	settings, err := Parse([]string{"mapred.linerecordreader.maxlength=2147483647"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Parse([]string{fmt.Sprint(RecordLimit.Name, "=", RecordLimit.Get(settings)+1)}); err == nil {
		t.Errorf("Hadoop's default became %v, but a larger limit is allowed", settings)
	}
}

func TestStoredSettingsOfAnEarlierReleaseAreAccepted(t *testing.T) {
	stored := map[string][]byte{Priority.Name: []byte("whenever"), Reducers.Name: []byte("3"), "own": []byte("x")}
	DropInvalid(stored)
	if got, err := Check(stored); err != nil || len(got) != 2 || Reducers.Get(got) != 3 || got["own"] != "x" {
		t.Errorf("got %v, %v; want only the reducers and the job's own parameter", got, err)
	}
}

// Every task reads the settings, so a default must cost next to nothing.
func TestDefaultsAreCheapToRead(t *testing.T) {
	for _, info := range All() {
		if allocations := testing.AllocsPerRun(1, func() { _ = info.check(info.Default) }); allocations > 30 {
			t.Errorf("%s takes %v allocations", info.Name, allocations)
		}
	}
}

func TestColumnNames(t *testing.T) {
	for name, valid := range map[string]bool{
		"a": true, "Größe_2-b": true, strings.Repeat("é", 64): true,
		"": false, "_a": false, "1a": false, "a b": false, "a=b": false, "a\xff": false, strings.Repeat("a", 65): false,
	} {
		if _, err := PartitionOutput.parse(name); (err == nil) != valid {
			t.Errorf("%q: got %v", name, err)
		}
	}
}
