//! Work on another host, over a real sshd: routing, resuming, the mirror and tombstones.

mod calls;
mod deletions;
mod links;

use crate::support::{Far, TestHome};

/// A machine with the host `box`, which has the project `shop`.
fn with_shop() -> (TestHome, Far) {
    let (near, far) = (TestHome::new(), Far::new());
    far.home.make_shop("SHOP");
    far.add_to(&near, "box");
    near.ok(&["project", "add", "shop", "--host", "box"]);
    (near, far)
}

fn far_script(near: &TestHome, name: &str, script: &str) -> String {
    near.ok(&["run", "--host", "box", "--name", name, "--", "bash", "-c", script]).trim().into()
}

fn go_away(near: &TestHome, far: &Far) {
    far.down();
    near.wait_for_host("box", "recovering");
}

fn come_back(near: &TestHome, far: &Far) {
    far.up();
    near.ok(&["host", "connect", "box"]);
}

fn names(near: &TestHome, list: &[&str]) -> Vec<String> {
    near.rows(list).iter().map(|row| row["name"].as_str().unwrap().to_owned()).collect()
}
