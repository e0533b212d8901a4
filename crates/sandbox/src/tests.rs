//! Plans as text. `tests/e2e/sandbox` runs them.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::sockets::Listening;
use crate::{Access, Plan, Platform, Request, State, bubblewrap, seatbelt};

/// A home with a key, and a repository with one worktree, as git would lay them out.
fn scene() -> (tempfile::TempDir, PathBuf, Request) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let files = [
        ("home/.ssh/id", String::new()),
        ("home/.agent/settings.json", String::new()),
        ("data/run/token", String::new()),
        ("data/a \"b\"/.git", format!("gitdir: {}/main/.git/worktrees/a\n", root.display())),
        ("main/.git/worktrees/a/gitdir", format!("{}/data/a \"b\"/.git\n", root.display())),
        ("main/.git/packed-refs", "1234 refs/heads/old/main\nabcd refs/heads/main\n".into()),
    ];
    for (name, text) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    let request = Request {
        worktree: root.join("data/a \"b\""),
        branches: vec!["refs/heads/main".into()],
        home: root.join("home"),
        own_folder: root.join("data/run/own"),
        secret: vec![root.join("data")],
        state: State {
            writable: vec![root.join("home/.agent")],
            protected: vec![root.join("home/.agent/settings.json")],
            ..State::default()
        },
        ..Request::default()
    };
    (folder, root, request)
}

fn text(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into_owned()).collect()
}

#[test]
fn the_seatbelt_profile_names_paths_only_as_parameters_and_the_deepest_rule_comes_last() {
    let (_folder, root, request) = scene();
    let profile_of = |request: &Request| {
        let plan = Plan::new(request, Platform::MacOs).unwrap();
        let words = text(&seatbelt::arguments(&plan, &root.join("data/run/runtime.sock")));
        let mut profile = words[words.len() - 2].clone();
        assert!(!profile.contains(root.to_str().unwrap()));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
        for (name, path) in words.iter().filter_map(|word| word.strip_prefix('P')?.split_once('='))
        {
            let path = path.replace(root.to_str().unwrap(), "");
            profile = profile.replace(&format!("(param \"P{name}\")"), &path);
        }
        profile
    };
    let profile = profile_of(&request);
    let write = "(allow file-read* file-write* network-bind network-outbound (subpath";
    let mut rest = &profile[..];
    for rule in [
        "(deny default)",
        "(deny file-read* file-write* network-outbound (subpath /data))",
        &format!("{write} /data/a \"b\"))"),
        "(deny file-write* (subpath /data/a \"b\"/.git))",
        &format!("{write} /data/run/own/tmp))"),
        &format!("{write} /home/.agent))"),
        "(deny file-write* (subpath /home/.agent/settings.json))",
        // It does not exist yet.
        "(deny file-read* file-write* network-outbound (subpath /home/.aws))",
        "(deny file-read* file-write* network-outbound (subpath /home/.ssh))",
        "(deny file-write* (subpath /main/.git))",
        &format!("{write} /main/.git/refs/heads))"),
        "(deny file-write* (subpath /main/.git/refs/heads/main))",
        "(deny file-write* (subpath /main/.git/worktrees/a/commondir))",
        "(deny file-write-unlink (literal /main/.git/refs/heads))",
        "(allow file-read* network-outbound (literal /data/run/runtime.sock))",
    ] {
        rest = rest
            .split_once(rule)
            .unwrap_or_else(|| panic!("{rule} is not in its place:\n{profile}"))
            .1;
    }
    assert!(!profile.contains("(remote ip)"));
    assert!(profile_of(&Request { network: true, ..request }).contains("(remote ip)"));
}

#[test]
fn a_packed_base_gets_a_file_to_mount_on_and_folders_above_a_rule_are_pinned() {
    let (_folder, root, mut request) = scene();
    request.branches.push("refs/heads/old/main".into());
    let words = text(&bubblewrap::arguments(&Plan::new(&request, Platform::Linux).unwrap(), &root));
    let words = words.join(" ").replace(root.join("main/.git/").to_str().unwrap(), "");
    assert_eq!(fs::read_to_string(root.join("main/.git/refs/heads/main")).unwrap(), "abcd\n");
    let old =
        "--bind refs/heads/old refs/heads/old --ro-bind refs/heads/old/main refs/heads/old/main";
    assert!(words.contains(old) && words.contains("--unshare-net"), "{words}");
}

#[test]
fn a_git_file_that_its_repository_does_not_know_opens_nothing() {
    let (_folder, root, request) = scene();
    let inner = request.worktree.join("inner");
    fs::create_dir(&inner).unwrap();
    fs::copy(request.worktree.join(".git"), inner.join(".git")).unwrap();
    let plan = Plan::new(&Request { worktree: inner, ..request }, Platform::Linux).unwrap();
    assert_ne!(*plan.policy.of(&root.join("main/.git/worktrees/a/HEAD")), Access::Write);
    assert_ne!(*plan.policy.of(&root.join("main/.git/objects")), Access::Write);
}

#[test]
fn a_home_is_never_the_worktree_and_lumbridges_data_cannot_be_chosen() {
    let (_folder, root, request) = scene();
    let plan = |worktree: &Path| {
        let (worktree, writable) = (worktree.to_owned(), vec![root.join("data")]);
        Plan::new(&Request { worktree, writable, ..request.clone() }, Platform::Linux)
    };
    for worktree in [&root.join("home"), &root] {
        let policy = plan(worktree).unwrap().policy;
        assert_eq!(*policy.of(&root.join("home/.profile")), Access::Read);
        assert_eq!(*policy.of(&root.join("data/run/token")), Access::Hidden);
    }
    assert!(plan(&root.join("home/.ssh")).unwrap_err().message.starts_with("a sandbox hides"));
}

#[test]
fn listening_sockets_are_read_from_the_kernels_list() {
    let listening = Listening::parse(
        "Num       RefCount Protocol Flags    Type St Inode Path\n\
         0000000000000000: 00000002 00000000 00010000 0001 01   101 /srv/my app.sock\n\
         0000000000000000: 00000003 00000000 00000000 0001 03 20102 /srv/connected\n\
         0000000000000000: 00000002 00000000 00010000 0001 01 20103 @/tmp/.X11-unix/X0\n",
    );
    assert_eq!(listening.paths, [Path::new("/srv/my app.sock")]);
    assert_eq!(listening.desktop_socket(), Some("@/tmp/.X11-unix/X0"));
}
