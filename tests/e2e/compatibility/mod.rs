//! This build against what each release left in `tests/fixtures`, and the recorder of those.

mod archive;
mod descriptors;
mod home;
mod keeper;
mod shapes;
mod tour;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::support::TestHome;

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// One release's folder of fixtures.
#[derive(Debug)]
struct Release(PathBuf);

impl Release {
    fn all() -> Vec<Self> {
        let folders = checkout().join("tests/fixtures").read_dir().unwrap();
        let folders = folders.map(|entry| entry.unwrap().path());
        let is_release = |it: &PathBuf| it.join(archive::FILE).exists();
        let mut folders: Vec<PathBuf> = folders.filter(is_release).collect();
        assert!(!folders.is_empty(), "tests/fixtures has no release");
        folders.sort();
        folders.into_iter().map(Self).collect()
    }

    /// For planting a break in.
    fn any() -> Self {
        Self::all().remove(0)
    }

    /// Fails with whatever `breaks` finds in any release.
    #[track_caller]
    fn check_each(breaks: impl Fn(&Self) -> Vec<String>) {
        for release in Self::all() {
            let breaks = breaks(&release);
            assert!(breaks.is_empty(), "this breaks {release:?}:\n{}", breaks.join("\n"));
        }
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.join(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.join(name), contents).unwrap();
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> T {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    fn write_json(&self, name: &str, value: &impl Serialize) {
        self.write(name, serde_json::to_string_pretty(value).unwrap() + "\n");
    }
}

/// Checks that a checker found one break for each of `words`, and no other.
#[track_caller]
fn assert_found(breaks: &[String], words: &[&str]) {
    let has = |words: &&str| breaks.iter().any(|it| it.contains(words));
    assert!(breaks.len() == words.len() && words.iter().all(has), "{words:?}: {breaks:#?}");
}

#[test]
#[ignore = "`make fixtures` runs it"]
fn record() {
    let folder = checkout().join("tests/fixtures").join(env!("CARGO_PKG_VERSION"));
    assert!(
        !folder.exists(),
        "{folder:?} is never recorded again; raise the version in Cargo.toml"
    );
    let made = tempfile::tempdir().unwrap();
    let release = Release(made.path().to_owned());

    // With executables of its own, the home names no path outside its folder in /tmp.
    let mut home = TestHome::new();
    home.install();
    let agent = env!("CARGO_BIN_EXE_scripted-chat-agent");
    home.sh(&home.bin, &format!("cp '{agent}' ."));
    release.write_json(shapes::FILE, &tour::take(&home));
    keeper::start_session(&home);
    archive::record(&home, &release);
    keeper::record(&home, &release);
    home::record(&release);
    descriptors::record(&release);

    std::fs::create_dir_all(&folder).unwrap();
    for file in made.path().read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), folder.join(file.file_name())).unwrap();
    }
}
