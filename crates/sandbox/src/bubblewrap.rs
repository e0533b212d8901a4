//! A plan as bubblewrap's arguments.

use std::ffi::OsString;
use std::path::Path;

use crate::{Access, Plan, Policy};

/// Root would keep its capabilities unless told otherwise. There is no `--new-session`, which would
/// take the terminal away: the first process inside filters what that option guards against.
const ISOLATION: [&str; 8] = [
    "--unshare-user",
    "--unshare-pid",
    "--unshare-ipc",
    "--unshare-uts",
    "--unshare-cgroup-try",
    "--as-pid-1",
    "--cap-drop",
    "ALL",
];
const SYSTEM: [&str; 7] = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];

/// For a trial that shows whether this system gives a sandbox at all. The command follows.
pub fn trial(network: bool) -> Vec<OsString> {
    let network = (!network).then_some("--unshare-net");
    ISOLATION.into_iter().chain(network).chain(SYSTEM).map(Into::into).collect()
}

/// The command follows. Values stay out of it: the environment is inherited.
pub fn arguments(plan: &Plan, cwd: &Path) -> Vec<OsString> {
    let mut words = trial(plan.policy.network);
    mounts(&plan.policy, &mut words);
    for name in Plan::UNSET_VARIABLES {
        words.extend(["--unsetenv", name].map(Into::into));
    }
    words.extend(["--chdir".into(), cwd.into(), "--".into()]);
    words
}

fn mounts(policy: &Policy, words: &mut Vec<OsString>) {
    // A mount point cannot be renamed.
    let mut pinned = policy.clone();
    policy.pins().into_iter().for_each(|folder| pinned.set(folder, Access::Write));
    let mut sealed = Vec::new();
    for (path, access) in pinned.rules() {
        let (options, source): (&[&str], _) = match access {
            Access::Read => (&["--ro-bind"], Some(path)),
            Access::Write => (&["--bind"], Some(path)),
            Access::ReadFrom(source) => (&["--ro-bind"], Some(source.as_path())),
            Access::WriteFrom(source) => (&["--bind"], Some(source.as_path())),
            Access::Link(target) => (&["--symlink"], Some(target.as_path())),
            // Devices are off on such a mount, so it cannot be opened.
            Access::HiddenFile => (&["--ro-bind"], Some(Path::new("/dev/null"))),
            Access::Scratch => (&["--tmpfs"], None),
            Access::Hidden if policy.has_rules_below(path) => {
                sealed.extend(["--remount-ro".into(), path.into()]);
                (&["--tmpfs"], None)
            }
            Access::Hidden => (&["--perms", "0000", "--tmpfs"], None),
        };
        words.extend(options.iter().map(Into::into));
        words.extend(source.into_iter().chain([path]).map(Into::into));
    }
    words.extend(sealed);
}
