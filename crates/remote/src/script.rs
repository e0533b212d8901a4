//! What `/bin/sh` is told to do on the far host.
//!
//! A shell may read ahead, so each script is one compound command, and nothing more is sent until
//! it has answered with a marker.

use crate::Route;
use crate::marker::PREFIX;

/// Where a `lumbridge` may be that a login's PATH would find, and the PATH of ssh does not.
const USUAL_FOLDERS: &str = r#""$HOME/.local/bin" "$HOME/.cargo/bin" /opt/homebrew/bin /home/linuxbrew/.linuxbrew/bin "$HOME/.nix-profile/bin""#;

/// One executable on its way to the far host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parcel {
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: String,
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `~` and a relative path start in the far user's home.
fn path(text: &str) -> String {
    match text.strip_prefix("~/").or((text == "~").then_some(".")) {
        None if text.starts_with('/') => quoted(text),
        relative => format!("\"$HOME\"/{}", quoted(relative.unwrap_or(text))),
    }
}

/// Sets `data` as `Home::from_env` would, and says which system this is.
fn opening(route: &Route) -> String {
    let home = route.remote_home.as_ref();
    let home = home.map(|home| format!("LUMBRIDGE_HOME={}; export LUMBRIDGE_HOME", path(home)));
    format!(
        r#"PATH=${{PATH:+$PATH:}}/usr/local/bin:/usr/bin:/bin; export PATH
say() {{ printf '\n%s %s\n' {PREFIX} "$*"; }}
system=$(uname -sm); say shell "$system"
{}
case $system in
  Darwin*) data="$HOME/Library/Application Support/ai.karti.lumbridge";;
  *) case ${{XDG_DATA_HOME-}} in /*) data=$XDG_DATA_HOME/lumbridge;; *) data=$HOME/.local/share/lumbridge;; esac;;
esac
data=${{LUMBRIDGE_HOME:-$data}}"#,
        home.unwrap_or_default()
    )
}

/// Finds `lumbridge` and becomes `lumbridge remote connect --stdio`.
pub fn connect(route: &Route, unless_stopped: bool) -> String {
    let find = match &route.remote_bin {
        Some(bin) if bin.contains('/') => format!("wanted={}; bin=$wanted", path(bin)),
        Some(bin) => format!("wanted={}; bin=$(command -v \"$wanted\")", quoted(bin)),
        None => format!(
            r#"wanted=; bin=$data/bin/lumbridge
[ -x "$bin" ] || bin=$(command -v lumbridge)
for folder in {USUAL_FOLDERS}; do [ -x "$bin" ] || bin=$folder/lumbridge; done"#
        ),
    };
    format!(
        r#"{{
{}
{find}
[ -e "$bin" ] || {{ say missing "$wanted"; exit 127; }}
say found "$bin"
exec "$bin" remote connect --stdio{}
}}
"#,
        opening(route),
        if unless_stopped { " --unless-stopped" } else { "" }
    )
}

/// The first half of an install: the system, and how many KiB are free. The shell stays.
pub fn probe(route: &Route) -> String {
    format!(
        r#"{{
{}
(umask 077; mkdir -p "$data") || exit 1
say room "$(df -Pk "$data" 2>/dev/null | sed -n 's/.* \([0-9][0-9]*\)  *[0-9][0-9]*%.*/\1/p')"
}}
"#,
        opening(route)
    )
}

/// The second half. Each parcel is sent when it is asked for. The installed executables are not
/// touched until all have arrived, match their hashes and run.
pub fn install(route: &Route, parcels: &[Parcel]) -> String {
    let takes = parcels
        .iter()
        .map(|Parcel { name, bytes, sha256 }| format!("take {name} {bytes} {sha256}\n"));
    let link = match (&route.remote_bin, &route.remote_home) {
        (Some(bin), _) if bin.contains('/') => format!(" --link {}", path(bin)),
        (None, None) => format!(" --link {}", path(".local/bin/lumbridge")),
        _ => String::new(),
    };
    format!(
        r#"{{
stage=$data/bin.new.$$
trap 'rm -rf "$stage"' EXIT; trap 'exit 1' HUP INT PIPE TERM
rm -rf "$stage"; mkdir "$stage" || exit 1
digest() {{ sha256sum || shasum -a 256 || openssl dgst -sha256; }} 2>/dev/null
fail() {{ rm -rf "$stage"; say "$@"; exit 1; }}
take() {{
  say send "$1"
  head -c "$2" >"$stage/$1" || exit 1
  case $(digest <"$stage/$1") in *"$3"*) ;; '') fail unhashed;; *) fail damaged "$1";; esac
  chmod 755 "$stage/$1" || exit 1
}}
{}for name in lumbridge lumbridge-runtime; do
  case $("$stage/$name" --version </dev/null) in "$name "*) ;; *) fail unfit "$name";; esac
done
"$stage/lumbridge" remote activate{link} </dev/null
exit
}}
"#,
        takes.collect::<String>()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_text() {
        assert_eq!(path("/a b/it's $(x)"), r"'/a b/it'\''s $(x)'");
        assert_eq!(path("~/a"), "\"$HOME\"/'a'");
        assert_eq!(path("-a"), "\"$HOME\"/'-a'");
    }
}
