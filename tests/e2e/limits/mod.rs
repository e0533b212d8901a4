//! Goes past the limits of `docs/limits.md`, with each process under a cap on memory and time.

mod agents;
mod bulk;
mod counts;
mod cuts;
mod far;
mod files;
mod requests;
mod seeded;
mod sizes;
mod table;
mod tries;

use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
use table::{figure, limit};

use crate::support::{TestHome, block_on, processes};

/// Every command runs under these, and so does the runtime that the first one starts.
const CAPS: [&str; 3] = ["prlimit", "--data=536870912", "--cpu=60"];

/// A home with the project `shop`. The test fails if its runtime has been replaced by the end, as
/// one that met a cap would be.
struct Capped {
    home: TestHome,
    runtime: u32,
}

impl Capped {
    fn new() -> Self {
        let mut home = TestHome::new();
        home.wrapper = CAPS.map(Into::into).into();
        home.keep_secrets_in_a_file();
        crate::jobs::set_up(&home, "");
        let runtime = home.runtime_pid().unwrap();
        let limits = std::fs::read_to_string(format!("/proc/{runtime}/limits")).unwrap();
        assert!(limits.contains("536870912"), "{limits}");
        Self { home, runtime }
    }

    /// Runs the statements between this runtime and a new one.
    fn edit_database(&mut self, statements: String) {
        assert!(processes::is_alive(self.runtime), "the runtime has ended");
        self.ok(&["runtime", "stop"]);
        let file = sqlx::sqlite::SqliteConnectOptions::new().filename(self.data.join("state.db"));
        block_on(async {
            let mut database = file.connect().await.unwrap();
            sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut database).await.unwrap();
            database.close().await.unwrap();
        });
        self.ok(&["runtime", "start"]);
        self.runtime = self.runtime_pid().unwrap();
    }

    /// Runs it in `shop`. The refusal must have these words.
    #[track_caller]
    fn refuses(&self, arguments: &[&str], words: &str) {
        let ran = self.in_shop(arguments);
        let shown: String = arguments.join(" ").chars().take(60).collect();
        assert!(ran.stderr.contains(words), "{shown}: no {words:?} in {:.600}", ran.stderr);
        ran.refused();
    }
}

impl std::ops::Deref for Capped {
    type Target = TestHome;

    fn deref(&self) -> &TestHome {
        &self.home
    }
}

impl Drop for Capped {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert!(processes::is_alive(self.runtime), "the runtime has ended");
            println!("peak: {}", processes::status(self.runtime, "VmHWM").unwrap_or_default());
        }
    }
}

/// Lists within lists, as TOML and JSON both write them.
fn nested(levels: usize) -> String {
    "[".repeat(levels) + &"]".repeat(levels)
}

/// 12 MB of JSON that takes about a gigabyte once it is parsed.
fn dense() -> String {
    format!("[{}0]", r#"{"a":0},"#.repeat(1_500_000))
}
