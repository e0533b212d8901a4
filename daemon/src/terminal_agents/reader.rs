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
    /// How many of those came before the last gap, if there was one.
    pub before_gap: Option<usize>,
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
        let (hooks, behind) = inbox::read(&self.reports, &mut self.place.taken);
        let mut gathered = Gathered { hooks, behind, ..Gathered::default() };
        if behind {
            return gathered;
        }
        let stop = end.min(self.output.position() + OUTPUT_PER_ROUND);
        gathered.behind = stop < end;
        while self.output.position() < stop {
            match lumbridge_home::shortage::outlast(|| self.output.next(stop)) {
                Ok(Some(Piece::Data(data))) => self.signs.push(&data, &mut gathered.signs),
                Ok(Some(Piece::Gap(_))) => {
                    (self.signs, gathered.before_gap) =
                        (Signs::default(), Some(gathered.signs.len()));
                }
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
        let (log, is_full) = self.place.log.read();
        Gathered { log, behind: gathered.behind || is_full, ..gathered }
    }

    /// Blocks. For reports whose events are committed.
    pub fn delete_taken(&self) {
        self.place
            .taken
            .iter()
            .for_each(|name| drop(std::fs::remove_file(self.reports.join(name))));
    }
}
