//! Photographs of a plan under way, for the manual and the gallery.

use std::path::Path;

use super::{Desktop, PANEL, claim, finish, wait_for_row};
use crate::support::TestHome;

const PLAN: [(&str, &[&str]); 11] = [
    ("Add the orders table", &[]),
    ("Orders API", &["Add the orders table"]),
    ("Refunds API", &["Add the orders table"]),
    ("Order history page", &["Orders API"]),
    ("Email a receipt", &["Orders API"]),
    ("Refund button", &["Refunds API", "Order history page"]),
    ("Import old orders", &["Add the orders table"]),
    ("Rate-limit the checkout", &[]),
    ("Upgrade the payment client", &[]),
    ("Retry failed charges", &["Upgrade the payment client"]),
    ("Write the release notes", &["Refund button", "Email a receipt", "Retry failed charges"]),
];

#[test]
#[ignore = "`make screenshot` runs it"]
fn for_the_readme() {
    let (home, desktop) = (TestHome::with_shop("SHOP"), Desktop::with_screen("1920x1080x24"));
    for (title, after) in PLAN {
        let after = after.iter().flat_map(|earlier| ["--after", earlier]);
        home.in_shop(&["job", "add", title].into_iter().chain(after).collect::<Vec<_>>()).ok();
    }
    home.in_shop(&["job", "add", "Cache the price list", "--propose"]).ok();
    home.set_test_command("echo 14 tests passed");
    let (table, api) = (
        "sed -i 2s/.*/orders/ list.txt; echo 'CREATE TABLE orders (id);' > orders.sql",
        "touch api",
    );
    for (job, script) in [("Add the orders table", table), ("Orders API", api)] {
        claim(&home, "north", job, &finish(script));
        crate::support::on_change(&home.data, job, || {
            (home.json(&["job", "show", job])["state"] == "done").then_some(())
        });
    }
    home.ok(&["job", "land", "Add the orders table"]);
    let reason = "The 2019 export has no currency column. Should those orders be taken as euros?";
    claim(
        &home,
        "north",
        "Import old orders",
        &format!("mcp block_job {{\"reason\":\"{reason}\"}}"),
    );
    claim(&home, "north", "Refunds API", "run sed -i 9s/.*/refund/ list.txt");
    claim(&home, "south", "Order history page", "run sed -i 9s/.*/history/ list.txt");
    home.ok(&["layout", "open", "plan:shop"]);
    let window = desktop.open(&home);
    wait_for_row(&window, "south: list.txt", "Conflicts");
    window.press("n");
    window.wait_for_text(PANEL, "currency");
    let gallery = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gallery");
    std::fs::create_dir_all(&gallery).unwrap();
    let take = |name: &str, size| {
        for scheme in ["light", "dark"] {
            home.configure(&format!("[appearance]\ncolor_scheme = '{scheme}'\n"));
            window.photograph(
                &gallery.join(format!("{name}-{scheme}.png")),
                size,
                scheme == "dark",
            );
        }
    };
    take("plan-small", (400, 300));
    take("plan-alone", (620, 600));
    take("plan", (960, 640));
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/plan.png");
    std::fs::copy(gallery.join("plan-alone-dark.png"), docs).unwrap();
    for (keys, name, text) in [
        ("Home e", "plan-evidence", "tests passed"),
        ("d", "plan-diff", "+orders"),
        ("2", "plan-lanes", "north"),
        ("3", "plan-landings", "Landed on main"),
    ] {
        window.press(keys);
        window.wait_for_text(PANEL, text);
        take(name, (960, 640));
    }
    home.ok(&["layout", "open", "review:north"]);
    window.wait_for_notice("Conflicts with south");
    take("review-conflict", (960, 640));
    window.press("shift+l");
    window.wait_for("the form", |node| node.name == "Land “north”?");
    take("land", (960, 640));
}
