package script

import "testing"

func TestKillsAreFoundWhereverTheyMayRun(t *testing.T) {
	for text, want := range map[string]struct{ signal, sigkill bool }{
		`kill -9 $!`:                {true, true},
		`pkill -SIGKILL helper`:     {false, true},
		`xargs kill -s kill`:        {true, true},
		`jobs -p | xargs /bin/kill`: {true, false},
		`trap 'kill "$pid"' EXIT`:   {true, false},
		`sh -c "true && kill %1"`:   {true, false},
		`kill -- -98`:               {true, false},
		`kill  -0 $!`:               {false, false},
		`echo skill -9 killer`:      {false, false},
	} {
		if signal, sigkill := sendsSignal.MatchString(text), sendsKill.MatchString(text); signal != want.signal || sigkill != want.sigkill {
			t.Errorf("%s: found a signal: %t, and SIGKILL: %t; want %+v", text, signal, sigkill, want)
		}
	}
}
