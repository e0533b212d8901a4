//! The user's manifests, read again whenever they are needed and have changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_harness::{BUILT_IN, Manifest};
use lumbridge_home::shortage;

const MAX_BYTES: u64 = 1024 * 1024;

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    /// Nothing for a built-in manifest.
    pub file: Option<PathBuf>,
    pub manifest: Result<Arc<Manifest>, Problem>,
    stamp: Option<(SystemTime, u64)>,
}

pub struct Files {
    pub folder: PathBuf,
    known: Mutex<Vec<Entry>>,
}

impl Files {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, known: Mutex::default() }
    }

    /// By name. A broken file hides the built-in manifest that it was meant to change.
    pub fn entries(&self) -> Vec<Entry> {
        let mut files: BTreeMap<_, _> = BUILT_IN.map(|(name, _)| (name.to_owned(), None)).into();
        for entry in shortage::outlast(|| self.folder.read_dir()).into_iter().flatten().flatten() {
            let name = one_line(&entry.file_name().to_string_lossy());
            if let Some(name) = name.strip_suffix(".toml").filter(|_| !name.starts_with('.')) {
                files.insert(name.to_owned(), Some(entry.path()));
            }
        }
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = |(name, file): (String, Option<PathBuf>)| {
            let metadata = file.as_ref().and_then(|file| file.metadata().ok());
            let stamp = metadata.and_then(|file| Some((file.modified().ok()?, file.len())));
            let same = |old: &&Entry| (&old.name, &old.file, old.stamp) == (&name, &file, stamp);
            known.iter().find(same).cloned().unwrap_or_else(|| Entry {
                manifest: read(&name, file.as_deref()).map(Arc::new),
                name,
                file,
                stamp,
            })
        };
        *known = files.into_iter().map(entry).collect();
        known.clone()
    }
}

fn read(name: &str, file: Option<&Path>) -> Result<Manifest, Problem> {
    let Some(file) = file else {
        return lumbridge_harness::built_in(name)
            .ok_or_else(|| Problem::internal(format!("the built-in manifest {name} is broken")));
    };
    let shown = one_line(&file.to_string_lossy());
    let unreadable = |error| Problem::io(format!("read {shown}"), &error);
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(Problem::invalid(format!("{shown} is not a plain file of at most 1 MiB"))
            .hint("move it out of this folder"));
    }
    let text = lumbridge_home::config::decode(&shortage::read(file).map_err(unreadable)?);
    let not_text =
        || Problem::invalid(format!("{shown} is not UTF-8 text")).hint("save it as UTF-8");
    lumbridge_harness::parse(name, &shown, &text.ok_or_else(not_text)?)
}
