package storage

import "testing"

func TestDropNameNode(t *testing.T) {
	const refused = ""
	for userPath, want := range map[string]string{
		"hdfs://master:8020/a/b":     "hdfs:///a/b",
		"hdfs://MASTER/a":            "hdfs:///a",
		"hdfs://localhost:9000":      "hdfs:///",
		"hdfs:///a":                  "hdfs:///a",
		"/local/hdfs://master":       "/local/hdfs://master",
		"hdfs://master:9000/a":       refused,
		"hdfs://localhost/a":         refused,
		"hdfs://production:8020/a/b": refused,
	} {
		got, err := DropNameNode(userPath, "master:8020,127.0.0.1:9000")
		if got != want || (err != nil) != (want == refused) {
			t.Errorf("%s: got %q and %v, want %q", userPath, got, err, want)
		}
	}
}
