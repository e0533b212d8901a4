//! The sandbox: wraps a launch, and watches what its rules cannot prevent. Knows nothing of
//! conversations.

mod branches;
mod launch;
mod system;

use std::sync::{Arc, OnceLock};

use lumbridge_core::SessionId;
use lumbridge_home::Home;
use tokio::net::UnixListener;

use crate::access::LaunchTokens;
use crate::harnesses::Harnesses;
use crate::profiles::Profiles;
use crate::sessions::Sessions;
use crate::settings::Settings;
use crate::workspaces::Workspaces;

/// Clones share everything.
#[derive(Clone)]
pub struct Sandboxes {
    home: Home,
    settings: Settings,
    sessions: Sessions,
    workspaces: Workspaces,
    harnesses: Harnesses,
    tokens: LaunchTokens,
    profiles: Arc<OnceLock<Profiles>>,
    system: Arc<system::System>,
}

impl Sandboxes {
    /// Sandboxed launches wait until this is called.
    pub fn start(
        (home, settings): (Home, Settings),
        sessions: Sessions,
        workspaces: Workspaces,
        (harnesses, tokens): (Harnesses, LaunchTokens),
    ) -> Self {
        let this = Self {
            home,
            settings,
            sessions,
            workspaces,
            harnesses,
            tokens,
            profiles: Arc::default(),
            system: Arc::default(),
        };
        // No launch is under way yet, so a folder with no session is from one that failed.
        tokio::task::block_in_place(|| this.remove_folders(|_| true));
        this.sessions.confine_with(Arc::new(this.clone()));
        tokio::spawn(this.clone().follow());
        this
    }

    /// Each profile's folder holds a login, which only its own agents may read.
    pub fn know_profiles(&self, profiles: Profiles) {
        let _ = self.profiles.set(profiles);
    }

    /// The same API on a socket that is alone in its folder. Sandboxes are shown that folder, and
    /// so find each new runtime's socket.
    pub fn listen(&self) -> std::io::Result<UnixListener> {
        let socket = self.home.sandbox_socket()?;
        socket.parent().map_or(Ok(()), lumbridge_home::private_folder)?;
        let _ = std::fs::remove_file(&socket);
        UnixListener::bind(socket)
    }

    /// Holds copies and temporary files for one run.
    fn own_folder(&self, id: &SessionId, run: u32) -> std::path::PathBuf {
        self.home.sandboxes().join(format!("{id}-{run}"))
    }

    /// Nothing if there is no such session, as there is none before its first run.
    fn is_over(&self, id: &str, run: u32) -> Option<bool> {
        let session = self.sessions.get(id)?;
        let record = session.record.borrow();
        Some(record.run > run || (record.run == run && !record.is_running()))
    }

    /// `is_gone` says whether a session that cannot be found never will be.
    fn remove_folders(&self, is_gone: impl Fn(&str) -> bool) {
        for folder in self.home.sandboxes().read_dir().into_iter().flatten().flatten() {
            let name = folder.file_name().to_string_lossy().into_owned();
            let Some((id, run)) = name.split_once('-') else { continue };
            if self.is_over(id, run.parse().unwrap_or(0)).unwrap_or_else(|| is_gone(id)) {
                let _ = std::fs::remove_dir_all(folder.path());
            }
        }
    }
}
