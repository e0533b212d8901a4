//! A project with tasks, and the real Claude Code at work in them against a scripted model.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::model::ModelServer;
use crate::support::{TestHome, real_agents};

const AUTH: &str = "use crate::{Account, Error, Session};

/// Starts a session for a password.
pub fn sign_in(
    email: &str,
    password: &str,
) -> Result<Session, Error> {
    let account = Account::find(email)?;
    account.check(password)?;
    Ok(Session::start(account))
}
";

const PAYMENTS: &str = "use crate::{Error, Order, gateway};

/// Takes the money for an order.
pub fn charge(order: &Order) -> Result<(), Error> {
    gateway::charge(order.card, order.total)
}
";

const TEST: &str = r#"use shop::{Account, sign_in};

#[test]
fn case_does_not_matter() {
    Account::create("a@example.com", "pw");
    let typed = " A@Example.com";
    assert!(sign_in(typed, "pw").is_ok());
}
"#;

const README: &str = "# Shop

A small store: accounts, orders and payments.

> [!NOTE]
> Prices are in cents.

> [!WARNING]
> The test gateway accepts every card.

> [!CAUTION]
> `make reset` empties the database.

| Command | Does |
|---|---|
| `cargo run` | Serves the store |
| `cargo test` | Runs the tests |

```rust
let session = sign_in(email, password)?;
```
";

const VIMRC: &str = "syntax on
set number nowrap noswapfile laststatus=2 title titlestring=%t shortmess+=F
highlight LineNr ctermfg=8
highlight Comment ctermfg=8
highlight SpecialComment ctermfg=8
highlight Statement ctermfg=5
highlight Type ctermfg=6
highlight Constant ctermfg=2
highlight StatusLine cterm=reverse
";

pub struct Scene {
    pub home: TestHome,
    model: ModelServer,
}

fn read(folder: &Path, file: &str) -> Value {
    json!(["Read", { "file_path": folder.join(file) }])
}

fn edit(folder: &Path, file: &str, old: &str, new: &str) -> Value {
    json!(["Edit", { "file_path": folder.join(file), "old_string": old, "new_string": new }])
}

impl Scene {
    pub fn new(scheme: &str) -> Self {
        let (home, model) = (TestHome::with_shop("git init -q shop"), ModelServer::start());
        home.write(".vimrc", VIMRC);
        home.write("shop/src/auth.rs", AUTH);
        home.write("shop/src/payments.rs", PAYMENTS);
        home.write("shop/README.md", README);
        home.sh(&home.shop(), "git add .; git commit -qm 'Start the shop'");
        real_agents::set_up(&home, "claude", &model, &home.shop());
        let scene = Self { home, model };
        scene.set_scheme(scheme);
        scene
    }

    pub fn set_scheme(&self, scheme: &str) {
        self.home.configure(&format!(
            "tasks.folder = '~/tasks'\nappearance.color_scheme = {scheme:?}\n"
        ));
    }

    /// A task's agent stops at the end of its steps: in mid-turn, unless the last is text.
    fn start(&self, task: &str, prompt: &str, flags: &[&str], steps: impl Fn(&Path) -> Vec<Value>) {
        let folder = self.home.new_task(&[task]);
        self.model.play(prompt, steps(&folder));
        let start = ["agent", "start", "claude", "--task", task, "--prompt", prompt];
        self.home.ok(&[&start[..], flags].concat());
    }

    /// One agent is working, one needs an approval, and one has finished.
    pub fn start_agents(&self) {
        let prompt = "Signing in fails when the address has capitals. Fix it and add a test.";
        self.start("Fix login", prompt, &["--", "--permission-mode", "acceptEdits"], |folder| {
            let tidy = "    let email = email.trim().to_lowercase();\n    let account = Account::find(&email)?;";
            vec![
                read(folder, "src/auth.rs"),
                edit(folder, "src/auth.rs", "    let account = Account::find(email)?;", tidy),
                json!(["Write", { "file_path": folder.join("tests/sign_in.rs"), "content": TEST }]),
            ]
        });
        self.start(
            "Retry logic",
            "Retry a charge when the gateway times out.",
            &["--chat"],
            |folder| {
                let old = "    gateway::charge(order.card, order.total)";
                let retry = "    // The key makes a repeat harmless.
    let key = order.id;
    retry(3, Error::is_timeout, || {
        gateway::charge_once(key, order)
    })";
                let import = "use crate::{Error, Order, gateway, retry};";
                vec![
                    read(folder, "src/payments.rs"),
                    edit(folder, "src/payments.rs", "use crate::{Error, Order, gateway};", import),
                    edit(folder, "src/payments.rs", old, retry),
                ]
            },
        );
        let home = &self.home;
        let first = home.waiting_for("approval");
        home.ok(&["answer", first["id"].as_str().unwrap(), "--allow"]);
        home.waiting_for("approval");
        home.send_prompt("Retry logic", "Then add a test for the third failure.");
        self.start("Update the docs", "Say how to run the store.", &["--chat"], |_| {
            vec![json!("The README already says: `cargo run` serves the store.")]
        });
        home.waiting_for("finished");
        let folder = home.new_task(&["Faster search"]);
        home.sh(&folder, "seq 118 >src/index.rs; sed -i 3,8d README.md");
        home.wait_for_text("Fix login", "Wrote");
    }

    pub fn run(&self, name: &str, command: &[&str]) {
        self.home.in_shop(&[&["run", "--detach", "--name", name, "--"], command].concat()).ok();
    }
}
