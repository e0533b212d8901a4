//! The prompt that asks an agent to resolve its task's conflicts.

use lumbridge_api::v1;
use lumbridge_core::Problem;

/// An agent can do little about more at once.
const NAMED_CONFLICTS: usize = 10;

pub fn request_to_resolve(task: &v1::Task, tasks: &[v1::Task]) -> Result<String, Problem> {
    if task.conflicts.is_empty() {
        return Err(Problem::refused(format!("task \"{}\" has no conflicts", task.name))
            .hint("`lumbridge task ls` shows those that have"));
    }
    let mut text = String::from(
        "A trial merge shows that your changes in this worktree conflict. Please resolve that, so \
         that the intent of both sides is kept.",
    );
    for conflict in task.conflicts.iter().take(NAMED_CONFLICTS) {
        let (name, files) = (&conflict.name, conflict.files.join("\n"));
        text += &match tasks.iter().find(|other| other.id == conflict.task_id) {
            None => format!(
                "\n\nWith the base, {name}, in:\n{files}\nCommit your work, run `git merge {name}`, \
                 resolve the conflicts, run the tests, and commit."
            ),
            Some(other) => format!(
                "\n\nWith the task \"{name}\", which is still at work in {}{}, in:\n{files}\nRead \
                 its changes, and rework yours so that the two merge cleanly. Change nothing there.",
                other.path,
                if other.branch.is_empty() {
                    String::new()
                } else {
                    format!(" on {}", other.branch)
                },
            ),
        };
    }
    Ok(text)
}
