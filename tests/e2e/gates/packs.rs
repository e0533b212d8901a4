//! A pack's role prompts, MCP servers and gates.

use super::reviews::passing_if;
use super::{Shop, states};

const PACK: &str = r#"
description = "For the shop"
roles.lane = "Round nothing."
roles.planner = "Plan small."
roles.reviewer = "Mind the prices."

[mcp_servers.second]
command = 'LUMBRIDGE'
args = ["mcp"]
roles = ["planner"]

[gates.prices]
command = "test -e prices.txt"

[gates.wording]
prompt = "Check the spelling."
"#;

#[test]
fn a_pack_gives_a_project_its_prompts_servers_and_gates() {
    let shop = Shop::new();
    let home = &shop.home;
    let file = home.data.join("packs/shop.toml");
    std::fs::create_dir(file.parent().unwrap()).unwrap();
    let pack = PACK.replace("LUMBRIDGE", env!("CARGO_BIN_EXE_lumbridge"));
    std::fs::write(&file, format!("\u{feff}{}", pack.replace('\n', "\r\n"))).unwrap();
    shop.add_reviewer("judge", "one");
    shop.set("reviewer", "judge");
    shop.script_review(&passing_if("grep -q '^Mind the prices' prompt"));
    shop.verify(&[], "unverified");

    home.in_shop(&["pack", "enable", "shop"]).ok();
    assert_eq!(states(&shop.verify(&[], "failed")), "prices failed, wording skipped");
    shop.commit("touch prices.txt");
    assert_eq!(states(&shop.verify(&[], "passed")), "prices passed, wording passed");

    home.start_member("planner", &["--planner", "--cwd", "shop"]);
    home.start_member("lane", &["--task", "fix"]);
    assert!(home.tool("planner", "instructions").ends_with("Plan small."));
    assert!(home.tool("planner", "second/tools").contains("list_jobs"));
    assert_eq!(home.tool("lane", "second/tools"), "error: no server is called second");

    home.in_shop(&["job", "add", "Sum the cart"]).ok();
    home.new_task(&["other"]);
    home.start_member("other", &["--task", "other"]);
    assert!(home.tool("other", "claim_job").contains("Round nothing."));

    // The one that ships asks for the tests and a review.
    home.in_shop(&["pack", "enable", "coding"]).ok();
    shop.set("test-command", "true");
    let passed = states(&shop.verify(&[], "passed"));
    assert_eq!(passed, "tests passed, prices passed, reviewer passed, wording passed");

    // A pack that cannot be read lets nothing through.
    std::fs::write(&file, pack.replace("prompt =", "promt =")).unwrap();
    shop.expect(&[], "setup", &["shop.toml:16: unknown field `promt`"]);
    assert!(home.ran(&["doctor"]).text().contains("shop.toml:16"));
    assert!(home.in_shop(&["pack", "enable", "shpo"]).refused().contains("no pack is called"));
    home.in_shop(&["pack", "disable", "shop"]).ok();
    assert!(home.in_shop(&["pack", "enable", "shop"]).refused().contains("shop.toml:16"));
    let listed = home.rows(&["pack", "ls", "--project", "shop"]);
    assert_eq!((&listed[0]["name"], &listed[1]["enabled"]), (&"coding".into(), &false.into()));
}
