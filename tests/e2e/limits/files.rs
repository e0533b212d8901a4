//! Files that are too large, too deep, or made to cost much more than their size.

use super::{Capped, figure, limit, nested};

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
    let tables = limit("crates/home/src/config/tables.rs", "MAX_TABLES");
    let followed = limit("crates/jobs/src/edits.rs", "MAX_AFTER") + 1;
    let gates = limit("crates/jobs/src/edits.rs", "MAX_GATES") + 1;
    let shared = "x".repeat(limit("crates/jobs/src/plan/tables.rs", "MAX_SHARED_BYTES") + 1);
    let after: Vec<String> = (0..followed).map(|at| format!("J{at}")).collect();
    let follower =
        numbered(followed, "[ ] JN\n") + &format!("[ ] Last (after: {})", after.join(", "));
    for (name, plan, words) in [
        ("plan.toml", comment(limit("crates/jobs/src/plan/mod.rs", "MAX_PLAN_BYTES")), "3 MiB"),
        ("plan.toml", deep.clone(), "recurs"),
        ("plan.toml", dotted.clone(), "recurs"),
        ("plan.toml", numbered(54_000, &format!("kN{} = 1\n", ".a".repeat(20))), "100000 tables"),
        ("plan.toml", format!("a = [{}]", "{a=1},".repeat(tables - 1)), "unknown field"),
        ("plan.toml", format!("agent = '{shared}'\n[[job]]\ntitle = 'One'"), "1 KiB"),
        ("plan.toml", format!("gates = ['{shared}']\n[[job]]\ntitle = 'One'"), "1 KiB"),
        ("plan.md", "[]\n".repeat(50 * limit("crates/jobs/src/lib.rs", "MAX_JOBS")), "20000 jobs"),
        ("plan.md", follower, "1000 others"),
        ("plan.md", format!("[ ] One (gate: {})", numbered(gates, "gN,")), "32 gates"),
    ] {
        home.write(&format!("shop/{name}"), plan);
        home.refuses(&["job", "import", name], words);
    }
    assert!(home.rows(&["job", "ls"]).is_empty());
    let layout = format!(r#"[{{"command": "open", "panel": {}}}]"#, nested(DEEP));
    assert!(home.piped(&["layout", "apply"], layout.into()).refused().contains("recursion limit"));

    std::fs::create_dir(home.data.join("packs")).unwrap();
    let gates = limit("crates/gates/src/pack.rs", "MAX_GATES") + 1;
    let servers = limit("crates/gates/src/pack.rs", "MAX_SERVERS") + 1;
    let paths = limit("crates/gates/src/pack.rs", "MAX_PATHS") + 1;
    let prompt = comment(limit("crates/gates/src/pack.rs", "MAX_PROMPT_BYTES"));
    for (pack, words) in [
        (comment(limit("daemon/src/gates/definitions.rs", "MAX_PACK_BYTES")), "1 MiB"),
        (deep.clone(), "recurs"),
        (format!("a = [{}]", "{a=1},".repeat(tables)), "100000 tables"),
        (numbered(gates, "gates.gN.command = 'true'\n"), "32 gates"),
        (numbered(servers, "mcp_servers.sN.command = 'true'\n"), "32 servers"),
        (format!("roles.lane = '{prompt}'"), "8 KiB"),
        (format!("gates.screenshot.paths = [{}]", numbered(paths, "'/N',")), "10 paths"),
    ] {
        std::fs::write(home.data.join("packs/big.toml"), pack).unwrap();
        home.refuses(&["pack", "enable", "big"], words);
    }

    let titles = |count, pattern: &str| {
        let rule = format!("{{ pattern = '{pattern}', state = 'idle' }},");
        format!("terminal.title = [{}]", rule.repeat(count))
    };
    for (manifest, words) in [
        (comment(limit("daemon/src/harnesses/files.rs", "MAX_BYTES")), "1 MiB"),
        (deep, "recurs"),
        (
            titles(20 * limit("crates/harness/src/catalog.rs", "MAX_VALUES"), r"\w{99}"),
            "over 1000 values",
        ),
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
    let large = " ".repeat(limit("crates/workspace/src/settings_file.rs", "MAX_BYTES") + 1);
    for (name, text, words) in [
        (".lumbridge.toml", large.clone(), "256 KiB"),
        (".emdash.json", large, "256 KiB"),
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
    let most = limit("crates/home/src/config/load.rs", "MAX_WARNINGS");
    assert_eq!((shown.text() + &shown.stderr).matches("unknown key").count(), most);

    // A gigabyte with none of it on disk. The first line still says where the repository is.
    std::fs::remove_file(home.shop().join(".lumbridge.toml")).unwrap();
    let task = home.new_task(&["odd"]);
    let bytes = 256 * limit("crates/home/src/shortage.rs", "MAX_TEXT_BYTES");
    home.sh(&task, &format!("truncate -s {bytes} .git"));
    let listed = home.rows(&["workspace", "ls", "--refresh"]);
    assert!(
        listed.iter().any(|it| it["path"] == task.to_str().unwrap() && it["status"] == "present")
    );

    let config = home.data.join("config.toml");
    home.configure(&format!("a = {}", nested(DEEP)));
    home.refuses(&["runtime", "restart"], "recurs");
    std::fs::remove_file(&config).unwrap();
    std::os::unix::fs::symlink("/dev/zero", &config).unwrap();
    home.refuses(&["runtime", "restart"], &figure("crates/home/src/config/load.rs", "MAX_BYTES"));
    std::fs::remove_file(config).unwrap();
    home.ok(&["run", "--wait", "--", "true"]);
}
