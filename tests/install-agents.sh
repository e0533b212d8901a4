#!/usr/bin/env bash
# Installs pinned copies of the real agents for the tests, and links their commands into DIR/bin.
# Usage: install-agents.sh DIR [NAME...]    With no NAME, all four. Each comes with its ACP adapter.
# What is there already is kept.
set -euo pipefail

package() {
    case $1 in
        node) echo node@24.11.1 ;; # The adapters need a newer one than most systems have.
        claude) echo @anthropic-ai/claude-code@2.1.358 ;;
        codex) echo @openai/codex@0.177.3 ;;
        gemini) echo @google/gemini-cli@0.72.0 ;;
        opencode) echo opencode-ai@1.19.5 ;;
        claude-agent-acp) echo @agentclientprotocol/claude-agent-acp@0.101.0 ;;
        codex-acp) echo @agentclientprotocol/codex-acp@2.13.0 ;;
        *) echo "error: no agent is called $1" >&2; return 2 ;;
    esac
}

mkdir -p "${1:?usage: install-agents.sh DIR [NAME...]}/bin"
root=$(cd "$1" && pwd)
shift
[ $# -gt 0 ] || set -- claude codex gemini opencode
for name; do
    case $name in
        claude) set -- "$@" claude-agent-acp ;;
        codex) set -- "$@" codex-acp ;;
    esac
done
command -v npm >/dev/null || "$(dirname "$0")/../packaging/install-packages.sh" npm
export PATH=$root/bin:$PATH

for name in node "$@"; do
    pinned=$(package "$name")
    folder=$root/$name
    [ "$(cat "$folder/installed" 2>/dev/null)" != "$pinned" ] || continue
    echo "Installing $pinned" >&2
    rm -rf "$folder" "${root:?}/bin/$name"
    mkdir -p "$folder"
    # These packages put their native programs in place from install scripts.
    npm install --prefix "$folder" --no-package-lock --no-audit --no-fund --ignore-scripts=false \
        --loglevel error "$pinned" >&2
    ln -s "../$name/node_modules/.bin/$name" "$root/bin/$name"
    [ -x "$root/bin/$name" ] || { echo "error: $pinned has no command $name" >&2; exit 1; }
    echo "$pinned" >"$folder/installed"
done
