//! Making and changing the graph from the command line.

use insta::assert_snapshot;
use serde_json::json;

use super::shop;

#[test]
fn a_plan_is_imported_whole_or_not_at_all_and_outlives_the_runtime() {
    let home = shop();
    let import = |name: &str, text: &str| {
        home.in_shop(&["job", "import", home.write(name, text).to_str().unwrap()])
    };
    for (name, text, words) in [
        (
            "a.md",
            "- [ ] One\n- [ ] Two (after: Three)\n",
            "a.md, line 2: no job is called \"Three\"",
        ),
        ("b.md", "- [ ] One\n- [ ] Two (agent: nobody)\n", "b.md, line 2: no harness"),
        ("c.md", "- [ ] One\n\n- [ ] Two (gate: nothing)\n", "c.md, line 3: "),
        ("d.toml", "[[job]]\ntitle = 'One'\nafter = ['One']\n", "line 1: that would make a cycle"),
        ("e.md", &"- [ ] Many\n".repeat(300_000), "over the limit of 3 MiB"),
    ] {
        let refusal = import(name, text).refused();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert_eq!(home.json(&["job", "ls"]), json!([]));

    let plan =
        "\u{feff}# Shop\r\n\r\n* [ ] Schema (id: db)\r\nSome prose.\r\n+ [ ] API (after: db)\r\n";
    let ids = import("plan.md", plan).ok();
    let add = ["job", "add", "Docs", "--after", "API", "--propose", "--request-id", "once"];
    assert_eq!(home.ok(&add), home.ok(&add));
    assert_snapshot!(home.refused(&["job", "link", "db", "--after", "Docs"]), @r#"
    error: that would make a cycle: "Schema" after "Docs" after "API" after "Schema"
    hint: take one of these links away
    "#);
    assert!(home.refused(&["job", "requeue", "db"]).contains("is ready, so it cannot be requeued"));
    assert!(home.refused(&["job", "rm", "db"]).contains("is followed by 1 job"));
    assert!(
        home.in_shop(&["job", "add", "Long", "--prompt", &"x".repeat(70_000)])
            .refused()
            .contains("64 KiB")
    );

    home.crash_runtime();
    let (api, mut ids) = (home.job("API"), ids.lines());
    assert_eq!((&api["after"], &api["id"]), (&json!([ids.next()]), &json!(ids.next())));
    home.ok(&["job", "link", "Docs", "--after", "API", "--remove"]);
    assert_eq!(home.job("Docs")["state"], "proposed");
    home.ok(&["job", "accept", "Docs"]);
    assert_snapshot!(home.settle_jobs(), @r"
    Schema: ready (0)
    API: proposed (0)
    Docs: ready (0)
    ");
}
