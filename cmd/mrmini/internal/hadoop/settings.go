package streaming

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/mrmini/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/config"
)

// settingOptions are the options that only set a key.
var settingOptions = []struct{ option, key string }{
	{"numReduceTasks", config.Reducers.Name},
	{"inputformat", config.InputFormat.Name},
	{"outputformat", "mapred.output.format.class"},
	{"partitioner", config.Partitioner.Name},
	{"io", "stream.map.input"},
	{"fs", "fs.defaultFS"},
	{"jt", "mapred.job.tracker"},
}

// readSettings lets options win over -D, and -D over -conf, wherever they stand.
func (t *translation) readSettings() error {
	for _, path := range t.given["conf"] {
		if err := t.readConf(path); err != nil {
			class := client.ErrInvalid
			if errors.Is(err, fs.ErrNotExist) {
				class = client.ErrNotFound
			}
			return client.Errorf(class, "-conf %q: %w", path, err)
		}
	}
	for _, pair := range t.given["D"] {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("-D %q has no value: write key=value", pair)
		}
		if err := t.set(key, value); err != nil {
			return client.Errorf(client.ErrInvalid, "%w", err)
		}
	}
	for _, s := range settingOptions {
		if t.given.has(s.option) {
			if err := t.set(s.key, t.given.last(s.option)); err != nil {
				return fmt.Errorf("-%s: %w", s.option, err)
			}
		}
	}
	if t.given.has("lazyOutput") {
		t.Job.Settings[config.LazyOutput.Name] = "true"
	}
	if t.given.has("resume") {
		t.Job.Settings[config.Resume.Name] = "true"
	}
	return nil
}

// set deals with the keys that steer Hadoop's client, and gives the job the rest.
func (t *translation) set(key, value string) error {
	switch key = strings.TrimSpace(key); key {
	case "mapred.job.name", "mapreduce.job.name":
		t.Job.Name = value
	case "fs.default.name", "fs.defaultFS":
		t.fileSystem = value
	case "mapred.job.tracker", "mapreduce.jobtracker.address", "mapreduce.framework.name":
		if value == "local" {
			t.Local = true
		} else {
			t.Warnings = append(t.Warnings, fmt.Sprintf("%s=%q is ignored: --cluster or $MRMINI_CLUSTER names the cluster", key, value))
		}
	default:
		return t.Job.Settings.Set(key, value)
	}
	return nil
}

// A conf is a Hadoop configuration file.
type conf struct {
	XMLName    xml.Name `xml:"configuration"`
	Properties []struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	} `xml:"property"`
	Others []struct{ XMLName xml.Name } `xml:",any"`
}

func (t *translation) readConf(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file conf
	if err := xml.Unmarshal(content, &file); err != nil {
		return fmt.Errorf("not a Hadoop configuration file: %w", err)
	}
	if len(file.Others) > 0 {
		return fmt.Errorf("<%s> is not supported: write only <property> elements, and give each file its own -conf", file.Others[0].XMLName.Local)
	}
	for _, property := range file.Properties {
		if property.Value == "" {
			continue // Hadoop takes it for not set.
		}
		if err := t.set(property.Name, property.Value); err != nil {
			return err
		}
	}
	return nil
}
