//! The keyring, the encrypted file, and bad input.

use super::keyring::Keyring;
use super::{CANARY, SECOND, reversed, reversing};
use crate::support::{Terminal, TestHome};

#[test]
fn a_keyring_that_is_absent_or_locked_works_once_it_appears() {
    let (mut keyring, mut home) = (Keyring::absent(), TestHome::new());
    // The runtime starts before there is any desktop.
    home.ok(&["runtime", "start"]);
    let runtime = home.runtime_pid();
    home.wrapper = vec!["env".into(), format!("DBUS_SESSION_BUS_ADDRESS={}", keyring.address)];
    let absent = home.piped(&["secret", "set", "token"], CANARY.into()).refused();
    assert!(absent.contains("cannot reach the keyring") && absent.contains("\"file\""), "{absent}");
    assert_eq!(home.rows(&["secret", "ls"]).len(), 0);

    keyring.unlock();
    home.set_secret("token", SECOND);
    home.set_secret("token", CANARY);
    assert_eq!(
        (keyring.items(), &home.rows(&["secret", "ls"])[0]["store"]),
        (1, &"keyring".into())
    );
    home.with_secret("first", &reversing("TOKEN"));
    assert_eq!(home.last_line("first"), reversed(CANARY));

    keyring.lock();
    for command in [&["restart", "first"][..], &["secret", "rm", "token"]] {
        let locked = home.refused(command);
        assert!(locked.contains("is locked") && locked.contains("--unlock"), "{locked}");
    }
    home.ok(&["run", "--wait", "--", "true"]);

    keyring.unlock();
    // A caller with no desktop, as over SSH, gets the one that was last seen.
    home.wrapper.clear();
    home.ok(&["restart", "first"]);
    assert_eq!(home.last_line("first"), reversed(CANARY));
    home.assert_nowhere(CANARY);
    home.ok(&["secret", "rm", "token"]);
    assert_eq!((keyring.items(), home.runtime_pid()), (0, runtime));
    assert!(!home.data.join("secrets.enc").exists());
}

#[test]
fn a_wrong_passphrase_or_a_damaged_file_overwrites_nothing() {
    let home = TestHome::with_token();
    let file = home.data.join("secrets.enc");
    let whole = std::fs::read(&file).unwrap();
    let refusals = |cause: &str| {
        let before = std::fs::read(&file).unwrap();
        let set = home.piped(&["secret", "set", "other"], SECOND.into()).refused();
        let run = home.refused(&["run", "--secret", "TOKEN=token", "--", "true"]);
        for refusal in [set, run, home.refused(&["secret", "rm", "token"])] {
            assert!(refusal.contains(cause), "{refusal}");
        }
        assert!(home.ran(&["doctor"]).text().contains(cause));
        assert_eq!(std::fs::read(&file).unwrap(), before);
    };
    home.write("passphrase", "wrong horse\n");
    refusals("does not open");
    home.configure("[secrets]\nbackend = \"file\"\n");
    refusals("needs a passphrase");
    home.keep_secrets_in_a_file();
    std::fs::write(&file, &whole[..whole.len() - 1]).unwrap();
    refusals("is damaged");

    std::fs::write(&file, whole).unwrap();
    home.with_secret("mended", &reversing("TOKEN"));
    assert_eq!(home.last_line("mended"), reversed(CANARY));
    assert_eq!((home.rows(&["ls"]).len(), home.audit("")), (1, "set given".into()));
}

#[test]
fn a_value_is_typed_unseen_or_piped_and_never_quoted_back() {
    let home = TestHome::new();
    home.keep_secrets_in_a_file();
    let mut terminal = Terminal::run(&home, &["secret", "set", "token"]);
    terminal.wait_for("Value of token");
    terminal.press(&format!("{CANARY}é\x7f\r"));
    assert_eq!(terminal.finish(), 0);
    assert!(!terminal.written().contains(CANARY));
    home.with_secret("typed", &reversing("TOKEN"));
    assert_eq!(home.last_line("typed"), reversed(CANARY));
    let mut terminal = Terminal::run(&home, &["secret", "rotate", "token"]);
    terminal.wait_for("Value of token");
    terminal.press("a pasted key\rof two lines\r");
    assert_eq!(terminal.finish(), 0);
    home.with_secret("pasted", r#"printf %s "$TOKEN" | tr '\n ' /_"#);
    assert_eq!(home.last_line("pasted"), "a_pasted_key/of_two_lines/");

    let set = |name: &str, value: &[u8]| home.piped(&["secret", "set", name], value.into());
    assert!(set("empty", b"\n").refused().contains("is empty"));
    assert!(set("binary", b"a\0b").refused().contains("UTF-8"));
    assert!(set("huge", &[b'x'; 70_000]).refused().contains("64 KiB"));
    assert!(!set(&format!("token={SECOND}"), b"value").refused().contains(SECOND));
    let argument = home.ran(&["secret", "set", "token", SECOND]);
    assert!(argument.status == 2 && !argument.stderr.contains(SECOND), "{}", argument.stderr);
    assert!(home.set_secret("pin", "1234").contains("too short to mask"));
    assert!(home.piped(&["secret", "rotate", "new"], SECOND.into()).refused().contains("missing"));
    assert!(home.refused(&["run", "--secret", "PATH=token"]).contains("cannot hold a secret"));

    let once =
        |value: &str| home.piped(&["secret", "set", "once", "--request-id", "r"], value.into());
    (0..2).for_each(|_| _ = once(SECOND).ok());
    assert!(once(CANARY).refused().contains("conflicts"));
    assert_eq!(home.audit("once"), "set");
    let names = home.rows(&["secret", "ls"]).into_iter().map(|row| row["name"].clone());
    assert_eq!(names.collect::<Vec<_>>(), ["once", "pin", "token"]);
}
