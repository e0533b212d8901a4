//! Names the hook that failed or hung. Git prints only what the hook said, but its trace tells.

use std::io::{BufRead, BufReader};

use lumbridge_core::Problem;
use serde_json::Value;

use crate::{Call, Output, explain};

impl Call {
    /// As `output`, but a failure that is a hook's is an error that names it.
    pub fn naming_hooks(self) -> Result<Output, Problem> {
        let trace = tempfile::Builder::new().prefix("lumbridge-").tempfile();
        let trace = trace.map_err(|error| Problem::io("make a temporary file", &error))?;
        let ran = self.env("GIT_TRACE2_EVENT", trace.path()).output();
        if ran.as_ref().is_ok_and(Output::succeeded) {
            return ran;
        }
        match (ran, last_hook(BufReader::new(trace))) {
            (Err(problem), Some((hook, None))) => {
                let message = format!("the {hook} hook did not finish: {}", problem.message);
                Err(Problem { message, ..problem })
            }
            (Ok(output), Some((hook, Some(status)))) if status != 0 => {
                let said = Some(explain::gist(&output.stderr)).filter(|said| !said.is_empty());
                let said = said.map_or(String::new(), |said| format!(": {said}"));
                Err(Problem::refused(format!("the {hook} hook failed with status {status}{said}"))
                    .hint("mend what the hook objects to, and try again"))
            }
            (ran, _) => ran,
        }
    }
}

/// The name and exit status of the last hook that failed or never ended.
fn last_hook(trace: impl BufRead) -> Option<(String, Option<i64>)> {
    let mut hooks: Vec<(Value, String, Option<i64>)> = Vec::new();
    let events = trace.split(b'\n').map_while(Result::ok);
    for event in events.filter_map(|line| serde_json::from_slice::<Value>(&line).ok()) {
        // A git that a hook runs has its parent's id, a slash, and its own.
        if event["sid"].as_str().is_none_or(|sid| sid.contains('/')) {
            continue;
        }
        match (event["event"].as_str(), event["hook_name"].as_str()) {
            (Some("child_start"), Some(name)) => {
                hooks.push((event["child_id"].clone(), name.to_owned(), None));
            }
            (Some("child_exit"), _) => {
                let ended = hooks.iter_mut().filter(|hook| hook.0 == event["child_id"]);
                ended.for_each(|hook| hook.2 = event["code"].as_i64());
            }
            _ => {}
        }
    }
    hooks.into_iter().rfind(|hook| hook.2 != Some(0)).map(|(_, name, status)| (name, status))
}
