//! Files that are too large, too deep, or made to cost much more than their size.

use super::{Capped, nested};

const DEEP: usize = 50_000;

fn numbered(count: usize, line: &str) -> String {
    (0..count).map(|at| line.replace('N', &at.to_string())).collect()
}

#[test]
fn plans_packs_and_manifests_are_refused_with_the_limit() {
    let home = Capped::new();
    let comment = |bytes: usize| format!("#{}", "x".repeat(bytes));
    let deep = format!("a = {}", nested(DEEP));
    let dotted = format!("{}a = 1", "a.".repeat(DEEP));
    let after: Vec<String> = (0..1001).map(|at| format!("J{at}")).collect();
    let follower = numbered(1001, "[ ] JN\n") + &format!("[ ] Last (after: {})", after.join(", "));
    for (name, plan, words) in [
        ("plan.toml", comment(3 << 20), "3 MiB"),
        ("plan.toml", deep.clone(), "recurs"),
        ("plan.toml", dotted.clone(), "recurs"),
        ("plan.toml", numbered(54_000, &format!("kN{} = 1\n", ".a".repeat(20))), "100000 tables"),
        ("plan.toml", format!("a = [{}]", "{a=1},".repeat(99_999)), "unknown field"),
        ("plan.md", "[]\n".repeat(1_000_000), "20000 jobs"),
        ("plan.md", follower, "1000 others"),
        ("plan.md", format!("[ ] One (gate: {})", numbered(33, "gN,")), "32 gates"),
    ] {
        home.write(&format!("shop/{name}"), plan);
        home.refuses(&["job", "import", name], words);
    }
    assert!(home.rows(&["job", "ls"]).is_empty());
    let layout = format!(r#"[{{"command": "open", "panel": {}}}]"#, nested(DEEP));
    assert!(home.piped(&["layout", "apply"], layout.into()).refused().contains("recursion limit"));

    std::fs::create_dir(home.data.join("packs")).unwrap();
    for (pack, words) in [
        (comment(1 << 20), "1 MiB"),
        (deep.clone(), "recurs"),
        (format!("a = [{}]", "{a=1},".repeat(170_000)), "100000 tables"),
        (numbered(33, "gates.gN.command = 'true'\n"), "32 gates"),
        (numbered(33, "mcp_servers.sN.command = 'true'\n"), "32 servers"),
        (format!("roles.lane = '{}'", comment(8 << 10)), "8 KiB"),
        (format!("gates.screenshot.paths = [{}]", numbered(11, "'/N',")), "10 paths"),
    ] {
        std::fs::write(home.data.join("packs/big.toml"), pack).unwrap();
        home.refuses(&["pack", "enable", "big"], words);
    }

    let titles = |count, pattern: &str| {
        let rule = format!("{{ pattern = '{pattern}', state = 'idle' }},");
        format!("terminal.title = [{}]", rule.repeat(count))
    };
    for (manifest, words) in [
        (comment(1 << 20), "1 MiB"),
        (deep, "recurs"),
        (titles(20_000, r"\w{99}"), "over 1000 values"),
        (titles(1, &r"\w".repeat(400_000)), "8 KiB"),
    ] {
        home.add_harness("big", &format!("version = 1\ncommand = 'cat'\n{manifest}"));
        home.refuses(&["agent", "start", "big"], words);
    }
}

#[test]
fn settings_that_are_past_a_limit_are_named_and_stop_nothing_else() {
    let home = Capped::new();
    let braces = format!("preserve = '{}{}'", "{a,".repeat(5000), "}".repeat(5000));
    for (name, text, words) in [
        (".lumbridge.toml", "#".repeat((256 << 10) + 1), "256 KiB"),
        (".lumbridge.toml", format!("a = {}", nested(DEEP)), "recurs"),
        (".lumbridge.toml", format!("preserve = [{}]", numbered(20_000, "'*N',")), "256 patterns"),
        (".lumbridge.toml", braces, "256 bytes"),
        (".emdash.json", format!(r#"{{"preservePatterns": {}}}"#, nested(DEEP)), "nesting depth"),
    ] {
        let file = home.write(&format!("shop/{name}"), text);
        let shown = home.ran(&["project", "show", "shop"]);
        assert!(
            shown.status == 0 && (shown.text() + &shown.stderr).contains(words),
            "{words}: {:.600}",
            shown.stderr
        );
        std::fs::remove_file(file).unwrap();
    }

    home.write("shop/.lumbridge.toml", numbered(20_000, "kN = 1\n"));
    let shown = home.ran(&["project", "show", "shop"]);
    assert_eq!((shown.text() + &shown.stderr).matches("unknown key").count(), 20);

    // A gigabyte with none of it on disk. The first line still says where the repository is.
    std::fs::remove_file(home.shop().join(".lumbridge.toml")).unwrap();
    let task = home.new_task(&["odd"]);
    home.sh(&task, "truncate -s 1G .git");
    let listed = home.rows(&["workspace", "ls", "--refresh"]);
    assert!(
        listed.iter().any(|it| it["path"] == task.to_str().unwrap() && it["status"] == "present")
    );

    let config = home.data.join("config.toml");
    home.configure(&format!("a = {}", nested(DEEP)));
    home.refuses(&["runtime", "restart"], "recurs");
    std::fs::remove_file(&config).unwrap();
    std::os::unix::fs::symlink("/dev/zero", &config).unwrap();
    home.refuses(&["runtime", "restart"], "over 1 MiB");
    std::fs::remove_file(config).unwrap();
    home.ok(&["run", "--wait", "--", "true"]);
}
