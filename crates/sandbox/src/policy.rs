//! A rule for each of some paths. The deepest rule above a path decides, and `/` is read-only.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Each entry costs a mount, and each mount half a millisecond. A larger folder is left as it is.
const MAX_SHOWN_ENTRIES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Mounts: they can put one thing in another's place, but only where something exists.
    Linux,
    /// Rules by name: they hold for what does not exist yet, but move nothing.
    MacOs,
}

impl Platform {
    pub const THIS: Self = if cfg!(target_os = "macos") { Self::MacOs } else { Self::Linux };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A folder that shows only what deeper rules put in it.
    Hidden,
    HiddenFile,
    /// An empty folder of its own, which is gone when the session ends. Linux only, as are the rest.
    Scratch,
    Link(PathBuf),
    /// Another path, shown here.
    ReadFrom(PathBuf),
    WriteFrom(PathBuf),
}

/// Its paths are free of links.
#[derive(Clone, Debug)]
pub struct Policy {
    pub platform: Platform,
    pub network: bool,
    /// A folder comes before all that it holds.
    rules: BTreeMap<PathBuf, Access>,
}

impl Policy {
    pub fn new(platform: Platform, network: bool) -> Self {
        Self { platform, network, rules: BTreeMap::new() }
    }

    pub fn rules(&self) -> impl Iterator<Item = (&Path, &Access)> {
        self.rules.iter().map(|(path, access)| (path.as_path(), access))
    }

    pub fn set(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.rules.insert(path.into(), access);
    }

    pub fn of(&self, path: &Path) -> &Access {
        path.ancestors().find_map(|folder| self.rules.get(folder)).unwrap_or(&Access::Read)
    }

    pub fn shows(&self, path: &Path) -> bool {
        matches!(self.of(path), Access::Read | Access::Write)
    }

    pub fn has_rules_below(&self, folder: &Path) -> bool {
        self.rules.keys().any(|path| path != folder && path.starts_with(folder))
    }

    /// Nothing if a mount is needed and there is nothing to mount on.
    pub fn resolve(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok().or_else(|| {
            let (parent, name) = path.parent().zip(path.file_name())?;
            (self.platform == Platform::MacOs).then(|| Some(self.resolve(parent)?.join(name)))?
        })
    }

    /// Brings back, to be read, what only a private folder covers.
    pub fn reveal(&mut self, path: &Path) {
        if let Ok(real) = path.canonicalize()
            && *self.of(&real) == Access::Scratch
            && !self.rules.contains_key(&real)
        {
            self.set(real, Access::Read);
        }
    }

    /// Keeps a path's spelling working where it is, or passes through, a link that is out of sight.
    pub fn keep_links(&mut self, path: &Path) {
        let is_link = |link: &&Path| link.is_symlink();
        for link in path.ancestors().filter(is_link).filter(|_| self.platform == Platform::Linux) {
            let folder = link.parent().and_then(|parent| parent.canonicalize().ok());
            let place = folder.zip(link.file_name()).map(|(folder, name)| folder.join(name));
            if let Some((place, target)) = place.zip(link.canonicalize().ok())
                && matches!(self.of(&place), Access::Scratch | Access::Hidden)
            {
                self.rules.entry(place).or_insert(Access::Link(target));
            }
        }
    }

    /// Takes away writing, and shows nothing that was not shown.
    pub fn protect(&mut self, path: &Path) {
        if let Some(real) = self.resolve(path).filter(|real| *self.of(real) == Access::Write) {
            self.set(real, Access::Read);
        }
    }

    pub fn hide(&mut self, path: &Path) {
        if let Some(real) = self.resolve(path).filter(|real| self.shows(real)) {
            let access = if real.is_dir() { Access::Hidden } else { Access::HiddenFile };
            self.set(real, access);
        }
    }

    /// Puts another folder in one's place, and shows in it, read-only, what has no rule yet.
    pub fn show_entries(&mut self, folder: &Path, access: Access) {
        let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let entries: Vec<PathBuf> = entries.take(MAX_SHOWN_ENTRIES + 1).collect();
        if entries.len() <= MAX_SHOWN_ENTRIES {
            for entry in entries {
                let shown = entry.read_link().map_or(Access::Read, Access::Link);
                self.rules.entry(entry).or_insert(shown);
            }
            self.set(folder, access);
        }
    }

    /// The writable folders that lead to a stricter rule. Renaming one would carry the rule's path
    /// away, and leave its name free for something else.
    pub fn pins(&self) -> Vec<PathBuf> {
        let strict = self.rules.iter().filter(|(_, access)| **access != Access::Write);
        let mut pins: Vec<PathBuf> = (strict.flat_map(|(path, _)| path.ancestors().skip(1)))
            .filter(|folder| *self.of(folder) == Access::Write)
            .map(Path::to_owned)
            .collect();
        pins.sort();
        pins.dedup();
        pins
    }
}
