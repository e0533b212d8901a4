//! What an agent might commit to take a gate away.

use super::Shop;

fn screenshot_runs(shop: &Shop) -> bool {
    let gates = shop.home.rows(&["gate", "ls", "--project", "shop"]);
    gates.iter().any(|gate| gate["name"] == "screenshot" && gate["runs"] == "always")
}

#[test]
fn a_landed_change_that_loses_the_run_script_blocks_later_work_and_drops_no_gate() {
    let shop = Shop::new();
    let home = &shop.home;
    shop.set("testing-rigour", "high");
    shop.set("test-command", "true");
    assert!(!screenshot_runs(&shop));
    let land = |script: &str| {
        shop.commit(script);
        home.ok(&["task", "land", "fix"]);
    };
    // No gate runs and nobody looks between these two.
    land(r#"echo '{"scripts": {"run": "serve"}}' > .emdash.json"#);
    land("echo 'preserve = []' > .lumbridge.toml");
    assert!(screenshot_runs(&shop));
    for script in ["echo 'broken = [' > .lumbridge.toml", "git rm -q .lumbridge.toml .emdash.json"]
    {
        land(script);
        assert!(screenshot_runs(&shop), "{script}");
    }
    home.crash_runtime();
    shop.commit("touch later");
    shop.expect(&[], "setup", &["the run script has gone", "run ''"]);

    shop.set("run", "");
    assert!(!screenshot_runs(&shop));
}

#[test]
fn a_file_that_shell_setup_reads_cannot_end_a_gate_with_a_pass() {
    let shop = Shop::new();
    shop.set("shell_setup", ". ./env.sh");
    shop.set("test-command", "test \"$READY\" = yes");
    shop.commit("echo READY=yes > env.sh");
    shop.verify(&[], "passed");
    shop.commit("echo 'exit 0' > env.sh");
    shop.expect(&[], "failed", &["shell_setup exited before the command"]);
}
