package jobspec

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrmini/mrmini/internal/config"
)

func TestOtherHostsGetOnlyLocaleAndTimeZone(t *testing.T) {
	for name, value := range map[string]string{"LANG": "de_DE", "TZ": "JST-9", "VIRTUAL_ENV": "/v", "LC_TOKEN": "x"} {
		t.Setenv(name, value)
	}
	job := scriptJob(t)
	job.OnOtherHosts = true
	s := prepare(t, job, nil)
	sent := "\n" + string(bytes.Join(s.Spec.ShellEnv, []byte("\n")))
	for text, want := range map[string]bool{
		"LANG=de_DE": true, "TZ=JST-9": true, "PATH": false, "VIRTUAL_ENV": false, "LC_TOKEN": false,
	} {
		if strings.Contains(sent, "\n"+text) != want {
			t.Errorf("want %s to be sent: %t; got %s", text, want, sent)
		}
	}
}

func TestFingerprintHasWhatOfTheShellChangesOutput(t *testing.T) {
	idle, shadowing := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(shadowing, "cat"), nil, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LC_ALL", "")
	job := scriptJob(t)
	job.Script.Mapper = ShellCommand("cat | cut -c 1-$COLUMNS")
	before := prepare(t, job, nil).ToResume()
	for _, test := range []struct {
		name, value string
		matters     bool
	}{
		{"LC_COLLATE", "sv_SE", true},
		{"TZ", "XYZ-9", true},
		{"VIRTUAL_ENV", "/other", true},
		{"PATH", shadowing + ":" + os.Getenv("PATH"), true},
		{"PATH", idle + ":" + os.Getenv("PATH"), false},
		{"LC_MESSAGES", "sv_SE", false},
		{"PYTHONPATH", idle, true},
		{"ANY_TOOLS_MODE", "fast", true},
		{"SSH_CONNECTION", "another login", false},
		{"TERM_SESSION_ID", "another terminal", false},
		{"OLDPWD", idle, false},
		{"COLUMNS", "7", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Setenv(test.name, test.value)
			if changes := prepare(t, job, nil).ToResume().ChangesSince(before); (len(changes) > 0) != test.matters {
				t.Errorf("%s changes %q", test.value, changes)
			}
		})
	}
}

func TestFingerprintSeesEditsBehindTheSameVariables(t *testing.T) {
	job := scriptJob(t)
	here, _ := os.Getwd()
	for _, path := range []string{"first/other", "second/tool", "lib/package/module.py"} {
		write(t, path, "old")
	}
	t.Setenv("PATH", here+"/first:"+here+"/second:"+os.Getenv("PATH"))
	t.Setenv("PYTHONPATH", here+"/lib")
	before := prepare(t, job, nil).ToResume()
	write(t, "first/tool", "hides the second")
	replaceUnseen(t, "lib/package/module.py")
	want := []string{"the directory " + here + "/lib has changed", "the environment's PATH has changed"}
	if got := prepare(t, job, nil).ToResume().ChangesSince(before); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFingerprintSeesAnEditAmongManyInputs(t *testing.T) {
	job := scriptJob(t)
	job.Inputs = []string{"many"}
	for i := range 300 {
		write(t, fmt.Sprint("many/", i), "old")
	}
	before := prepare(t, job, nil).ToResume()
	if got := prepare(t, job, nil).ToResume().ChangesSince(before); len(got) > 0 {
		t.Errorf("got %q before any edit", got)
	}
	replaceUnseen(t, "many/150")
	if got := fmt.Sprint(prepare(t, job, nil).ToResume().ChangesSince(before)); got != "[the input has changed]" {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsUnseenIsRedoneUnlessTrusted(t *testing.T) {
	for reason, hide := range map[string]func(*Job){
		"uses eval":    func(job *Job) { job.Script.Mapper = ShellCommand("eval cat") },
		"another host": func(job *Job) { job.Trackers.Unseen = "another host" },
	} {
		job := scriptJob(t)
		hide(&job)
		s := prepare(t, job, nil)
		if why := s.WhyRedo(s.ToResume(), s.ToResume()); !strings.Contains(why, reason) {
			t.Errorf("got the reason %q, want %q", why, reason)
		}
		job.Settings[config.TrustUnseen.Name] = "true"
		trusting := prepare(t, job, nil)
		if why := trusting.WhyRedo(trusting.ToResume(), s.ToResume()); why != "" {
			t.Errorf("in spite of trust: %s", why)
		}
	}
}

func TestATrustedPathIsNotCompared(t *testing.T) {
	job := scriptJob(t)
	here, _ := os.Getwd()
	job.Script.Mapper = ShellCommand("cd '" + here + "' && sort -o logs/a logs/ab")
	write(t, "logs/a", "1")
	write(t, "logs/ab", "1")
	before := prepare(t, job, nil).ToResume()
	write(t, "logs/a", "22")
	for trusted, isKept := range map[string]bool{"": false, "logs/ab": false, "log": false, "logs/a": true, "in,logs": true} {
		job.Settings[config.TrustPaths.Name] = trusted
		s := prepare(t, job, nil)
		if why := s.WhyRedo(s.ToResume(), before); isKept != (why == "") || !isKept && !strings.Contains(why, "trust.paths") {
			t.Errorf("trusting %q, got the reason %q", trusted, why)
		}
	}
}

func TestOutputWithFingerprintFormat1IsRedone(t *testing.T) {
	job := scriptJob(t)
	job.Settings[config.IfChanged.Name] = "true"
	write(t, "out/_SUCCESS", "")
	write(t, "out/_mrmini_fingerprint", `{"format": 1, "salt": "S", "versions": {"the mapper": "00"}}`)
	if s := prepare(t, job, nil); s.UpToDate || !strings.Contains(s.Outdated, "an earlier release") {
		t.Errorf("up to date: %t, since %q", s.UpToDate, s.Outdated)
	}
}
