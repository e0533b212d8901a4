//! The window under Xvfb. What it shows is read back as a screen reader reads it.

mod accessibility;
mod agents;
mod chat;
mod desktop;
mod halt;
mod history;
mod hosts;
mod markdown;
mod palette;
mod panels;
mod pictures;
mod plan;
mod prompt;
mod reader;
mod recovery;
mod retries;
mod review;
mod sandbox;
mod secrets;
mod settings;
mod startup;
mod surface;
mod tasks;
mod typing;
mod usage;

use desktop::Desktop;

use crate::support::TestHome;

/// A home with a shell in a panel for each name. The last is selected.
fn home_with(shells: &[&str]) -> TestHome {
    let home = TestHome::new();
    for name in shells {
        home.shell(name);
        home.ok(&["layout", "open", name]);
    }
    home
}
