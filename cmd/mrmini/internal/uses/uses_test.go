package uses

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const everydayScript = `#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
words=${1:?usage: $0 WORDS} count=0
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
note() { local text=$1; echo "$(date +%D) $text" >> ~/log; }
while IFS=$'\t' read -r key rest || [[ -n $key ]]; do
	count=$((count + 1))
	case $key in "#"*) continue ;; esac
	short=$(echo "${key%%.*}" | tr a-z A-Z)
	printf '%s/%s\n' "$short" "$count" | grep -v "^$rest/none" > "$scratch/last"
	note "$key"
	./m.sh "${key##*/}" "$scratch/last"
done
cat "$words"
`

// newHome makes a home directory. Each script in it that does any work prints its own
// path, and each data file holds its own. HOME in a text stands for the directory.
func newHome(t *testing.T) string {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{
		"which":              "HOME/m.sh",
		"words":              "HOME/words\n",
		"my data/words":      "HOME/my data/words\n",
		"log":                "",
		"lib/functions":      "greet() { \"$HOME/$1\"; }\n",
		"calls-beside.sh":    "#!/bin/bash\nhere=$(cd \"$(dirname \"${BASH_SOURCE[0]}\")\" && pwd)\n\"$here/m.sh\"\n",
		"runs-argument.sh":   "#!/usr/bin/env sh\nexec \"$@\"\n",
		"uses-variable.sh":   "#!/bin/sh\n\"$D/m.sh\"\n",
		"everyday.sh":        everydayScript,
		"resolves.sh":        "cat \"$(realpath -e ~/words)\"\n",
		"evals.sh":           "eval \"$(cat ~/which)\"\n",
		"calls-tool.awk":     "BEGIN { system(\"tool\"); print 1 > \"HOME/log\" }\n",
		"venv/pyvenv.cfg":    "",
		"venv/bin/activate":  "PATH=HOME/venv/bin:$PATH\n",
		"shipped/wrapper.sh": "tool; sh ~/m.sh\n",
	}
	for _, script := range []string{"m.sh", "dir/m.sh", "bin/tool", "other/tool", "venv/bin/tool"} {
		files[script] = "#!/bin/sh\necho 'HOME'/" + script + "\n"
	}
	for name, content := range files {
		write(t, filepath.Join(home, name), strings.ReplaceAll(strings.ReplaceAll(content, "$HOME", "${H}"), "HOME", home))
	}
	return home
}

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func envOf(home string) map[string]string {
	return map[string]string{"HOME": home, "H": home, "PATH": home + "/bin:/usr/bin:/bin:."}
}

func find(home, line string, env map[string]string) *List {
	list := New(map[string]string{"wrapper.sh": home + "/shipped/wrapper.sh"}, home+"/out")
	list.Add([]string{"bash", "-o", "pipefail", "-c", line}, env, nil)
	return list
}

func (l *List) has(path string) bool {
	return l.Files[path] != "" || slices.Contains(slices.Concat(slices.Collect(maps.Values(l.Dirs))...), path)
}

func TestListHasWhatBashRunsAndReads(t *testing.T) {
	home := newHome(t)
	for _, line := range []string{
		`bash ~/m.sh`, `$HOME/m.sh`, `"${NONE:-$HOME}"/m.sh`, `sh < ~/words /dev/null; ~/m.sh`, `. ~/m.sh`,
		`cd ~/dir && ./m.sh`, `true && cd ~ && cd dir && sh m.sh`, `cd ~/dir || exit; ./m.sh`, `(cd ~/dir); ~/m.sh`,
		`cd ~; (cd dir); ./m.sh`, `d=~/dir; s=m; "$d/$s.sh"`, `cd ~/dir/../bin; ./tool`,
		`tool | cat`, `PATH=~/other tool`, `export PATH=~/other:$PATH; tool`, `PATH=~/other true; tool`,
		`env PATH=$HOME/other tool`, `timeout -s KILL 5 nice -n 1 bash -e ~/m.sh`, `echo x | xargs -I{} sh -c 'tool {}'`,
		`sh -ec "tool"`, `cat <(~/m.sh)`, `x=$(tool); echo "$x"`,
		`cat < ~/words`, `cat ~/w*s`, `cat "$HOME/my data/words"`, `grep -rh . ~/my\ data`, `cd ~ && cat words`,
		`echo ~/words | grep --file=$HOME/words`, `echo ~/words | grep -f$HOME/words`,
		`sh ~/resolves.sh`, `cp ~/words ~/log; cat ~/words`, `"$(cd -P ~/dir && pwd)/m.sh"`,
		`~/calls-beside.sh`, `~/everyday.sh ~/words < ~/which`, `D=~/dir ~/uses-variable.sh`,
		`awk -f ~/calls-tool.awk`, `awk 'BEGIN { system("tool") }'`, `sh wrapper.sh`, `wrapper.sh`,
		`here=$(realpath "$(dirname ~/m.sh)"); echo "$here" >&2; "$here/m.sh"`,
		`. ~/venv/bin/activate && tool`, `f() { ~/m.sh; }; trap f EXIT`,
		`if test -e x; then cd ~/dir; else cd ~; fi; ./m.sh`, `if true; then cd ~/dir; else cd ~; fi; ./m.sh`,
		`f() { cd ~/dir; }; f; ./m.sh`, `cd ~/my\ data && grep -rh . .`, `cd ~; true && f=words; cat $f`, `cd ~; cat w*s`,
		`for f in ~/words ~/my*/*; do cat "$f"; done`, `cat "${1:-$HOME/words}"`, `cd ~; cat "$(realpath words)"`,
		`cp -t . ~/words; cat words; rm words`, `ln -st . ~/words; cat words; rm words`,
		`cp --target-directory=. ~/m.sh ~/words; cat words; rm words m.sh`, `tool | sort --parallel=$(nproc)`,
		`tool; true || sort -o $mapreduce_task_output_dir/s-$mapreduce_task_partition`,
		`SH=${SH:-sh}; $SH ~/m.sh`, `LOG=${LOG:-~/log}; tool 2>> "$LOG"`, `command -v tool >&2 && tool | xargs -n 1`,
		`tool | sed "s/^/${mapred_x:+}/; s/$RANDOM$RANDOM$RANDOM/x/" | awk -F/ '{ n = $1 / 2; print $0 }'`,
		`echo a | while read -r x; do tool "$x" "$(basename "$x")"; done 2>> ~/log | tee -a ~/log`,
	} {
		bash := exec.Command("bash", "-c", line)
		bash.Dir = home + "/shipped"
		for name, value := range envOf(home) {
			bash.Env = append(bash.Env, name+"="+value)
		}
		printed, err := bash.Output()
		if err != nil || len(printed) == 0 {
			t.Errorf("%s printed %q: %v", line, printed, err)
		}
		list := find(home, line, envOf(home))
		for path := range strings.Lines(string(printed)) {
			if !list.has(strings.TrimSpace(path)) {
				t.Errorf("%s uses %s, and the list has only %v", line, path, list.Files)
			}
		}
		if len(list.Doubts) > 0 || list.has(home+"/log") {
			t.Errorf("%s has the doubts %q and the files %v; want no doubt, and no log", line, list.Doubts, list.Files)
		}
	}
}

func TestWhatCannotBeKnownIsDoubted(t *testing.T) {
	home := newHome(t)
	for _, line := range []string{
		`$(cat ~/which)`, "bash `cat ~/which`", `eval tool`, `bash ~/evals.sh`, `tool $(cat ~/which)`,
		`read -r x; $x`, `read -r x; python3 "${x%.txt}.py"`, `read -r x; awk -f "$x"`, `read -r x; timeout 5 "$x"`,
		`read -r x; . "$x"`, `read -r x; sh -c "$x"`, `read -r x; PYTHONPATH=$x tool`, `read -r x; PATH=$x tool`,
		`~/m$mapreduce_task_partition.sh`, `n=0; ((n++)); ~/dir$n/m.sh`, `cd "$TMPDIR" && ./m.sh`,
		`s=tool; while true; do $s; s=cat; done`,
		`cat ~/which | sh`, `xargs bash`, `xargs python3`, `xargs -I{} {}`, `echo tool > made.sh; sh made.sh`, `tool '`,
		`cat < "$(cat ~/which)"`, `for f in $(cat ~/which); do cat "$f"; done`, `cd "$(cat ~/which)"; cat words`,
		`export "$(cat ~/which)"; tool`, `bash -c 'cd "$1" && ./m.sh' name ~/dir`, `~/runs-argument.sh ~/m.sh`,
		`source ~/lib/functions; greet m.sh`, `read -r x; cat ~/dir/"$x"`, `read -r x; cat "$x/words"`,
		`cd ~/dir; read -r x; cat "$x.sh"`, `sh -c 'cat "$1.sh"' sh ~/m`, `f=~/words; true && f=~/which; cat "$f"`,
		`false && v=2; ~/m$v.sh`, `env -C ~/dir ./m.sh`, `read -r x; flock ~/dir "$x"`, `PATH=$PATH/x; tool`,
		`f=words.x; f=words.y; cd ~; cat ${f%.y}`, `read -r n; cat ~/dir/$((n + 7))`,
		`cat ~/$(basename --suffix=.x words.x)`, `cat ~/$(realpath --relative-to=/a /a/words)`, `cat ~/$(readlink ~/link)`,
	} {
		if list := find(home, line, envOf(home)); len(list.Doubts) == 0 {
			t.Errorf("%s raises no doubt, and is said to use %v", line, list.Files)
		}
	}
}

func TestADoubtGivesItsPlaceAndNoSecret(t *testing.T) {
	home := newHome(t)
	got := find(home, `cat | tool "hunter2 $(date)"`, envOf(home)).Doubts
	if len(got) != 1 || !strings.HasPrefix(got[0], "line 1, column 7 of a command") || strings.Contains(got[0], "hunter2") {
		t.Errorf("got the doubts %q", got)
	}
}

func TestListHasModulesAndLibraries(t *testing.T) {
	home := newHome(t)
	t.Chdir(home + "/dir")
	want := map[string]bool{
		"app/main.py": true, "app/helper.py": true, "app/pkg/deep/code.py": true, "app/pkg/__init__.py": true,
		"app/lib/extra.py": true, "app/table.csv": true, "words": true, "bin/tool": true, "modules/a/data.json": true, "dir/lib.py": true,
		"venv/lib/python3.12/site-packages/dep/core.py": true, "edited/module.py": true,
		"app/unrelated.py": false, "log": false, "dir/results.txt": false, "modules/__pycache__/a.pyc": false,
	}
	for name := range want {
		write(t, filepath.Join(home, name), "")
	}
	write(t, home+"/venv/bin/python", "\x00")
	write(t, home+"/venv/lib/python3.12/site-packages/edited.pth", home+"/edited\n")
	write(t, home+"/app/main.py", "sys.path.append(HERE / 'lib')\nimport helper, dep, extra\nfrom pkg.deep import code\nopen('"+home+"/log', 'a')\n")
	write(t, home+"/app/helper.py", "open(HERE / 'table.csv'); open('"+home+"/words'); run(['tool'])\n")
	env := envOf(home)
	env["PYTHONPATH"] = home + "/modules:" + home + "/dir"
	list := find(home, "~/venv/bin/python -u ~/app/main.py", env)
	for name, used := range want {
		if list.has(filepath.Join(home, name)) != used {
			t.Errorf("%s is listed: %t, want %t", name, !used, used)
		}
	}
}

func TestListHasWhatImportsLeadTo(t *testing.T) {
	const climb = "sys.path.insert(0, str(Path(__file__).parent.parent))\n"
	for _, c := range []struct{ line, main, module string }{
		{main: "from pkg.sub.u import V", module: "app/pkg/sub/u.py"},
		{main: "import os, pkg.sub.u as u", module: "app/pkg/sub/u.py"},
		{main: "from pkg import (\n  a,\n  sub,\n)", module: "app/pkg/sub/__init__.py"},
		{main: "from own.relative import *", module: "app/own/sub/u.py"},
		{main: "import own.absolute", module: "app/beside.py"},
		{main: climb + "from common.u import V", module: "common/u.py"},
		{main: "sys.path.append(HERE.parent / 'common')\nimport u", module: "common/u.py"},
		{main: "import paths, common.u", module: "common/u.py"},
		{line: "cd ~ && python3 -m src.app.m", module: "src/app/m.py"},
		{line: "cd ~ && python3 -umsrc.app.m", module: "src/app/m.py"},
		{line: "perl ~/app/main.py", main: "use My::Deep::U;", module: "app/My/Deep/U.pm"},
	} {
		home := newHome(t)
		for name, code := range map[string]string{
			"app/main.py": c.main, c.module: "open('" + home + "/words')", "app/paths.py": climb,
			"app/own/__init__.py": "", "app/own/relative/__init__.py": "from ..sub import u",
			"app/own/absolute/__init__.py": "import beside",
		} {
			write(t, filepath.Join(home, name), code)
		}
		list := find(home, cmp.Or(c.line, "python3 ~/app/main.py"), envOf(home))
		if !list.has(filepath.Join(home, c.module)) || !list.has(home+"/words") || len(list.Doubts) > 0 {
			t.Errorf("%+v: got the files %v and the doubts %q", c, list.Files, list.Doubts)
		}
	}
}

func TestALogCountsOnlyIfItMayBeRead(t *testing.T) {
	home := newHome(t)
	for code, counts := range map[string]bool{
		"logging.basicConfig(level=10, filename='~/log')":               false,
		"LOG = '~/log'\nhandler = RotatingFileHandler(LOG, maxBytes=9)": false,
		"LOG='~/log'; open(LOG,'a'); open(LOG, mode='a')":               false,
		"LOG='~/log'; open(LOG,'a'); open(LOG)":                         true,
		"LOG='~/log'; open(LOG,'a+')":                                   true,
		"logging.basicConfig(filename='~/log'); open('~/log')":          true,
		"open('~/log', 'w'); open('~/log', 'a'); open('~/log.1')":       false,
		"old = open('~/log').read(); open('~/log', 'w')":                true,
		"system('date >> ~/log; cat ~/log')":                            true,
		"FileHandler('~/log', 'a')":                                     false,
		"FileHandler('~/log', 'a'); open('~/log')":                      true,
		"load(filename='~/log')":                                        true,
	} {
		write(t, home+"/m.py", strings.ReplaceAll(code, "~", home))
		if find(home, "python3 ~/m.py", envOf(home)).has(home+"/log") != counts {
			t.Errorf("%s: the log counts: %t, want %t", code, !counts, counts)
		}
	}
}

func TestSharedMemoryHoldsOrdinaryFiles(t *testing.T) {
	file, err := os.CreateTemp("/dev/shm", "")
	if err != nil {
		t.Skip(err)
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if list := find("/nonexistent", "cat /dev/null "+file.Name(), nil); !list.has(file.Name()) || list.has("/dev/null") {
		t.Errorf("got the files %v", list.Files)
	}
}

func FuzzAnyLineCanBeFollowed(f *testing.F) {
	for _, line := range []string{`f() { f; }; f`, `declare -a x=(1 [2]=); ${x[@]:1}`, `sh -c`, `cd; set ""; env -C`, `a=$((`} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		list := find("/nonexistent", strings.ReplaceAll(line, "/", "_"), nil)
		for path := range list.Files {
			if !filepath.IsAbs(path) || !isKnown(path) {
				t.Errorf("%q is said to use %q", line, path)
			}
		}
	})
}
