//! How to launch a terminal agent. Its hooks go in a folder of ours, and never in the user's files.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use lumbridge_conversation::Continuity;
use lumbridge_core::{Problem, text};
use lumbridge_harness::launch::{self, Occasion};
use lumbridge_home::{private_file, private_folder};

use super::log::Log;
use super::{Cursor, MANIFEST_FILE, TerminalAgents};
use crate::conversations::{LaunchPlan, Launching};
use crate::harnesses::Form;
use crate::rpc::blocking;

impl TerminalAgents {
    pub(super) async fn plan_launch(&self, launching: &Launching) -> Result<LaunchPlan, Problem> {
        let Launching { agent, session, caller_env, .. } = launching;
        let manifest =
            self.harnesses.get(&agent.harness).await?.with_servers(&launching.mcp_servers);
        let terminal = manifest.terminal.clone().unwrap_or_default();
        let resume = launching.resume.clone().filter(|_| !terminal.resume_args.is_empty());
        if let Some(id) =
            resume.as_ref().filter(|id| id.starts_with('-') || id.contains(text::is_unsafe))
        {
            return Err(Problem::invalid(format!("{id:?} is not the id of a conversation"))
                .hint(format!("give the id that {} shows for it", manifest.label)));
        }
        let prepared = self
            .harnesses
            .prepare(&manifest, Form::Terminal, session, &agent.cwd, caller_env)
            .await?;
        let chooses_id = terminal.start_args.iter().any(|argument| argument.uses("id"));
        let id = resume.clone().or_else(|| chooses_id.then(new_uuid));
        let folder = self.folder(session);
        let occasion = Occasion {
            id: id.as_deref().unwrap_or_default(),
            resume: resume.is_some(),
            is_mode_chosen: prepared.is_mode_chosen,
            folder: &folder.to_string_lossy(),
            arguments: &agent.arguments,
        };
        let mut launch =
            launch::terminal(&manifest, &terminal, &occasion, prepared.env, &prepared.user);
        prepared.status_line.into_iter().for_each(|own| launch.keep_status_line(own));
        launch.files.insert(MANIFEST_FILE.to_owned(), manifest.resolved.clone());

        let mut cursor = Cursor::default();
        let reports = self.home.hook_reports(session);
        cursor.place.log = blocking(move || {
            write_files(&folder, &reports, &launch.files)
                .map_err(|error| Problem::io(format!("write in {}", folder.display()), &error))
                .map(|()| Log::from_its_end(launch.log_paths))
        })
        .await??;
        cursor.memory.provider_id = id;
        cursor.memory.resuming = resume.is_some();
        cursor.memory.hooked =
            !terminal.hooks.args.is_empty() || !terminal.hooks.set_env.is_empty();
        Ok(LaunchPlan {
            command: [prepared.command, launch.arguments].concat(),
            env: launch.variables,
            continuity: (launching.resume != resume).then_some(Continuity::Unavailable),
            cursor: cursor.encode(),
            ..LaunchPlan::default()
        })
    }
}

fn write_files(folder: &Path, reports: &Path, files: &BTreeMap<String, String>) -> io::Result<()> {
    // An earlier run's reports are not this one's.
    let _ = std::fs::remove_dir_all(folder);
    private_folder(reports)?;
    files
        .iter()
        .try_for_each(|(name, text)| private_file(&folder.join(name))?.write_all(text.as_bytes()))
}

/// Version 4. It names a conversation, and guards nothing.
fn new_uuid() -> String {
    let digits = format!("{:032x}", fastrand::u128(..));
    let part = |range: std::ops::Range<usize>| &digits[range];
    format!("{}-{}-4{}-8{}-{}", part(0..8), part(8..12), part(13..16), part(17..20), part(20..32))
}
