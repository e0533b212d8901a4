//! The configuration, read again whenever it is needed and has changed.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use lumbridge_core::ProblemKind;
use lumbridge_home::Home;
use lumbridge_home::config::{Config, Loaded};

/// The file's time and length, or nothing if it is missing.
type Stamp = Option<(SystemTime, u64)>;

type Cached = Option<(Stamp, Arc<Loaded>)>;

#[derive(Clone)]
pub struct Settings {
    home: Home,
    cached: Arc<Mutex<Cached>>,
}

impl Settings {
    pub fn new(home: Home) -> Self {
        Self { home, cached: Arc::default() }
    }

    /// While the file is broken, this has the last good settings and the problem.
    pub fn load(&self) -> Arc<Loaded> {
        let metadata = self.home.config_file().metadata().ok();
        let stamp = metadata.and_then(|metadata| Some((metadata.modified().ok()?, metadata.len())));
        let mut cached = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
        // A file that could not be read, as for want of a descriptor, may be readable now.
        let was_read = |it: &Loaded| it.problem.iter().all(|it| it.kind == ProblemKind::Invalid);
        let mut loaded = match &*cached {
            Some((known, last)) if *known == stamp && was_read(last) => return last.clone(),
            _ => Config::load(&self.home),
        };
        if let Some((known, last)) = cached.as_ref().filter(|_| !was_read(&loaded)) {
            if *known == stamp && last.problem == loaded.problem {
                return last.clone();
            }
            // Nor, perhaps, could the copy, and the default retention would delete history.
            loaded.config = last.config.clone();
        }
        let loaded = Arc::new(loaded);
        match &loaded.problem {
            Some(problem) => tracing::warn!("keeping the last good settings: {problem}"),
            None => self.keep_copy(&loaded.text),
        }
        loaded.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        cached.insert((stamp, loaded)).1.clone()
    }

    /// Without it, a restart with a broken file would apply the default retention and delete history.
    fn keep_copy(&self, text: &str) {
        let path = self.home.last_good_config();
        let temporary = path.with_extension("new");
        if std::fs::read_to_string(&path).unwrap_or_default() != text
            && let Err(error) =
                std::fs::write(&temporary, text).and_then(|()| std::fs::rename(temporary, path))
        {
            tracing::warn!("cannot keep a copy of the settings: {error}");
        }
    }
}
