#!/usr/bin/env bash
# Photographs the real window on a virtual display: screenshot.sh EXECUTABLES_FOLDER OUTPUT.png
set -euo pipefail

executables=$(cd "$1" && pwd)
output=$2
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)

finish() {
  kill "${window:-}" 2>/dev/null || true
  lumbridge runtime stop --kill-sessions >/dev/null || true
  kill "${display:-}" 2>/dev/null || true
  wait
  rm -rf "$scratch"
}

# Nothing of the caller's may show in the picture or be changed by it.
unset WAYLAND_DISPLAY LUMBRIDGE_TOKEN LUMBRIDGE_SESSION
export HOME=$scratch/home LUMBRIDGE_HOME=$scratch/state PATH=$executables:$PATH
export SHELL=/bin/bash LANG=C.UTF-8 WINIT_X11_SCALE_FACTOR=1 DBUS_SESSION_BUS_ADDRESS=disabled:
trap finish EXIT

project=$HOME/src/lumbridge
mkdir -p "$project" "$LUMBRIDGE_HOME"
git -C "$repository" ls-files -z | tar -C "$repository" --null -T - --ignore-failed-read -c | tar -C "$project" -x
cat >"$HOME/.bash_profile" <<PROFILE
PATH=$(printf %q "$executables"):\$PATH
PS1='\[\e[34m\]\W\[\e[0m\] \$ '
alias ls='ls --color=auto'
PROFILE
cp "$HOME/.bash_profile" "$HOME/.bashrc"
cat >"$HOME/.vimrc" <<'VIMRC'
syntax on
set number nowrap noswapfile background=dark laststatus=2 title titlestring=%t shortmess+=F
highlight LineNr ctermfg=8
highlight Comment ctermfg=8
highlight SpecialComment ctermfg=8
highlight Statement ctermfg=5
highlight Type ctermfg=6
highlight Constant ctermfg=2
highlight StatusLine cterm=none ctermfg=7 ctermbg=0
VIMRC
cat >"$HOME/htoprc" <<'HTOPRC'
fields=0 39 46 49 1
hide_userland_threads=1
show_program_path=0
highlight_base_name=1
header_margin=0
column_meters_0=CPU Memory
column_meter_modes_0=1 1
column_meters_1=LoadAverage Swap
column_meter_modes_1=2 1
HTOPRC
printf '[appearance]\ncolor_scheme = "dark"\n' >"$LUMBRIDGE_HOME/config.toml"

mkfifo "$scratch/display"
Xvfb -displayfd 3 -screen 0 1840x860x24 -nolisten tcp 3>"$scratch/display" 2>/dev/null &
display=$!
DISPLAY=:$(head -n 1 "$scratch/display")
export DISPLAY

cd "$project"
start() { lumbridge run --detach --name "$@" >/dev/null; }
start shell
start editor -- vim crates/screen/src/style.rs
start docs-search
start checksums -- sha256sum Cargo.lock
own=$( (lumbridge runtime status --json; lumbridge ls --json) | grep -Eo 'pid":[0-9]+' | cut -d: -f2 | paste -sd,)
start htop --env "HTOPRC=$HOME/htoprc" -- htop --delay 100 --pid "$own"
lumbridge layout apply <<'PLAN'
[{"command": "open", "panel": "editor"},
 {"command": "open", "panel": "shell"},
 {"command": "split", "panel": "htop", "side": "below"},
 {"command": "open", "panel": "docs/layout.md"},
 {"command": "resize", "panel": "editor", "width": 108},
 {"command": "resize", "panel": "docs/layout.md", "width": 92},
 {"command": "select", "panel": "shell"}]
PLAN

lumbridge-ui &
window=$!
id=$(timeout 60 xdotool search --sync --name '^shell - Lumbridge$')
xdotool windowsize --sync "$id" 1840 860 windowfocus --sync "$id" mousemove 100 700

# Returns once the picture has held still for a second.
settle() {
  local before='' now
  for _ in $(seq 30); do
    now=$(import -window "$id" rgb:- | cksum)
    [ "$now" = "$before" ] && return
    before=$now
    sleep 1
  done
  echo "error: the window did not come to rest" >&2
  return 1
}

settle
lumbridge send docs-search --enter "grep -c keeper docs/*.md; printf '\\a'"
for line in 'ls crates' 'lumbridge layout' 'lumbridge history checksums | cut -c 1-40'; do
  xdotool type "$line"
  xdotool key Return
  settle
done
cd "$OLDPWD"
import -window "$id" -strip -define png:exclude-chunks=date,time "$output"
echo "wrote $output"
