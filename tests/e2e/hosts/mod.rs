//! The link to another host: making it, keeping it, and installing over it.

pub mod bad_input;
mod install;
mod link;
mod questions;

use crate::support::{TestHome, finish};

/// Adds a host that `script` leads to. It is given the far command as its arguments.
#[track_caller]
fn add_via(near: &TestHome, name: &str, script: &str, flags: &[&str]) {
    let folder = near.write(&format!("ways/{name}"), script).with_file_name("");
    let mut add =
        near.command(&[&["host", "add", name, "--via", &format!("sh {name}")], flags].concat());
    finish(add.current_dir(folder).spawn().unwrap()).ok();
}

/// For `add_via`: another instance on this machine.
fn into(far: &TestHome) -> String {
    let (user, data, bin) = (far.user.display(), far.data.display(), far.bin.display());
    format!("env HOME={user} LUMBRIDGE_HOME={data} PATH={user}/bin:{bin}:/usr/bin:/bin \"$@\"")
}

/// Connects, which must fail for this cause and in these words, and returns the error.
#[track_caller]
fn assert_fails(near: &TestHome, name: &str, (state, cause): (&str, &str), words: &str) -> String {
    let error = near.refused(&["host", "connect", name]);
    assert!(error.contains(words), "{error}");
    let host = near.host(name);
    assert_eq!(
        (host["state"].as_str(), host["cause"].as_str()),
        (Some(state), Some(cause)),
        "{host}"
    );
    error
}
