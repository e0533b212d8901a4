//! Follows the file of JSON lines that an agent keeps by itself.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use lumbridge_core::json;
use lumbridge_harness::launch::fits;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A longer line is skipped. What is past this in one round waits for the next.
const MAX_BYTES: u64 = 16 * 1024 * 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Log {
    patterns: Vec<String>,
    file: Option<PathBuf>,
    offset: u64,
}

impl Log {
    /// What is there already belongs to an earlier run.
    pub fn from_its_end(patterns: Vec<String>) -> Self {
        let mut log = Self { patterns, ..Self::default() };
        log.find();
        log.offset =
            log.file.as_ref().and_then(|file| file.metadata().ok()).map_or(0, |file| file.len());
        log
    }

    /// The agent makes the file when it likes, so this is tried whenever its state changes.
    pub fn find(&mut self) {
        if self.file.is_none() {
            let largest = |pattern: &String| {
                matches(pattern)
                    .into_iter()
                    .max_by_key(|file| file.metadata().map_or(0, |file| file.len()))
            };
            self.file = self.patterns.iter().find_map(largest);
        }
    }

    /// The whole lines that are new, and whether the round was full before their end.
    pub fn read(&mut self) -> (Vec<Value>, bool) {
        let open = |file| lumbridge_home::shortage::outlast(|| File::open(file)).ok();
        let Some(mut file) = self.file.as_ref().and_then(open) else {
            return (Vec::new(), false);
        };
        // A file that was written again, shorter, holds nothing that is known to be new.
        self.offset = self.offset.min(file.metadata().map_or(u64::MAX, |file| file.len()));
        if file.seek(SeekFrom::Start(self.offset)).is_err() {
            return (Vec::new(), false);
        }
        let (mut reader, mut line, mut values) =
            (BufReader::new(file.take(MAX_BYTES)), Vec::new(), Vec::new());
        let mut count = 0;
        while count < json::MAX_VALUES
            && reader.read_until(b'\n', &mut line).is_ok()
            && (line.ends_with(b"\n") || line.len() as u64 == MAX_BYTES)
        {
            self.offset += line.len() as u64;
            let own = json::count_values(&line);
            count += own;
            if own <= json::MAX_VALUES {
                values.extend(serde_json::from_slice(&line));
            }
            line.clear();
        }
        (values, count >= json::MAX_VALUES)
    }
}

fn matches(pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in Path::new(pattern) {
        let Some(part) = part.to_str().filter(|part| part.contains('*')) else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let entries = found.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        let fitting = entries.filter(|entry| fits(part, &entry.file_name().to_string_lossy()));
        found = fitting.map(|entry| entry.path()).collect();
    }
    found.retain(|path| path.is_file());
    found
}
