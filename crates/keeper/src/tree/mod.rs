//! Finds and signals the processes that belong to a session.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod system;

use std::time::Duration;

use rustix::process::Signal;
pub use system::{
    become_subreaper, foreground_arguments, foreground_program, is_alone, suspended_below,
    working_folder,
};

/// How long processes have to end by themselves before SIGKILL.
pub const GRACE: Duration = Duration::from_secs(2);

/// Shells ignore SIGTERM, daemons ignore SIGHUP, and a stopped process hears neither until it goes on.
pub const POLITE_SIGNALS: [Signal; 3] = [Signal::HUP, Signal::TERM, Signal::CONT];

/// A process that was alive when it was listed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: i32,
    parent: i32,
    /// With the pid, this tells it from any later process.
    started: String,
    name: String,
}

impl Process {
    /// A runtime belongs to no session, even if it was started from one, and nor do other keepers.
    fn is_lumbridge_service(&self) -> bool {
        // Linux cuts names to 15 bytes.
        ["lumbridge-runti", "lumbridge-keepe"].iter().any(|name| self.name.starts_with(name))
    }

    /// Does nothing if the pid has since gone to another process.
    pub fn signal(&self, signal: Signal) {
        system::signal(self, signal);
    }
}

/// A keeper's child, if it can be ended ahead of the rest without their being lost from sight.
pub fn first_to_end(child: i32) -> Option<Process> {
    system::first_to_end(child).filter(|process| !process.is_lumbridge_service())
}

/// Everything below a keeper, whatever its process group or session.
pub fn descendants(root: i32) -> Vec<Process> {
    let mut rest = system::processes();
    let mut found: Vec<Process> = Vec::new();
    let mut parents = vec![root];
    while let Some(parent) = parents.pop() {
        for process in rest.extract_if(.., |process| process.parent == parent) {
            if !process.is_lumbridge_service() {
                parents.push(process.pid);
                found.push(process);
            }
        }
    }
    found
}

/// The processes whose environment has one of these `NAME=value`: what is left of sessions with no
/// keeper.
pub fn marked(variables: &[String]) -> Vec<Process> {
    let mut found = system::processes();
    found.retain(|process| {
        !process.is_lumbridge_service() && system::has_variable(process, variables)
    });
    found
}
