//! Puts new files in the place of a home's own, which go to `set-aside/`. Needs the runtime's lock.
//!
//! They are built in `incoming.partial/`, and renaming that to `incoming/` is the commit. Whoever
//! next holds the lock drops the first or finishes the second, so a crash leaves no mixture.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use lumbridge_backup::DATABASE;
use lumbridge_core::{Problem, text};
use lumbridge_home::{Home, durable, private_folder};

const PARTIAL: &str = "incoming.partial";
const COMMITTED: &str = "incoming";
/// Has the name of the folder in `set-aside/`.
const PLAN: &str = ".aside";
/// What the user has yet to be told. It goes to that folder.
pub const UNSEEN: &str = "unseen.txt";

pub struct Incoming {
    home: Home,
    pub folder: PathBuf,
    /// Made only if there is something to put in it.
    pub aside: PathBuf,
}

fn failed(home: &Home) -> impl Fn(io::Error) -> Problem {
    move |error| Problem::io(format!("replace the files in {}", home.data().display()), &error)
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

impl Incoming {
    /// `why` ends the name of the folder that the old files go to.
    pub fn begin(home: &Home, why: &str) -> Result<Self, Problem> {
        finish(home)?;
        let folder = home.data().join(PARTIAL);
        private_folder(&folder).map_err(failed(home))?;
        let name = format!("{}-{why}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
        let name = text::free_name(&name, |name| exists(&home.set_aside().join(name)));
        Ok(Self { home: home.clone(), folder, aside: home.set_aside().join(name) })
    }

    /// Its files are synced, and its database is closed.
    pub fn commit(self) -> Result<(), Problem> {
        let commit = || {
            let log = self.folder.join(format!("{DATABASE}-wal"));
            if exists(&log) {
                return Err(io::Error::other("the new database was not closed"));
            }
            let name = self.aside.file_name().unwrap_or_default();
            durable::write(&self.folder.join(PLAN), name.as_encoded_bytes())?;
            fs::rename(&self.folder, self.home.data().join(COMMITTED))?;
            durable::sync_entry(&self.folder)
        };
        commit().map_err(failed(&self.home))?;
        finish(&self.home)
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// Whether a swap was committed and has not ended.
pub fn is_unfinished(home: &Home) -> bool {
    exists(&home.data().join(COMMITTED).join(PLAN))
}

pub fn finish(home: &Home) -> Result<(), Problem> {
    let _ = fs::remove_dir_all(home.data().join(PARTIAL));
    let incoming = home.data().join(COMMITTED);
    if is_unfinished(home) {
        move_all(home, &incoming).map_err(failed(home))?;
    }
    let _ = fs::remove_dir(incoming);
    Ok(())
}

fn move_all(home: &Home, incoming: &Path) -> io::Result<()> {
    let aside = home.set_aside().join(fs::read_to_string(incoming.join(PLAN))?);
    let rename = |from: &Path, to: &Path| {
        durable::folder(to.parent().unwrap_or(to))?;
        fs::rename(from, to)?;
        durable::sync_entry(to).and_then(|()| durable::sync_entry(from))
    };
    let set_aside = |name: &str| {
        let old = home.data().join(name);
        // An empty folder is nothing to keep. Any command makes `sessions/` again.
        match exists(&old) && fs::remove_dir(&old).is_err() {
            true => rename(&old, &aside.join(name)),
            false => Ok(()),
        }
    };
    for entry in fs::read_dir(incoming)?.collect::<io::Result<Vec<_>>>()? {
        match &*entry.file_name().to_string_lossy() {
            PLAN => {}
            UNSEEN => rename(&entry.path(), &aside.join(UNSEEN))?,
            name => {
                if name == DATABASE {
                    // The old log must never be played into the new database.
                    ["-wal", "-shm"].iter().try_for_each(|it| set_aside(&format!("{name}{it}")))?;
                }
                set_aside(name)?;
                rename(&entry.path(), &home.data().join(name))?;
            }
        }
    }
    fs::remove_file(incoming.join(PLAN))
}
