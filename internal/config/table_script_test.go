package config

import (
	"strings"
	"testing"
)

func TestPartCodecFollowsHadoopsKeys(t *testing.T) {
	const gzipClass = " mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec"
	for pairs, want := range map[string]string{
		"":                            "none",
		gzipClass:                     "none",
		"mapred.output.compress=true": "deflate",
		"mapred.output.compress=true" + gzipClass:                          "gzip",
		"mrmini.output.codec=zstd mapred.output.compress=true" + gzipClass: "zstd",
	} {
		settings, err := Parse(strings.Fields(pairs))
		if err != nil {
			t.Fatal(err)
		}
		if got := PartCodec(settings); got != want {
			t.Errorf("PartCodec(%s) = %s, want %s", pairs, got, want)
		}
	}
}

func TestKeysThatWouldChangeTheResult(t *testing.T) {
	for pair, allowed := range map[string]bool{
		"mapred.output.key.class=org.apache.hadoop.io.Text":         true,
		"mapred.output.key.class=org.apache.hadoop.io.LongWritable": false,
		"mapred.output.key.class=org.example.Text":                  false,
		"stream.map.output=text":                                    true,
		"stream.map.output=typedbytes":                              false,
		"mapreduce.job.cache.files=a":                               false,
		"mapreduce.map.memory.mb=4096":                              true,
		"mrmini.exit.ok=0,256":                                      false,
		"stream.map.output.field.separator=":                        false,
	} {
		key, _, _ := strings.Cut(pair, "=")
		if _, err := Parse([]string{pair}); (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v, want allowed %t or an error that names the key", pair, err, allowed)
		}
	}
	for _, l := range missingFeatures {
		for _, key := range l.keys {
			if Lookup(key) != nil {
				t.Errorf("%s is both refused and a setting", key)
			}
		}
	}
}

func TestRefuseScriptOnly(t *testing.T) {
	if err := (Settings{SortMemory.Name: "1", compressOutput.Name: "true"}).RefuseScriptOnly(); err != nil {
		t.Error(err)
	}
	if err := (Settings{Comparator.Name: "key-field"}).RefuseScriptOnly(); err == nil {
		t.Error("a Go job may set a comparator, which it would ignore")
	}
}
