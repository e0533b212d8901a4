//! The `tests` gate, and the user's own command gates.

use std::collections::BTreeMap;

use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use lumbridge_gates::shorten;

use super::Gates;
use super::record::Judgement;
use super::worker::{Ended, Trial};
use crate::checks::{Check, Ending, Outcome, tail};

pub(super) const FEEDBACK_LINES: usize = 30;

/// What a shell gives when it cannot find a program, or cannot run it.
const CANNOT_RUN: [i32; 2] = [126, 127];

impl Gates {
    /// Keeps its output as evidence. Nothing if it is cut short.
    pub(super) async fn run_sandboxed(
        &self,
        trial: &mut Trial<'_>,
        command: String,
        mut env: BTreeMap<String, String>,
    ) -> Result<Option<Outcome>, Problem> {
        let Trial { subject, gate, .. } = &*trial;
        env.insert("LUMBRIDGE_COMMIT".into(), subject.commit.clone());
        env.insert("LUMBRIDGE_BASE_COMMIT".into(), subject.base_commit.clone());
        let check = Check {
            session: trial.run.id.clone(),
            name: format!("{}: {}", shorten(&subject.title, 50), gate.name),
            repository: self.repository(&subject.project_id)?,
            folder: trial.folder.clone(),
            command,
            env,
            limit: gate.timeout(),
        };
        let outcome = self.unless_cut(trial.live, self.checks.run(&check)).await.transpose()?;
        let output = outcome.iter().map(|it| it.output.clone()).filter(|it| !it.trim().is_empty());
        trial.evidence.extend(output.map(|output| ("output.txt".into(), output.into_bytes())));
        Ok(outcome)
    }

    pub(super) async fn run_command(
        &self,
        trial: &mut Trial<'_>,
        text: String,
    ) -> Result<Ended, Problem> {
        if text.is_empty() {
            let hint = format!(
                "set one with `lumbridge project set {} test-command CMD`",
                self.project_word(&trial.subject.project_id)
            );
            return Err(Problem::refused("the project has no test command").hint(hint));
        }
        let shown = format!("`{}`", shorten(one_line(&text).trim(), 80));
        let Some(Outcome { ending, output }) =
            self.run_sandboxed(trial, text, BTreeMap::new()).await?
        else {
            return Ok(Ended::CutShort);
        };
        let summary = format!("{shown} {}", ending.describe(trial.gate.timeout()));
        Ok(match ending {
            Ending::Passed => Judgement::Passed(summary).into(),
            Ending::Lost => Ended::Lost,
            Ending::Failed(code) if CANNOT_RUN.contains(&code) => {
                let said = shorten(&one_line(tail(&output, 1)), 200);
                return Err(Problem::refused(format!("{shown} cannot be run: {said}"))
                    .hint("it runs in a fresh checkout, so it must install what it needs"));
            }
            Ending::Failed(_) | Ending::TimedOut => {
                Judgement::Failed(summary, tail(&output, FEEDBACK_LINES).to_string()).into()
            }
        })
    }
}
