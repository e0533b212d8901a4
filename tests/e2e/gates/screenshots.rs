//! `screenshot`, with a real Chromium and a real web server.

use super::Shop;

const GATE: &[&str] = &["screenshot"];

fn page(body: &str) -> String {
    format!("echo '<!doctype html><body style=\"margin: 0\">{body}' > index.html")
}

#[test]
fn a_page_fails_on_its_errors_and_on_a_difference_from_the_baseline() {
    let shop = Shop::new();
    let home = &shop.home;
    shop.expect(GATE, "setup", &["no run script"]);
    shop.set("setup", "cp index.html built.html && mkdir site && mv built.html site/index.html");
    shop.set("run", "cd site && exec python3 -m http.server --bind 127.0.0.1 $LUMBRIDGE_PORT");
    home.configure("gates.browser = '/nowhere/chromium'");
    shop.expect(GATE, "setup", &["/nowhere/chromium is not installed"]);
    home.configure("");
    shop.expect(GATE, "failed", &["the setup script failed", "index.html"]);

    shop.commit(&page("<img src=lost.png><script>if (innerWidth < 400) cart.open()</script>"));
    let words = ["2 page errors", "404", "/lost.png", "at 390 px: uncaught ReferenceError: cart"];
    shop.expect(GATE, "failed", &words);

    shop.commit(&page("<h1>Shop</h1><input autofocus><div style=\"height: 1500px\"></div>"));
    shop.verify(GATE, "passed");
    for width in [1440u32, 768, 390] {
        let picture =
            home.ran(&["gate", "evidence", "fix", &format!("screenshot/home-{width}.png")]).stdout;
        let number = |at: usize| u32::from_be_bytes(picture[at..at + 4].try_into().unwrap());
        assert!(picture.starts_with(b"\x89PNG") && number(16) == width && number(20) > 1500);
    }
    assert_eq!(home.ok(&["gate", "baseline", "fix"]), "The baseline has 3 screenshots.\n");

    // Only the narrowest picture changes.
    shop.commit(
        "echo '<style>@media (max-width: 400px) { h1 { color: red } }</style>' >> index.html",
    );
    shop.expect(GATE, "failed", &["1 picture unlike the baseline", "/ at 390 px differs"]);
    assert!(
        home.ran(&["gate", "evidence", "fix", "screenshot/home-390.diff.png"])
            .stdout
            .starts_with(b"\x89PNG")
    );
    home.in_shop(&["gate", "baseline", "--clear"]).ok();
    assert_eq!(
        home.data
            .join("baselines")
            .read_dir()
            .unwrap()
            .flatten()
            .flat_map(|it| it.path().read_dir().unwrap())
            .count(),
        0
    );
    assert!(!shop.task.join(".lumbridge-screenshots").exists());
}
