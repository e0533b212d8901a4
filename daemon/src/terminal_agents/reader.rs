//! Gathers the evidence that is on disk: the journal's statuses and titles, hooks' reports, the log.
//!
//! None of it needs a runtime when it is made, so a new runtime reads what the last one missed.

use std::path::PathBuf;

use lumbridge_journal::{OutputReader, Piece};
use lumbridge_terminal::{Sign, Signs};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::inbox;
use super::log::Log;

/// The rest waits for the next round.
const OUTPUT_PER_ROUND: u64 = 1024 * 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Place {
    /// Nothing until output has been read.
    pub sequence: Option<u64>,
    /// Reports that have been counted, and may not have been deleted yet.
    pub taken: Vec<String>,
    pub log: Log,
}

#[derive(Default)]
pub struct Gathered {
    pub hooks: Vec<Value>,
    pub log: Vec<Value>,
    pub signs: Vec<Sign>,
    /// There is more to read at once.
    pub behind: bool,
}

pub struct Reader {
    pub place: Place,
    output: OutputReader,
    signs: Signs,
    reports: PathBuf,
}

impl Reader {
    pub fn new(place: Place, first_sequence: u64, journal: PathBuf, reports: PathBuf) -> Self {
        let output = OutputReader::new(journal, place.sequence.unwrap_or(first_sequence));
        Self { place, output, signs: Signs::default(), reports }
    }

    /// Blocks. A report that was made before the output up to `end` is never given after it.
    pub fn gather(&mut self, end: u64) -> Gathered {
        let mut gathered = Gathered {
            hooks: inbox::read(&self.reports, &mut self.place.taken),
            ..Gathered::default()
        };
        if gathered.hooks.len() == inbox::REPORTS_PER_ROUND {
            return Gathered { behind: true, ..gathered };
        }
        let stop = end.min(self.output.position() + OUTPUT_PER_ROUND);
        gathered.behind = stop < end;
        while self.output.position() < stop {
            match self.output.next(stop) {
                Ok(Some(Piece::Data(data))) => self.signs.push(&data, &mut gathered.signs),
                Ok(Some(Piece::Gap(_))) => self.signs = Signs::default(),
                Ok(None) => {}
                Err(error) => {
                    tracing::warn!("cannot read an agent's output: {error}");
                    gathered.behind = false;
                    break;
                }
            }
        }
        self.place.sequence = Some(self.output.position() - self.signs.unfinished());
        if !gathered.signs.is_empty() {
            self.place.log.find();
        }
        gathered.log = self.place.log.read();
        gathered
    }

    /// Blocks. For reports whose events are committed.
    pub fn delete_taken(&self) {
        self.place
            .taken
            .iter()
            .for_each(|name| drop(std::fs::remove_file(self.reports.join(name))));
    }
}
