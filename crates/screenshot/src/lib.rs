//! Photographs a dev server with headless Chromium, and compares the pictures. Knows nothing of
//! gates or the runtime.
//!
//! The photographer runs inside a gate's sandbox with the server and the browser, so that one
//! process tree holds all three and no runtime has to stay up for them.

mod browser;
mod compare;
mod page;
mod server;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Child;

use browser::{Browser, BrowserError};
pub use compare::{Difference, compare};
use lumbridge_core::text::slug;
use serde::{Deserialize, Serialize};
use server::Server;

/// The width and height of a desktop, a tablet and a phone.
pub const VIEWPORTS: [(u32, u32); 3] = [(1440, 900), (768, 1024), (390, 844)];

/// Tried in this order.
pub const BROWSERS: [&str; 6] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

/// The variable that holds the photographer's `Order`, as JSON.
pub const ORDER: &str = "LUMBRIDGE_PHOTOGRAPH";
/// Where it leaves its pictures and `REPORT`, in its working folder.
pub const FOLDER: &str = ".lumbridge-screenshots";
pub const REPORT: &str = "report.json";

const MAX_ERRORS: usize = 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub browser: PathBuf,
    /// Shell text, by name, that must succeed first.
    pub preparations: Vec<(String, String)>,
    /// Shell text that serves on `LUMBRIDGE_PORT`, or prints where it serves.
    pub server: String,
    pub paths: Vec<String>,
}

impl Order {
    /// Each picture's file name, path and viewport.
    pub fn shots(paths: &[String]) -> Vec<(String, &str, (u32, u32))> {
        let mut stems: Vec<String> = Vec::new();
        for path in paths {
            let stem = if path == "/" { "home".to_owned() } else { slug(path) };
            let free = lumbridge_core::text::free_name(&stem, |it| stems.iter().any(|s| s == it));
            stems.push(free);
        }
        let pages = stems.iter().zip(paths);
        pages
            .flat_map(|(stem, path)| {
                VIEWPORTS.map(|viewport| (format!("{stem}-{}.png", viewport.0), &**path, viewport))
            })
            .collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The browser did not work, which says nothing of the page.
    pub browser_fault: Option<String>,
    /// There was no page to photograph.
    pub server_fault: Option<String>,
    /// Each once, with the path and width that first showed it.
    pub page_errors: Vec<String>,
}

/// A child with a process group of its own, which ends with this.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        let leader = rustix::process::Pid::from_child(&self.0);
        let _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
        let _ = self.0.wait();
    }
}

/// Works in `folder`. Nothing is written until the server has gone, or it might reload the page.
pub fn photograph(order: &Order, folder: &Path) -> std::io::Result<()> {
    let (mut report, mut pictures) = (Report::default(), BTreeMap::new());
    match Server::start(order, folder) {
        Err(fault) => report.server_fault = Some(fault.to_string()),
        Ok(server) => {
            let taken = take_all(order, &server.origin, &mut report.page_errors, &mut pictures);
            report.browser_fault = taken.err().map(|fault| fault.to_string());
        }
    }
    let results = folder.join(FOLDER);
    // The commit may have put something there.
    let _ = std::fs::remove_dir_all(&results).or_else(|_| std::fs::remove_file(&results));
    std::fs::create_dir(&results)?;
    pictures.iter().try_for_each(|(name, data)| std::fs::write(results.join(name), data))?;
    std::fs::write(results.join(REPORT), serde_json::to_vec(&report)?)
}

fn take_all(
    order: &Order,
    origin: &str,
    errors: &mut Vec<String>,
    pictures: &mut BTreeMap<String, Vec<u8>>,
) -> Result<(), BrowserError> {
    let (mut browser, mut seen) = (Browser::start(&order.browser)?, Vec::new());
    for (name, path, viewport) in Order::shots(&order.paths) {
        let visit = page::visit(&mut browser, origin, path, viewport)?;
        for error in visit.errors {
            if !seen.contains(&error) && seen.len() < MAX_ERRORS {
                errors.push(format!("{path} at {} px: {error}", viewport.0));
                seen.push(error);
            }
        }
        // A page that hangs would do so at every width.
        let Some(picture) = visit.picture else { break };
        pictures.insert(name, picture);
    }
    Ok(())
}
