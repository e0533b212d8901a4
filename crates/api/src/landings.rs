//! The words for landings and conflicts.

use lumbridge_core::lookup::Named;

use crate::v1::{self, LandingFault, LandingState};

/// Of the test command's output, in what an agent is told.
const FEEDBACK_LINES: usize = 60;
const TAIL_BYTES: usize = 6000;
const NAMED_FILES: usize = 3;

/// The last lines of some output, cut further if they are very long.
pub fn tail(output: &str, lines: usize) -> &str {
    let output = output.trim_end();
    let start = output.rmatch_indices('\n').nth(lines.saturating_sub(1)).map_or(0, |it| it.0 + 1);
    &output[start.max(output.ceil_char_boundary(output.len().saturating_sub(TAIL_BYTES)))..]
}

/// Such as "a, b, c and 2 more".
pub fn some_files(files: &[String], count: usize) -> String {
    let named = &files[..files.len().min(NAMED_FILES)];
    match count.saturating_sub(named.len()) {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

fn word(name: &str) -> String {
    name.rsplit('_').next().unwrap_or_default().to_ascii_lowercase()
}

impl Named for v1::Landing {
    const KIND: &'static str = "landing";
    const LIST_COMMAND: &'static str = "lumbridge landing ls";

    fn id(&self) -> &str {
        &self.id
    }

    fn name(&self) -> &str {
        &self.id
    }
}

impl v1::Landing {
    pub fn state_name(&self) -> String {
        word(self.state().as_str_name())
    }

    pub fn strategy_name(&self) -> String {
        word(self.strategy().as_str_name())
    }

    pub fn fault_name(&self) -> Option<String> {
        (self.fault() != LandingFault::Unspecified).then(|| word(self.fault().as_str_name()))
    }

    pub fn base_name(&self) -> &str {
        self.base_ref.strip_prefix("refs/heads/").unwrap_or(&self.base_ref)
    }

    pub fn has_ended(&self) -> bool {
        use LandingState::{Cancelled, Failed, Landed};
        matches!(self.state(), Landed | Failed | Cancelled)
    }

    /// What it brought to its base, or else what it would bring.
    pub fn patch_request(&self) -> v1::ReadPatchRequest {
        let has_moved = self.state() == LandingState::Landed && self.onto != self.result;
        let (from, to) =
            if has_moved { (&self.onto, &self.result) } else { (&self.base_ref, &self.commit) };
        v1::ReadPatchRequest {
            project: self.project_id.clone(),
            from: from.clone(),
            to: to.clone(),
        }
    }

    /// What the agent is told after a conflict or failed tests.
    pub fn feedback(&self) -> String {
        let (base, summary) = (self.base_name(), &self.summary);
        match self.fault() {
            LandingFault::Conflict => format!(
                "Your work could not land: it conflicts with {base} in these files.\n\n{}\n\n\
                 Run `git merge {base}`, resolve the conflicts so that the intent of both sides \
                 is kept, run the tests, and commit.",
                self.files.join("\n")
            ),
            _ => format!(
                "Your work could not land: {summary}. The output ends:\n\n{}\n\n\
                 Run `git merge {base}`, make the tests pass, and commit.",
                tail(&self.output, FEEDBACK_LINES)
            ),
        }
    }
}

impl v1::Job {
    /// Its work. Nothing before it has had a run. Its landing says it best, if that is still listed,
    /// since its own commits may have merged others'.
    pub fn patch_request(&self, landings: &[v1::Landing]) -> Option<v1::ReadPatchRequest> {
        let is_its = |it: &&v1::Landing| {
            it.job_id == self.id && it.result == self.landed && it.onto != it.result
        };
        if let Some(landing) = landings.iter().rfind(is_its) {
            return Some(landing.patch_request());
        }
        let is_final = self.state() == v1::JobState::Done || self.branch.is_empty();
        let to = if is_final { self.commit.clone() } else { format!("refs/heads/{}", self.branch) };
        let (project, from) = (self.project_id.clone(), self.base_commit.clone());
        (!from.is_empty() && !to.is_empty()).then_some(v1::ReadPatchRequest { project, from, to })
    }
}

impl v1::TaskConflict {
    /// Such as "main in a.rs, b.rs".
    pub fn describe(&self) -> String {
        format!("{} in {}", self.name, some_files(&self.files, self.file_count as usize))
    }
}
