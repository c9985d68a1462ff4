package script

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mrmini/mrmini/internal/config"
	"github.com/mrmini/mrmini/worker/internal/engine"
)

// setHadoopDefaults sets keys that Hadoop always has, and that scripts read.
func (v *variables) setHadoopDefaults(t *engine.Task) {
	v.set(strings.Join(t.ScratchDirs, ","), "mapred.local.dir", "mapreduce.cluster.local.dir")
	v.set(cmp.Or(t.Access.GetJobtracker(), "local"), "mapred.job.tracker", "mapreduce.jobtracker.address")
	v.set("10", "io.sort.factor", "mapreduce.task.io.sort.factor")
	v.set("org.apache.hadoop.mapred.TextInputFormat", "mapred.input.format.class")
	v.set("org.apache.hadoop.mapred.TextOutputFormat", "mapred.output.format.class")
	v.set("org.apache.hadoop.io.Text",
		"mapreduce.map.output.key.class", "mapreduce.map.output.value.class",
		"mapreduce.job.output.key.class", "mapreduce.job.output.value.class")
}

// provideHadoop puts this binary on the PATH as hadoop, and tells it where the
// store is: a tracker's host need have no cluster directory in the usual place.
func (v *variables) provideHadoop(t *engine.Task) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this binary, to offer it as hadoop: %w", err)
	}
	home, err := t.TempDir()
	if err != nil {
		return err
	}
	bin := filepath.Join(home, "bin")
	if err := os.Mkdir(bin, 0o700); err != nil {
		return err
	}
	link := filepath.Join(bin, "hadoop")
	v.set(home, "HADOOP_HOME")
	v.set(bin+":"+v.get("PATH"), "PATH")
	v.set(t.Access.GetNamenode(), config.TaskNameNodeVariable)
	v.set(string(t.Access.GetKeyFile()), config.TaskKeyFileVariable)
	return os.Symlink(self, link)
}
