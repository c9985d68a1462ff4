package printable

import "testing"

func TestEscaping(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line("plain \"é\" 中文 \\"), "plain \"é\" 中文 \\"},
		{Line("a\tb\r\n\x1b[2J\xff\u009b\u202e"), `a\tb\r\n\x1b[2J\xff\u009b\u202e`},
		{Lines([]byte("a\tb\r\n")), "a\tb\\r\n"},
		{Short("abc", 3), "abc"},
		{Short("ab中文", 4), "ab..."},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
