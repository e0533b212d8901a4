//! A policy as a profile for macOS's `sandbox-exec`. It has never been run on a Mac.

use std::ffi::OsString;
use std::path::Path;

use crate::{Access, Plan};

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The window server, the pasteboard, Apple events, launchd's jobs and the keychain are not among
/// the services. Of several rules that match, the last decides.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork pseudo-tty sysctl-read ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow user-preference-read)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow file-read*)
(allow file-write* file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx")
  (subpath "/dev/fd"))
(deny file-read-data (regex #"^/dev/ttys"))
(allow file-ioctl (regex #"^/dev/ttys"))
(allow file-read* file-write* (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow system-socket)
"#;

const NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-inbound network-bind (local ip))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))
"#;

/// The command follows. Paths are parameters, so that none can be taken for part of the profile.
pub fn arguments(plan: &Plan, runtime_socket: &Path) -> Vec<OsString> {
    let (mut profile, mut words) = (BASE.to_owned(), Vec::<OsString>::new());
    let mut parameter = |path: &Path| {
        let name = format!("P{}", words.len() / 2);
        let mut definition = OsString::from(format!("{name}="));
        definition.push(path);
        words.extend(["-D".into(), definition]);
        format!("(param \"{name}\")")
    };
    if plan.policy.network {
        profile.push_str(NETWORK);
    }
    for (path, access) in plan.policy.rules() {
        let below = format!("(subpath {})", parameter(path));
        profile += &match access {
            Access::Write => {
                format!("(allow file-read* file-write* network-bind network-outbound {below})\n")
            }
            Access::Read => format!("(allow file-read* {below})\n(deny file-write* {below})\n"),
            // The folders above what is shown in it can still be walked through.
            _ => format!(
                "(deny file-read* file-write* network-outbound {below})\n\
                 (allow file-read-metadata (require-all {below} (vnode-type DIRECTORY SYMLINK)))\n"
            ),
        };
    }
    for folder in plan.policy.pins() {
        profile += &format!("(deny file-write-unlink (literal {}))\n", parameter(&folder));
    }
    let socket = parameter(runtime_socket);
    profile += &format!("(allow file-read* network-outbound (literal {socket}))\n");
    words.extend(["-p".into(), profile.into(), "--".into()]);
    words
}
