//! Photographs of the real window. They need the real agents, so `make` runs them by name.

mod scene;

use std::path::{Path, PathBuf};

use scene::Scene;

use super::Desktop;
use super::desktop::Window;
use crate::support::{Terminal, processes};

/// The window is left at the last.
const SIZES: [(u32, u32); 4] = [(400, 300), (3440, 1440), (1920, 1080), (1280, 800)];

#[test]
#[ignore = "`make screenshot` runs it"]
fn for_the_readme() {
    let (scene, desktop) = (Scene::new("dark"), Desktop::with_screen("1840x900x24"));
    scene.start_agents();
    scene.run("server", &["cat"]);
    for panel in ["Fix login", "Retry logic"] {
        scene.home.ok(&["layout", "open", panel]);
    }
    let window = desktop.open(&scene.home);
    window.resize(1840, 900);
    window.pick_for_task("Fix login", "Review changes");
    window.wait_for_text("Review: Fix login", "to_lowercase");
    scene.home.ok(&["layout", "select", "Retry logic"]);
    window.wait_for_text("Retry logic", "charge_once");
    window.wait_for_text("Fix login", "Wrote");
    window.point_at((100, 800), &[]);
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/screenshot.png");
    window.photograph(&path, (1840, 900), true);
}

/// Takes each picture in both colour schemes.
struct Album<'a> {
    scene: &'a Scene,
    window: &'a Window<'a>,
    folder: PathBuf,
}

impl Album<'_> {
    fn take(&self, state: &str, sizes: &[(u32, u32)]) {
        for scheme in ["light", "dark"] {
            self.scene.set_scheme(scheme);
            self.take_as_it_is(&format!("{state}-{scheme}"), sizes);
        }
    }

    fn take_as_it_is(&self, name: &str, sizes: &[(u32, u32)]) {
        for &size in sizes {
            let path = self.folder.join(format!("{name}-{}.png", size.0));
            self.window.photograph(&path, size, name.ends_with("dark"));
        }
    }

    /// Of something that floats, which Escape then closes.
    fn take_and_close(&self, state: &str, name: &str) {
        self.window.wait_for(name, |node| node.name.contains(name));
        self.take(state, &SIZES);
        self.window.press("Escape");
    }
}

#[test]
#[ignore = "`make gallery` runs it"]
fn of_every_state() {
    let (scene, desktop) = (Scene::new("dark"), Desktop::with_screen("3440x1440x24"));
    let (home, folder) = (&scene.home, Path::new(env!("CARGO_TARGET_TMPDIR")).join("gallery"));
    std::fs::create_dir_all(&folder).unwrap();
    let window = desktop.open_with(home, desktop.command(home).current_dir(home.shop()));
    let album = Album { scene: &scene, window: &window, folder };
    window.wait_for_text("bash", "");
    album.take("first-run", &SIZES);
    window.press("ctrl+shift+w");
    window.wait_for_panels("");
    album.take("empty", &SIZES);

    scene.start_agents();
    scene.run("editor", &["vim", "src/auth.rs"]);
    let runtime = home.runtime_pid().unwrap().to_string();
    scene.run("htop", &["htop", "--delay", "100", "--pid", &runtime]);
    for panel in ["Fix login", "Retry logic", "editor", "htop", "shop/README.md"] {
        home.ok(&["layout", "open", panel]);
    }
    window.wait_for_text("README.md", "Prices");
    album.take("programs", &SIZES);
    home.ok(&["layout", "select", "Fix login"]);
    window.wait_for_text("Retry logic", "charge_once");
    album.take("agents", &SIZES);
    window.press("ctrl+shift+o");
    album.take_and_close("overview", "Overview");
    window.press("ctrl+shift+p r e");
    album.take_and_close("palette", "Palette");
    window.press("ctrl+shift+n");
    window.type_text("Show the total with tax in the basket");
    album.take_and_close("new-task", "Prompt");
    window.pick_for_task("Faster search", "Delete task");
    album.take_and_close("delete-task", "Would be lost");
    window.point_at((400, 36), &["click", "3"]);
    album.take_and_close("menu", "Actions for");

    home.write(
        "shop/.lumbridge.toml",
        "[scripts]\nsetup = '''\ncp ../.env .\nmake database\n'''\n",
    );
    home.sh(&scene.home.shop(), "git add .; git commit -qm Scripts");
    home.new_task(&["New checkout"]);
    std::fs::remove_dir_all(home.new_task(&["Old idea"])).unwrap();
    window.pick_for_task("New checkout", "Review and trust scripts");
    window.wait_for_field("Scripts");
    album.take("trust", &SIZES);
    window.press("Return");
    window.wait_for_line("Setup failed", "");
    scene.run("tests", &["sh", "-c", "echo '2 of 40 tests failed'; exit 1"]);
    home.ok(&["kill", "htop"]);
    home.ok(&["layout", "select", "htop"]);
    home.ok(&["layout", "open", "tests"]);
    home.ok(&["layout", "select", "editor"]);
    let holder = Terminal::run(home, &["attach", "editor", "--take-over"]);
    window.wait_for_notice("Another viewer holds the input");
    window.press("ctrl+shift+f s e s s");
    album.take("exited-and-held", &SIZES);
    drop(holder);
    window.press("Escape ctrl+shift+y");

    // A keeper that is frozen takes no input, so the key is still on its way at the take-over.
    let keeper = home.pids("editor").1;
    processes::freeze(keeper);
    window.press("j");
    let _holder = Terminal::run(home, &["attach", "editor", "--take-over"]);
    window.wait_for_notice("may not have arrived");
    album.take_as_it_is("abandoned-dark", &SIZES[3..]);
    processes::signal(keeper, rustix::process::Signal::CONT);

    home.configure("[appearance]\ncolor_scheme = 3\n");
    window.wait_for_notice("config.toml");
    album.take_as_it_is("broken-setting-dark", &SIZES);
    home.ok(&["layout", "select", "Fix login"]);
    home.ok(&["runtime", "stop"]);
    window.wait_for_notice("The runtime is stopped");
    album.take("stopped", &SIZES);
}
