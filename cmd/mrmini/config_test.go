package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/config"
)

var update = flag.Bool("update", false, "rewrite the table in docs/settings.md")

func TestDocsHoldTheSettingsTable(t *testing.T) {
	const path, heading = "../../docs/settings.md", "\n## All settings\n"
	docs, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(docs), heading)
	want := prose + heading + settingsTable()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(docs) != want {
		t.Errorf("docs/settings.md differs from the table in internal/config; run: go test ./cmd/mrmini -run %s -update", t.Name())
	}
}

func settingsTable() string {
	code := func(text string) string { return "`" + strings.ReplaceAll(text, "\t", `\t`) + "`" }
	escape := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace
	var table strings.Builder
	table.WriteString("\n| Name, then Hadoop's other names | Default, then values | Meaning |\n|---|---|---|\n")
	for _, info := range settingRows("", nil) {
		names, fallback := "**"+code(info.Name)+"**", "none"
		for _, alias := range info.Aliases {
			names += "<br>" + code(alias)
		}
		if info.Default != "" {
			fallback = code(info.Default)
		}
		shownByDefault := info.Default != "" && slices.Contains([]string{"true or false", "number", "decimal", "text"}, info.Unit)
		if !shownByDefault {
			fallback += "<br>" + escape(info.Unit)
		}
		fmt.Fprintf(&table, "| %s | %s | %s |\n", names, fallback, escape(info.Help))
	}
	return table.String()
}

func TestConfigShowsTheClustersValue(t *testing.T) {
	dir := t.TempDir()
	if code, _, stderr := invoke(t, "cluster", "init", "--cluster", dir, "--jobtracker", "localhost:1", "-D", "mapreduce.task.io.sort.mb=64"); code != 0 {
		t.Fatal(stderr)
	}
	_, stdout, _ := invoke(t, "config", "--cluster", dir, "task.io.sort.MB", "--json")
	var got []map[string]any
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	want := []map[string]any{{
		"name": "io.sort.mb", "aliases": []any{"mapreduce.task.io.sort.mb"}, "unit": "size, or MiB",
		"default": "256", "value": "64", "help": config.SortMemory.Help,
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
