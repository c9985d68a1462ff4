package hadoop

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/cmd/mrmini/internal/jobspec"
	"github.com/mrmini/mrmini/internal/config"
)

var paths = []string{"-input", "in", "-output", "out"}

func translate(t *testing.T, args ...string) *Request {
	t.Helper()
	request, err := Translate(args)
	if err != nil {
		t.Fatal(err)
	}
	return request
}

// inDirWith makes a directory with these files the working directory.
func inDirWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for name, content := range files {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestSplitWords(t *testing.T) {
	for text, want := range map[string][]string{
		`  cut   -f1 `:             {"cut", "-f1"},
		`awk '{print $1 "\t" $2}'`: {"awk", `{print $1 "\t" $2}`},
		`cut -d" " -f1`:            {"cut", "-d", " ", "-f1"},
		`a'b'c "" "it's`:           {"a", "b", "c", "it's"},
		"a\\ b\tc":                 {`a\`, "b\tc"},
	} {
		if got := splitWords(text); !slices.Equal(got, want) {
			t.Errorf("splitWords(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestOptionsWinOverDAndDOverConf(t *testing.T) {
	inDirWith(t, map[string]string{"job.xml": `<?xml version="1.0"?>
		<?xml-stylesheet type="text/xsl" href="configuration.xsl"?>
		<configuration>
		  <property><name> a </name><value>conf</value><final>true</final></property>
		  <property><name>b</name><value>&lt;conf &gt;</value></property>
		  <property><name>mapreduce.task.timeout</name><value/></property>
		  <property><name>mapreduce.job.name</name><value>nightly</value></property>
		</configuration>`})
	job := translate(t, "-numReduceTasks", "3", "-Da=x=y", "-input", "in", "-D", "mapreduce.job.reduces=7", "-lazyOutput",
		"-jobconf", "c=", "-conf", "job.xml", "-output", "out", "-cmdenv", "GREETING=hello there").Job
	want := config.Settings{"a": "x=y", "b": "<conf >", "c": "", "mapred.reduce.tasks": "3", "mrmini.output.lazy": "true"}
	if !maps.Equal(job.Settings, want) || job.Name != "nightly" || !slices.Equal(job.Env, []string{"GREETING=hello there"}) {
		t.Errorf("got %+v, want the name nightly, the greeting and %v", job, want)
	}
}

func TestConfFilesAreReadAsInHadoop(t *testing.T) {
	inDirWith(t, map[string]string{
		"latin1.xml": `<?xml version="1.0" encoding="ISO-8859-1"?>
			<configuration>
			  <property name="mapreduce.job.reduces" value="3" final="true"/>
			  <property name="drink"><value>caf` + "\xe9" + `</value></property>
			  <property name="both" value="attribute"><value>element</value></property>
			  <property name="mapreduce.input.linerecordreader.line.maxlength" value="2147483647"/>
			</configuration>`,
		"later.xml": `<configuration><property name="mapred.reduce.tasks" value="9"/></configuration>`,
	})
	request := translate(t, append(paths, "-conf", "latin1.xml", "-conf", "later.xml")...)
	want := config.Settings{
		"mapred.reduce.tasks": "3", "drink": "café", "both": "element", "mrmini.record.limit": "2147483647",
	}
	if !maps.Equal(request.Job.Settings, want) {
		t.Errorf("got %v, want %v", request.Job.Settings, want)
	}
	if got := config.RecordLimit.Get(request.Job.Settings); got != 1<<30 {
		t.Errorf("Hadoop's default gives a record limit of %d, want 1 GiB", got)
	}
	if len(request.Warnings) != 1 || !strings.Contains(request.Warnings[0], "final") {
		t.Errorf("got the warnings %q, want one about the final value", request.Warnings)
	}
}

func TestReferencesAreExpandedAsInHadoop(t *testing.T) {
	t.Setenv("FULL", "full")
	t.Setenv("EMPTY", "")
	login, err := exec.Command("id", "-un").Output()
	if err != nil {
		t.Fatal(err)
	}
	others := []string{
		"-Dyear=2026", "-Ddir=/logs/${year}", "-Dwhich=year", "-Dmapreduce.job.reduces=4", "-Dself=x${self}",
	}
	for written, want := range map[string]string{
		"${dir}/${year}":                    "/logs/2026/2026",
		"${${which}}":                       "2026",
		"${mapred.reduce.tasks}":            "4",
		"${year} ${unset} ${year}":          "2026 ${unset} ${year}",
		"${year} ${self}":                   "${year} ${self}",
		"$year ${} ${a b} ${year}":          "$year ${} ${a b} 2026",
		"${env.FULL} ${env.NO_SUCH}":        "full ${env.NO_SUCH}",
		"${env.EMPTY:-a}|${env.EMPTY-b}":    "a|",
		"${env.FULL:-a}|${env.NO_SUCH-b-c}": "full|b-c",
		"${user.name}":                      strings.TrimSpace(string(login)),
	} {
		job := translate(t, slices.Concat([]string{"-Dkey=" + written}, others, paths)...).Job
		if got := job.Settings["key"]; got != want {
			t.Errorf("%q gives %q, want %q", written, got, want)
		}
	}

	job := translate(t, "-Dn=3", "-Dmapreduce.job.reduces=${n}",
		"-input", "in${n}", "-output", "out${n}", "-cmdenv", "N=${n}").Job
	got := fmt.Sprint(config.Reducers.Get(job.Settings), job.Inputs, job.Output, job.Env)
	if want := "3 [in3]out3[N=3]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPaths(t *testing.T) {
	inDirWith(t, map[string]string{"a,b": ""})
	for args, want := range map[string]string{
		"-input x y -input z -output o":                           "[x y z] o",
		`-input x,{1,2}/y,p\,q -input a,b -output file:/o`:        `[x {1,2}/y p\,q a,b] /o`,
		"-input /x,a,b,file:///y -output o -fs hdfs:///":          "[hdfs:///x hdfs:///a hdfs:///b /y] hdfs:///o",
		"-input hdfs:/x -output /o -D fs.defaultFS=hdfs:///":      "[hdfs:///x] hdfs:///o",
		"--input=x -output o -D fs.defaultFS=hdfs:/// -dfs local": "[x] o",
	} {
		job := translate(t, strings.Fields(args)...).Job
		if got := fmt.Sprint(job.Inputs, " ", job.Output); got != want {
			t.Errorf("%s gives %s, want %s", args, got, want)
		}
	}
}

func TestShippedFilesAndCommands(t *testing.T) {
	dir := inDirWith(t, map[string]string{"c#": ""})
	job := translate(t, append(paths, "-mapper", "code/map.py code/map.py", "-combiner", "my.Combiner", "-reducer", "AggreGate",
		"-file", "./code/map.py", "code/map.py", "-files", "c#,sum#my.Combiner", "-archives", "file:///env.tgz#env")...).Job
	want := []jobspec.File{
		{Path: filepath.Join(dir, "code/map.py"), Name: "map.py"},
		{Path: filepath.Join(dir, "c#"), Name: "c#"},
		{Path: filepath.Join(dir, "sum"), Name: "my.Combiner"},
		{Path: "/env.tgz", Name: "env", Archive: true},
	}
	if !slices.Equal(job.Files, want) {
		t.Errorf("got files %v, want %v", job.Files, want)
	}
	script := job.Script
	if got, want := fmt.Sprintf("%s %s %t", script.Mapper.Argv, script.Combiner.Argv, script.Aggregate), "[map.py code/map.py] [my.Combiner] true"; got != want {
		t.Errorf("got commands %s, want %s", got, want)
	}
}

func TestReducerNoneWins(t *testing.T) {
	job := translate(t, append(paths, "-reducer", "NONE", "-numReduceTasks", "4", "-mapper", "org.apache.hadoop.mapred.lib.IdentityMapper")...).Job
	if got := job.Settings["mapred.reduce.tasks"]; got != "0" || job.Script.Reducer != nil || job.Script.Mapper != nil {
		t.Errorf("got %s reducers and %v, want 0 and no commands", got, job.Script)
	}
}

func TestPipeWithoutAShellIsWarnedOf(t *testing.T) {
	request := translate(t, append(paths, "-mapper", "sort | uniq", "-reducer", "cut -d '|' -f1")...)
	if len(request.Warnings) != 1 || !strings.Contains(request.Warnings[0], "-mapper gets |") {
		t.Errorf("got warnings %q, want one about the mapper", request.Warnings)
	}
}

func TestRefusals(t *testing.T) {
	inDirWith(t, map[string]string{
		"broken.xml":  "<configuration><property>",
		"charset.xml": `<?xml version="1.0" encoding="runes"?><configuration/>`,
		"include.xml": `<configuration xmlns:xi="http://www.w3.org/2001/XInclude"><xi:include href="a.xml"/></configuration>`,
	})
	for _, test := range []struct {
		args, want string
		class      error
	}{
		{"-mapper cat stray", `"stray"`, nil},
		{"-mapper", "-mapper needs a value", nil},
		{"-mapper ''", "-mapper is empty", nil},
		{"-output again", "-output is given twice", nil},
		{"-maper cat", "-maper", nil},
		{"-input a,", "empty path", nil},
		{"-libjars a.jar", "-libjars is not supported", nil},
		{"-io typedbytes", "typedbytes", nil},
		{"-reducer org.example.Sum", "org.example.Sum", nil},
		{"-partitioner org.example.KeyFieldBasedPartitioner", "org.example.KeyFieldBasedPartitioner", nil},
		{"-inputformat SequenceFileInputFormat", "SequenceFileInputFormat", nil},
		{"-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat", "SequenceFileOutputFormat", nil},
		{"-numReduceTasks many", "-numReduceTasks", nil},
		{"-fs viewfs://cluster", "viewfs://cluster", nil},
		{"-files ftp://host/a", "ftp://host/a", nil},
		{"-cmdenv NAME", "NAME=value", nil},
		{"-D key", "key=value", nil},
		{"-D mapreduce.partition.keycomparator.options=-K1", "-K1", client.ErrInvalid},
		{"-D mapreduce.job.output.group.comparator.class=a.B", "group.comparator.class", client.ErrInvalid},
		{"-D mapred.output.compression.codec=org.apache.hadoop.io.compress.BZip2Codec", "BZip2Codec", client.ErrInvalid},
		{"-D a=${b} -D b=${a}", "refer to each other", client.ErrInvalid},
		{"-conf charset.xml", "UTF-8", client.ErrInvalid},
		{"-conf absent.xml", "absent.xml", client.ErrNotFound},
		{"-conf broken.xml", "broken.xml", client.ErrInvalid},
		{"-conf include.xml", "<include>", client.ErrInvalid},
	} {
		_, err := Translate(append(paths, strings.Fields(test.args)...))
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error that names %s", test.args, err, test.want)
		}
		for _, class := range []error{client.ErrInvalid, client.ErrNotFound} {
			if errors.Is(err, class) != errors.Is(test.class, class) {
				t.Errorf("%s: got %v, want the class %v", test.args, err, test.class)
			}
		}
	}
}

func FuzzTranslate(f *testing.F) {
	f.Add("-input\na,{b,c}\\\n-output\no\n-mapper\nawk '{print}\n-Dk=v\n-files\na#b")
	f.Add("-\n--\n--=")
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "conf") {
			return // It would read a file.
		}
		request, err := Translate(strings.Split(line, "\n"))
		if err != nil || request.Help {
			return
		}
		if _, err := config.Check(request.Job.Settings); err != nil || len(request.Job.Inputs) == 0 || request.Job.Output == "" {
			t.Errorf("accepted %q as %+v (%v)", line, request.Job, err)
		}
	})
}

func TestAScriptIsShippedIfATaskWouldNotFindIt(t *testing.T) {
	dir := inDirWith(t, map[string]string{"map.py": "", "cat": "", "error": "", "up.awk": ""})
	for mapper, want := range map[string]string{
		"map.py":                               "[map.py] map.py",
		"./map.py":                             "[map.py] ./map.py",
		"python3 -u map.py error":              "[map.py] python3",
		"awk -f up.awk":                        "[up.awk] awk",
		"../" + filepath.Base(dir) + "/map.py": "[map.py] map.py",
		"cat":                                  "[] cat",
		"grep error":                           "[] grep",
		"python3 " + dir + "/map.py":           "[] python3",
	} {
		job := translate(t, append([]string{"-mapper", mapper}, paths...)...).Job
		var names []string
		for _, file := range job.Files {
			names = append(names, file.Name)
		}
		if got := fmt.Sprintf("%s %s", names, job.Script.Mapper.Argv[0]); got != want {
			t.Errorf("-mapper %q: got the files and program %q, want %q", mapper, got, want)
		}
	}
}

func TestTwoStarsMatchOneLevelAsInHadoop(t *testing.T) {
	request := translate(t, "-input", `/a/**/*.log,**/b,/c/\**`, "-output", "out")
	if want := []string{"/a/*/*.log", "*/b", `/c/\**`}; !slices.Equal(request.Job.Inputs, want) {
		t.Errorf("got %q, want %q", request.Job.Inputs, want)
	}
}
