//! The `screenshot` gate. The dev server runs afresh on the commit, since the task's own shows
//! whatever its worktree holds by now.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use lumbridge_core::text::{count, one_line, slug};
use lumbridge_core::{Problem, environment};
use lumbridge_gates::shorten;
use lumbridge_home::executables;
use lumbridge_screenshot::{BROWSERS, FOLDER, ORDER, Order, REPORT, Report, compare};
use lumbridge_workspace::activation::Script;
use lumbridge_workspace::settings::Key;
use rustix::fs::{Mode, OFlags};

use super::Gates;
use super::command::FEEDBACK_LINES;
use super::evidence::MAX_FILE_BYTES;
use super::record::Judgement;
use super::worker::{Ended, Trial};
use crate::checks::{Ending, Outcome, tail};
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

pub(super) const DIFFERENCE_SUFFIX: &str = ".diff.png";
const ERRORS_IN_FEEDBACK: usize = 8;

type Files = Vec<(String, Vec<u8>)>;

impl Gates {
    pub(super) async fn browser(&self) -> Result<PathBuf, Problem> {
        let variables =
            self.conversations.sessions.user_environment(&CallerEnv::new(), |_| false).await;
        let path = variables.get(std::ffi::OsStr::new("PATH")).cloned();
        let chosen = self.settings.load().config.gates.browser.clone();
        let names = chosen.clone().map_or(BROWSERS.map(PathBuf::from).into(), |one| vec![one]);
        let find =
            move || names.iter().find_map(|name| which::which_in(name, path.as_ref(), "/").ok());
        blocking(find).await?.ok_or_else(|| {
            let wanted = chosen.map_or("Chromium".into(), |it| it.display().to_string());
            let file = self.home.config_file().display();
            Problem::not_found(format!("{wanted} is not installed"))
                .hint(format!("install it, or set gates.browser in {file}"))
        })
    }

    /// The scripts are the repository's trusted ones, and never the commit's.
    async fn order(&self, project: &str, paths: Vec<String>) -> Result<Order, Problem> {
        let repository = self.repository(project)?;
        let settings = self.workspaces.settings(&repository).await?;
        let was_removed = self.workspaces.expects_dev_server(&repository).await?;
        let project = self.project_word(project);
        let script = |script: Script| match settings.get(Key::Script(script)) {
            None if settings.has(Key::Script(script)) => Err(Problem::refused(format!(
                "the project's {} script is not trusted",
                script.name()
            ))
            .hint(format!("read it with `lumbridge project trust {project}`"))),
            text => Ok(text),
        };
        let server = script(Script::Run)?.ok_or_else(|| {
            if was_removed {
                return Problem::refused("the run script has gone from the repository's settings")
                    .hint(format!(
                        "put it back, or turn it off with `lumbridge project set {project} run ''`"
                    ));
            }
            Problem::refused("the project has no run script to serve its pages")
                .hint(format!("set one with `lumbridge project set {project} run CMD`"))
        })?;
        let mut preparations = Vec::new();
        for first in [Script::Prepare, Script::Setup] {
            preparations.extend(script(first)?.map(|text| (first.name().to_owned(), text)));
        }
        Ok(Order { browser: self.browser().await?, preparations, server, paths })
    }

    pub(super) async fn photograph(
        &self,
        trial: &mut Trial<'_>,
        paths: Vec<String>,
        tolerance: f64,
    ) -> Result<Ended, Problem> {
        let order = self.order(&trial.subject.project_id, paths).await?;
        let (task, checkout) = (self.tasks.find(&trial.subject.task_id).ok(), trial.run.checkout());
        let name = task.map_or(checkout.clone(), |task| task.name);
        let env = [
            (ORDER, serde_json::to_string(&order).map_err(Problem::internal)?),
            (environment::EXECUTABLE, executables::find(executables::CLI)?.display().to_string()),
            ("LUMBRIDGE_TASK_ID", trial.subject.task_id.clone()),
            ("LUMBRIDGE_TASK_SLUG", slug(&name)),
            ("LUMBRIDGE_TASK_NAME", name),
            ("LUMBRIDGE_TASK_PATH", trial.folder.display().to_string()),
        ];
        let env = BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value)));
        let command = format!("exec \"${}\" gate photograph", environment::EXECUTABLE);
        let Some(Outcome { ending, output }) = self.run_sandboxed(trial, command, env).await?
        else {
            return Ok(Ended::CutShort);
        };
        let (limit, output) = (trial.gate.timeout(), tail(&output, FEEDBACK_LINES).to_string());
        match ending {
            Ending::Passed => {}
            Ending::Lost => return Ok(Ended::Lost),
            Ending::TimedOut => {
                let summary = format!("there were no pictures after {} s", limit.as_secs());
                let advice = "The run script must serve on $LUMBRIDGE_PORT, or print its address.";
                return Ok(Judgement::Failed(summary, format!("{output}\n{advice}")).into());
            }
            Ending::Failed(_) => {
                let said = shorten(&one_line(tail(&output, 2)), 200);
                return Err(Problem::refused(format!("no pictures could be taken: {said}"))
                    .hint("`lumbridge doctor` checks the installation"));
            }
        }
        let _baselines = self.state.baselines.lock().await;
        let (folder, baselines) =
            (trial.folder.join(FOLDER), self.baseline_folder(&trial.subject.project_id));
        let judge = move || judge(&folder, &order.paths, &baselines, tolerance, output);
        let (judgement, files) = blocking(judge).await??;
        trial.evidence.extend(files);
        Ok(judgement.into())
    }
}

/// The commit's code could write here, so only a plain file of a bounded size is read.
fn read_left(folder: &Path, name: &str) -> std::io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder, flags | OFlags::DIRECTORY, Mode::empty())?;
    let file = std::fs::File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?);
    let (metadata, mut bytes) = (file.metadata()?, Vec::new());
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(std::io::Error::other("it is not a plain file of at most 8 MiB"));
    }
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

fn judge(
    folder: &Path,
    paths: &[String],
    baselines: &Path,
    tolerance: f64,
    output: String,
) -> Result<(Judgement, Files), Problem> {
    let report = read_left(folder, REPORT).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    let report: Report =
        report.map_err(|error| Problem::io("read the browser's report", &error))?;
    if let Some(fault) = report.server_fault {
        return Ok((Judgement::Failed(fault, output), Files::new()));
    } else if let Some(fault) = report.browser_fault {
        return Err(Problem::refused(shorten(&one_line(&fault), 300))
            .hint("it must be a Chromium that runs headless; gates.browser names another"));
    }
    let errors: Vec<String> =
        report.page_errors.iter().map(|it| shorten(&one_line(it), 400)).collect();
    let (mut files, mut differences, mut compared) = (Files::new(), Vec::new(), 0);
    for (name, path, (width, _)) in Order::shots(paths) {
        let picture = match read_left(folder, &name) {
            Ok(picture) => picture,
            Err(_) if !errors.is_empty() => continue,
            Err(error) => return Err(Problem::io(format!("read the picture {name}"), &error)),
        };
        if let Ok(baseline) = lumbridge_home::shortage::read(baselines.join(&name)) {
            compared += 1;
            let difference = compare(&baseline, &picture).map_err(|error| {
                Problem::refused(format!("cannot compare {name} with its baseline: {error}"))
                    .hint("set the baseline again, with `lumbridge gate baseline`")
            })?;
            if let Some(it) = difference.filter(|it| it.percent > tolerance) {
                let percent = it.percent.max(0.01);
                differences.push(format!(
                    "{path} at {width} px differs from the baseline in {percent:.2}% of its pixels"
                ));
                files.push((name.replace(".png", DIFFERENCE_SUFFIX), it.picture));
            }
        }
        files.push((name, picture));
    }
    let listed = |lines: &[String]| {
        lines.iter().take(ERRORS_IN_FEEDBACK).map(|line| format!("- {line}\n")).collect::<String>()
    };
    let judgement = if !errors.is_empty() {
        files.push(("errors.txt".into(), format!("{}\n", errors.join("\n")).into()));
        Judgement::Failed(
            count(errors.len(), "page error"),
            listed(&errors) + &listed(&differences),
        )
    } else if !differences.is_empty() {
        let summary = format!("{} unlike the baseline", count(differences.len(), "picture"));
        let advice = "If that is what the job asks for, block it and say so: only the user can set a new baseline.";
        Judgement::Failed(summary, listed(&differences) + advice)
    } else {
        let against = if compared > 0 {
            format!("{compared} match the baseline")
        } else {
            "no baseline is set".into()
        };
        Judgement::Passed(format!(
            "{} with no page errors; {against}",
            count(files.len(), "picture")
        ))
    };
    Ok((judgement, files))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_that_is_too_large_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let picture = std::fs::File::create(folder.path().join("a.png")).unwrap();
        picture.set_len(MAX_FILE_BYTES).unwrap();
        assert!(read_left(folder.path(), "a.png").is_ok());
        picture.set_len(MAX_FILE_BYTES + 1).unwrap();
        let error = read_left(folder.path(), "a.png").map(drop).unwrap_err();
        assert!(error.to_string().contains("at most 8 MiB"));
    }
}
