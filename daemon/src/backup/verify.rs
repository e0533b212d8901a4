//! `doctor`'s reading of every store, each with its remedy.

use std::io::ErrorKind::NotFound;
use std::path::PathBuf;

use lumbridge_api::v1::Finding;
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use lumbridge_home::Home;
use lumbridge_journal::Soundness;

use super::{Notices, rescue};
use crate::rpc::blocking;
use crate::store;

const NAMED_FILES: usize = 3;

pub async fn findings(home: &Home, notices: &Notices) -> Vec<Finding> {
    let mut findings = vec![Finding::new("database", database(home).await)];
    findings.extend(notices.problems().into_iter().map(|it| Finding::new("set aside", Err(it))));
    let sessions = home.sessions();
    match blocking(move || tally(sessions)).await {
        Ok([chunks, journals]) => findings.extend([
            Finding::new("chunks", chunks.verdict("chunk", "its part of the history is a gap")),
            Finding::new(
                "journals",
                journals.verdict("journal", "what follows the fault is a gap"),
            ),
        ]),
        Err(problem) => findings.push(Finding::new("chunks", Err(problem))),
    }
    let path = home.secrets_file();
    if path.exists() {
        let shape = lumbridge_secrets::file::check_shape(&path);
        findings.push(Finding::new("secrets file", shape.map(|()| path.display().to_string())));
    }
    findings
}

async fn database(home: &Home) -> Result<String, Problem> {
    let path = home.database();
    let fault = store::first_fault(&path, true).await.map_err(store::problem)?;
    let Some(fault) = fault else { return Ok(path.display().to_string()) };
    rescue::suspect(home);
    Err(Problem::refused(format!("{} is damaged: {fault}", path.display())).hint(
        "`lumbridge runtime restart` sets it aside and keeps what can be read; sessions go on",
    ))
}

#[derive(Default)]
struct Tally {
    checked: usize,
    damaged: Vec<PathBuf>,
    missing: Vec<PathBuf>,
}

/// Chunks, and then journals.
fn tally(sessions: PathBuf) -> [Tally; 2] {
    let mut tallies = <[Tally; 2]>::default();
    for folder in sessions.read_dir().into_iter().flatten().flatten().map(|it| it.path()) {
        let Ok(segments) = lumbridge_journal::segments(&folder) else {
            tallies[1].damaged.extend(folder.is_dir().then_some(folder));
            continue;
        };
        // Retention takes the oldest first, so it leaves no hole after a chunk.
        let holes =
            segments.windows(2).filter(|it| it[0].is_sealed() && it[0].ordinal + 1 < it[1].ordinal);
        tallies[0]
            .missing
            .extend(holes.map(|it| folder.join(format!("{:08}-*", it[0].ordinal + 1))));
        for segment in segments {
            let tally = &mut tallies[usize::from(!segment.is_sealed())];
            match segment.verify(&folder) {
                Err(error) if error.kind() == NotFound || lumbridge_journal::is_passing(&error) => {
                    continue;
                }
                Ok(Soundness::Whole | Soundness::Torn) => {}
                Ok(Soundness::Damaged) | Err(_) => tally.damaged.push(segment.path(&folder)),
            }
            tally.checked += 1;
        }
    }
    tallies
}

impl Tally {
    fn verdict(self, noun: &str, cost: &str) -> Result<String, Problem> {
        if self.damaged.is_empty() {
            // Deleting one is a remedy for damage, so it is no fault.
            let more = if self.missing.len() > 1 { ", and others" } else { "" };
            let missing =
                self.missing.first().map(|it| format!("; {} is missing{more}", it.display()));
            return Ok(format!(
                "{} verified{}",
                count(self.checked, noun),
                missing.unwrap_or_default()
            ));
        }
        let named = self.damaged.iter().take(NAMED_FILES).map(|path| path.display().to_string());
        let more = (self.damaged.len() > NAMED_FILES).then(|| "…".to_owned());
        let named = named.chain(more).collect::<Vec<_>>().join(", ");
        let damaged = count(self.damaged.len(), &format!("damaged {noun}"));
        Err(Problem::refused(format!("{damaged}: {named}")).hint(format!(
            "{cost}; once the session has ended, copy the file from a backup, delete it, or \
             `lumbridge rm` the session"
        )))
    }
}
