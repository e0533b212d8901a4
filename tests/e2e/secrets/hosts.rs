//! Another host gets only what it was granted, and keeps it only in memory.

use super::{CANARY, SECOND, reversed, reversing, stars};
use crate::support::{Far, TestHome, on_change};

#[test]
fn a_host_is_lent_what_it_was_granted_on_every_link_until_it_is_revoked() {
    let (near, far) = (TestHome::with_token(), Far::new());
    near.set_secret("private", "never-granted-to-anyone");
    far.add_to(&near, "box");
    let script = format!("echo $TOKEN; {}", reversing("TOKEN"));
    let run = |home: &TestHome, host: &str, name: &str| {
        let secret = format!("TOKEN={name}");
        home.ran(&["run", "--host", host, "--wait", "--secret", &secret, "--", "sh", "-c", &script])
    };
    let shown = |value| format!("{}\r\n{}\r\n", stars(value), reversed(value));
    assert!(run(&near, "box", "token").refused().contains("secret grant token --host"));

    near.ok(&["secret", "grant", "token", "--host", "box"]);
    assert_eq!(run(&near, "box", "token").ok(), shown(CANARY));
    assert!(run(&near, "box", "private").refused().contains("is missing"));
    let there = near.rows(&["secret", "ls", "--host", "box"]);
    assert_eq!((there.len(), &there[0]["store"]), (1, &"lent".into()));

    near.relink("box", || far.home.crash_runtime());
    assert_eq!(run(&near, "box", "token").ok(), shown(CANARY));
    // The lender records it only after the host has the value.
    on_change(&near.data, "the second loan", || {
        (near.audit("token") == "set granted lent lent").then_some(())
    });
    near.set_secret("token", SECOND);
    assert_eq!(run(&near, "box", "token").ok(), shown(SECOND));

    // Its work goes on with the laptop off, and a revocation reaches it with the next link.
    far.down();
    near.wait_for_host("box", "recovering");
    let revoked = near.ran(&["secret", "revoke", "token", "--host", "box"]);
    assert!(revoked.status == 0 && revoked.stderr.contains("is away"), "{}", revoked.stderr);
    assert_eq!(run(&far.home, "local", "token").ok(), shown(SECOND));
    far.up();
    near.ok(&["host", "connect", "box"]);
    on_change(&far.home.data, "the revocation", || {
        far.home.rows(&["secret", "ls"]).is_empty().then_some(())
    });
    assert!(run(&near, "box", "token").refused().contains("is missing"));
    assert_eq!(near.audit("token"), "set granted lent lent rotated lent revoked");

    near.ok(&["secret", "grant", "token", "--host", "box"]);
    near.ok(&["host", "forget", "box"]);
    assert!(run(&far.home, "local", "token").refused().contains("is missing"));
    for home in [&near, &far.home] {
        [CANARY, SECOND].into_iter().for_each(|value| _ = home.assert_nowhere(value));
    }
}
