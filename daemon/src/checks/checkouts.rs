//! The throw-away checkouts. Each is made under another name and then renamed, so one that is there
//! is whole.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_core::{Problem, SessionId};
use lumbridge_home::private_folder;
use lumbridge_landing::scratch;
use lumbridge_workspace::{files, preserve, worktree};

use super::Checks;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;
use crate::workspaces::Entry;

const ORIGIN: &str = "remote.origin.url";

impl Checks {
    pub fn folder(&self, id: &str) -> PathBuf {
        self.home.scratch().join(id)
    }

    /// With the files that tasks are given, such as `.env`. One that has this id is left as it is.
    pub async fn checkout(
        &self,
        repository: &Arc<Entry>,
        commit: &str,
        id: &str,
    ) -> Result<PathBuf, Problem> {
        let (root, commit, folder) = (repository.record(), commit.to_owned(), self.folder(id));
        root.require_usable()?;
        let git = self.workspaces.git(&CallerEnv::new()).await?;
        let patterns = self.workspaces.settings(repository).await?.patterns;
        // A git that has outlived an earlier runtime may still be writing in its own.
        let part = self.folder(&format!("{id}.{}", SessionId::generate()));
        let make = move || {
            let failed = |error| Problem::io(format!("make {}", folder.display()), &error);
            let fill = || {
                private_folder(&part).map_err(failed)?;
                let main = git.at(&root.path);
                scratch::check_out(&main, &root.common_dir, &commit, &part)?;
                if !root.is_bare() {
                    preserve::copy(
                        &root.path,
                        &patterns.find(&root.path, &main.ignored()?),
                        &part,
                    )?;
                }
                // As in a task, the rest is of use without a submodule that cannot be had.
                let inside = git.at(&part).configured("core.hooksPath", "/dev/null");
                if part.join(".gitmodules").is_file() {
                    // A submodule's address may be relative to the repository's remote, or its folder.
                    let origin = match main.config(ORIGIN)? {
                        Some(url) if !url.starts_with('.') => PathBuf::from(url),
                        url => root.path.join(url.unwrap_or_default()),
                    };
                    inside.call(["config", "--", ORIGIN]).arg(origin).run()?;
                    let initialised = worktree::initialise_submodules(&inside, &root.common_dir);
                    for failure in initialised.failures {
                        tracing::warn!("in a throw-away checkout, {failure}");
                    }
                    inside.call(["config", "--unset", ORIGIN]).run()?;
                }
                std::fs::rename(&part, &folder).map_err(failed)
            };
            if !folder.is_dir() {
                fill().inspect_err(|_| _ = files::remove(&part))?;
            }
            folder.canonicalize().map_err(failed)
        };
        blocking(make).await?
    }

    pub async fn remove(&self, id: &str) {
        let folder = self.folder(id);
        if let Err(problem) = blocking(move || files::remove(&folder)).await.flatten() {
            tracing::warn!("{problem}");
        }
    }

    /// Removes what a crash has left: the folders whose names start with `prefix`, apart from `keep`.
    pub async fn sweep(&self, prefix: &str, keep: &HashSet<String>) {
        let entries = self.home.scratch().read_dir().into_iter().flatten().flatten();
        let names: Vec<String> = entries.flat_map(|it| it.file_name().into_string()).collect();
        for name in names.iter().filter(|name| name.starts_with(prefix) && !keep.contains(*name)) {
            self.remove(name).await;
        }
    }
}
