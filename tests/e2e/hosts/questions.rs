//! What ssh asks reaches the user, and is never answered for them.

use super::{add_via, assert_fails, into};
use crate::support::{Far, Terminal, TestHome};

#[test]
fn a_new_host_key_and_a_passphrase_are_asked_in_the_terminal() {
    let (far, near) = (Far::new(), TestHome::new());
    std::fs::remove_file(far.folder.join("known_hosts")).unwrap();
    far.make_key("key", "open sesame");
    std::fs::write(far.folder.join("authorized_keys"), far.read("key.pub")).unwrap();
    far.offer_to(&near, "box", &[]);
    assert_fails(&near, "box", ("blocked", "question"), "Host key verification failed");

    let mut terminal = Terminal::run(&near, &["host", "connect", "box"]);
    terminal.wait_for("key fingerprint is SHA256:");
    terminal.press("no\r");
    assert_eq!(terminal.finish(), 1);
    assert_eq!(
        (near.host("box")["cause"].as_str(), &far.read("known_hosts")[..]),
        (Some("host_key"), "")
    );

    // Ctrl-C leaves the terminal as it was, and nobody to answer.
    let mut terminal = Terminal::run(&near, &["host", "connect", "box"]);
    terminal.wait_for("continue connecting");
    terminal.press("yes\r");
    terminal.wait_for("Enter passphrase for key");
    terminal.press("\x03");
    assert_eq!(terminal.finish(), 130);
    assert_eq!(near.wait_for_host("box", "blocked").error.unwrap().cause, "question");

    let mut terminal = Terminal::run(&near, &["host", "connect", "box"]);
    terminal.wait_for("Enter passphrase for key");
    terminal.press("wrong\r");
    terminal
        .wait_until("a second try", |screen| screen.contents().matches("passphrase").count() == 2);
    terminal.press("open sesame\r");
    assert_eq!(terminal.finish(), 0);
    assert_eq!(near.host("box")["state"], "ready");
    assert!(
        !terminal.written().contains("sesame") && !near.ok(&["runtime", "logs"]).contains("sesame")
    );
}

#[test]
fn a_second_factor_is_never_sent_empty() {
    let (far, other, near) = (Far::new(), TestHome::new(), TestHome::new());
    let rules = "LogLevel VERBOSE\nPermitRootLogin yes\nPasswordAuthentication yes\nAuthenticationMethods publickey,password";
    far.configure_sshd("/usr/bin:/bin", rules);
    far.offer_to(&near, "box", &[]);
    assert_fails(&near, "box", ("blocked", "question"), "password:");
    let mut terminal = Terminal::run(&near, &["host", "connect", "box"]);
    terminal.wait_for("password:");
    terminal.press("\x04");
    assert_eq!(terminal.finish(), 1);
    assert_eq!(near.host("box")["cause"], "authentication");
    assert!(
        far.read("log").contains("Partial publickey")
            && !far.read("log").contains("Failed password")
    );

    let script = format!("[ \"$($SSH_ASKPASS '(ada@box) Code:')\" = 123456 ] && {}", into(&other));
    add_via(&near, "coded", &script, &["--no-connect"]);
    let mut terminal = Terminal::run(&near, &["host", "connect", "coded"]);
    terminal.wait_for("Code:");
    terminal.press("123456\r");
    assert_eq!(terminal.finish(), 0);
}
