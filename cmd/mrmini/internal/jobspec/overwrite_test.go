package jobspec

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/cmd/mrmini/internal/client"
	"github.com/mrmini/mrmini/internal/config"
	pb "github.com/mrmini/mrmini/proto/mapredpb"
)

func TestOverwriteAllowsAWordThatIsTheOutputsName(t *testing.T) {
	job := scriptJob(t)
	job.Settings[config.Overwrite.Name] = "true"
	write(t, "out/_SUCCESS", "")
	here, _ := os.Getwd()
	job.Script.Mapper = ShellCommand("cd '" + here + `' && grep out | awk -v way=out '$1 == "out"'`)
	job.Env, job.Settings["my.out"] = []string{"OUT=" + here + "/out"}, here+"/out/"
	prepare(t, job, nil)
}

func TestOverwriteSparesWhatTheJobNeeds(t *testing.T) {
	mapper := func(line string) func(*testing.T, *Job, string) {
		return func(_ *testing.T, job *Job, out string) {
			job.Script.Mapper = ShellCommand(strings.ReplaceAll(line, "OUT", out))
		}
	}
	ship := func(path string) func(*testing.T, *Job, string) {
		return func(_ *testing.T, job *Job, _ string) { job.Files = []File{{Path: path}} }
	}
	for name, need := range map[string]func(t *testing.T, job *Job, out string){
		"binary":                 func(_ *testing.T, job *Job, _ string) { job.Script, job.Binary = nil, "out/lib/tool" },
		"mapper":                 mapper("OUT/lib/tool"),
		"option":                 mapper("cat --words=OUT/lib/tool"),
		"cd":                     mapper("cd OUT/lib && ./tool"),
		"variable":               mapper("dir=OUT; sh $dir/lib/tool"),
		"library":                mapper("PYTHONPATH=OUT/lib cat"),
		"shipped folder":         ship("out/lib"),
		"shipped output":         ship("out"),
		"shipped folder above":   ship("."),
		"shipped link to a file": ship("links"),
		"state":                  func(_ *testing.T, job *Job, out string) { job.StateDirs = []string{out + "/new/state"} },
		"local directory":        func(_ *testing.T, job *Job, _ string) { job.Settings[config.LocalDirs.Name] = "out/lib" },
		"tool on PATH": func(t *testing.T, job *Job, out string) {
			t.Setenv("PATH", out+"/lib:"+os.Getenv("PATH"))
			job.Script.Mapper = ShellCommand("tool")
		},
		"current directory": func(t *testing.T, job *Job, out string) {
			job.Inputs, job.Files, job.Output = []string{out + "/../in"}, nil, ".."
			t.Chdir("out/lib")
		},
	} {
		t.Run(name, func(t *testing.T) {
			job := scriptJob(t)
			job.Settings[config.Overwrite.Name] = "true"
			write(t, "out/_SUCCESS", "")
			write(t, "out/lib/tool", "cat")
			write(t, "links/other", "")
			if err := errors.Join(os.Chmod("out/lib/tool", 0o755), os.Symlink("../out/lib/tool", "links/tool")); err != nil {
				t.Fatal(err)
			}
			out := string(prepare(t, job, nil).Spec.Output)
			need(t, &job, out)
			_, err := Prepare(t.Context(), job, &pb.Access{}, nil)
			if !errors.Is(err, client.ErrOutputExists) || !strings.Contains(err.Error(), "since it holds") {
				t.Errorf("got %v, want a refusal", err)
			}
		})
	}
}
