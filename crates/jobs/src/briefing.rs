//! What an agent is told of its job. A run may have a fresh agent, so it is whole each time.

use crate::{Graph, Job, Lane};

/// Of the jobs that it follows.
const SHOWN_BEFORE: usize = 10;
const SUMMARY_BYTES: usize = 600;

impl Graph {
    /// `role` is what the project's packs say to every lane.
    pub fn briefing(&self, job: &Job, lane: &Lane, role: &str) -> String {
        let mut parts = vec![format!("Job {}: {}", job.id, job.title), job.prompt.clone()];
        if !job.feedback.is_empty() {
            let earlier = if job.runs.iter().any(|run| run.ended_at.is_some()) {
                "The work of earlier runs of this job is on your branch. "
            } else {
                ""
            };
            parts.push(format!("{earlier}{}", job.feedback));
        }
        if let Some(run) = lane.run.as_ref().filter(|run| !run.missing.is_empty()) {
            let merges: Vec<_> = run.missing.iter().map(|it| format!("`git merge {it}`")).collect();
            parts.push(format!(
                "Some of the work that this job builds on conflicts with your branch. First run {}, \
                 resolve the conflicts, and commit.",
                merges.join(", then ")
            ));
        }
        let before = job.after.iter().filter_map(|id| self.job(id)).take(SHOWN_BEFORE).map(|it| {
            let said = it.summary.lines().next().unwrap_or_default();
            let colon = if said.is_empty() { "" } else { ": " };
            format!("\n- {}{colon}{}", it.title, &said[..said.floor_char_boundary(SUMMARY_BYTES)])
        });
        if !job.after.is_empty() {
            parts.push(format!(
                "It builds on these jobs, which are done:{}",
                before.collect::<String>()
            ));
        }
        parts.push(role.trim().to_owned());
        parts.push(format!(
            "Work in this folder, on the branch {}, and commit what you do. Do not push. When the job is \
             done, call the complete_job tool of the lumbridge MCP server with a short summary, and \
             that commit is checked. If you cannot do it, call block_job with the reason. Without one \
             of the two the job fails. read_notes and read_messages have what other agents left for you.",
            job.branch
        ));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n")
    }
}
