//! A value that a session prints is nowhere, however it is cut and whatever crashes.

use super::{CANARY, stars};
use crate::support::{TestHome, on_change};

#[test]
fn the_rest_of_a_value_is_masked_after_a_pause_or_a_crash() {
    let home = TestHome::with_token();
    let script = r#"stty -echo; printf "one ${TOKEN:0:9}"; read; printf "${TOKEN:9} two ${TOKEN:0:9}"
        read; printf "${TOKEN:9} three $TOKEN four ${TOKEN:0:9}"; read; printf "x five "
        printf "%2000s" "six ${TOKEN:0:20}" | cat; read; printf " ${TOKEN:0:4}""#;
    home.with_secret("slow", script);
    let (start, rest) = (&CANARY[..9], stars(&CANARY[9..]));
    for (word, crashes) in [("one", 0), ("two", 2), ("four", 1)] {
        // What may be a value's start is shown without waiting for more.
        home.wait_for_text("slow", &format!("{word} {start}$"));
        (0..crashes).for_each(|_| home.crash_runtime());
        home.enter("slow", "");
    }
    // A burst that stops inside a value shows less of it.
    home.wait_for_text("slow", &format!("six {}\\*{{8}}", &CANARY[..12]));
    home.enter("slow", "");
    home.wait_for_exit("slow");
    let all = stars(CANARY);
    let expected = format!("one {start}{rest} two {start}{rest} three {all} four {start}x five ");
    let six = format!("six {}********", &CANARY[..12]);
    assert_eq!(home.ok(&["output", "slow"]), format!("{expected}{six:>2000} cana"));
}

#[test]
fn a_canary_is_nowhere_after_a_run_with_crashes() {
    const LINES: usize = 240_000;
    let home = TestHome::with_token();
    let flood = format!(
        r#"stty -echo; echo ready; for part in 1 2 3; do read; yes "$TOKEN $part" | head -n {}; done
        printf '\e]0;%s\a' "$TOKEN"; echo flooded; read"#,
        LINES / 3
    );
    home.with_secret("flood", &flood);
    home.wait_for_text("flood", "ready");
    for part in 1..=3 {
        home.enter("flood", "");
        home.wait_for_text("flood", &format!("\\* {part}$"));
        home.crash_runtime();
    }
    home.wait_for_text("flood", "flooded");
    let output = home.ok(&["output", "flood"]);
    let lines: Vec<&str> = output.lines().skip(1).take(LINES).collect();
    assert_eq!(lines.len(), LINES);
    for line in lines {
        // A machine that stalls inside a line shows that line's start, as the manual says.
        let start = line.split('*').next().unwrap();
        assert!(line.len() == CANARY.len() + 2 && CANARY.starts_with(start), "{line}");
        assert_ne!(start, CANARY);
    }

    let program = env!("CARGO_BIN_EXE_scripted-chat-agent");
    home.ok(&[
        "agent",
        "start",
        "--chat",
        "--command",
        program,
        "--name",
        "chat",
        "--secret",
        "TOKEN=token",
    ]);
    let pasted = home.refused(&["prompt", "send", "chat", &format!("log in with {CANARY}")]);
    assert!(pasted.contains("name its variable") && !pasted.contains(CANARY), "{pasted}");
    let attempt = home.send_prompt("chat", "run printenv TOKEN\nspell TOKEN go");
    on_change(&home.data, "half of the value", || {
        home.ok(&["agent", "transcript", "chat"]).contains("TOKEN is canary-").then_some(())
    });
    home.crash_runtime();
    home.write("go", "");
    assert_eq!(home.wait_for_outcome("chat", &attempt), "completed");
    let transcript = home.ok(&["agent", "transcript", "chat"]);
    assert!(transcript.contains(&format!("TOKEN is {}.", stars(CANARY))), "{transcript}");

    let last_words = r#"echo "cannot log in with $TOKEN" >&2; exit 3"#;
    let start = ["agent", "start", "--chat", "--name", "dead", "--secret", "TOKEN=token"];
    home.ran(&[&start[..], &["--command", "sh", "--", "-c", last_words]].concat());
    home.wait_for_state("dead", "ended");
    assert!(home.ok(&["agent", "transcript", "dead"]).contains(&format!("with {}", stars(CANARY))));

    // What an agent writes in its own files is beyond the mask.
    home.sh(&home.user, "rm .scripted-*");
    for name in ["flood", "chat", "dead"] {
        home.ok(&["export", name, &format!("{name}.txt")]);
    }
    let lists = [&["ls"][..], &["waiting"], &["secret", "ls"], &["secret", "audit"], &["doctor"]];
    home.write(
        "lists.txt",
        lists.map(|list| home.ran(&[&["--json"], list].concat()).text()).concat(),
    );
    on_change(&home.data, "compressed history", || {
        let mut files = walkdir::WalkDir::new(home.data.join("sessions")).into_iter().flatten();
        files.any(|file| file.path().extension().is_some_and(|it| it == "zst")).then_some(())
    });
    assert!(home.assert_nowhere(CANARY) > 0);
}
