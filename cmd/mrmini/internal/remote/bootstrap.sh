# shellcheck shell=bash disable=SC2154,SC2015
# Becomes the agent. The launcher sets root, name, size, system, mode and marker. The braces make
# bash read all of this before it runs any, so what follows on standard input is left unread.
{
	found=$(uname -sm)
	[[ $found = "$system" ]] || { echo "it is $found, and this mrmini is for $system" >&2; exit 90; }

	root=${root:-${XDG_STATE_HOME:-$HOME/.local/state}/mrmini/agent}
	root=${root/#\~\//$HOME/}
	[[ $root = /* ]] || root=$HOME/$root
	(umask 077 && mkdir -p "$root/bin") || exit 91
	[[ -O $root && -O $root/bin ]] || { echo "$root is another user's" >&2; exit 91; }

	binary=$root/bin/$name/mrmini
	is_whole() { [[ -f $1 && $(wc -c <"$1") -eq $size ]]; }
	if ! is_whole "$binary"; then
		part=$binary.$HOSTNAME.$$.$RANDOM # Hosts may share the directory.
		echo "$marker\"send\""
		mkdir -p "$root/bin/$name" && head -c "$size" >"$part" && is_whole "$part" && chmod 700 "$part" && mv -f "$part" "$binary" ||
			{ rm -f "$part"; exit 91; }
	fi
	[[ -x $binary ]] || { echo "$root does not allow programs, as on a noexec mount" >&2; exit 92; }
	exec "$binary" agent "$mode" "$root"
}
