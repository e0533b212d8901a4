//! `lumbridge project`.

use std::path::{Path, PathBuf};

use lumbridge_api::v1::{self, project_settings::Setting};
use lumbridge_client::git_env;
use lumbridge_core::Problem;
use lumbridge_core::text::{is_unsafe, one_line};
use serde_json::{Value, json};

use super::elsewhere;
use super::places::{self, name_or_path};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Project {
    /// Add a repository as a project, and print its id
    Add {
        #[arg(value_hint = clap::ValueHint::DirPath)]
        path: PathBuf,
        /// [default: the folder's name]
        #[arg(long, value_name = "N")]
        name: Option<String>,
    },
    /// List the folders in a folder of a host, and mark the repositories
    Browse(super::browse::Browse),
    /// List projects
    #[command(alias = "list")]
    Ls,
    /// Show a project's settings, and where each comes from
    Show {
        /// [default: the one that you are in]
        #[arg(value_name = "P")]
        project: Option<String>,
    },
    /// Set a key for this project alone, without committing it
    Set {
        #[arg(value_name = "P")]
        project: String,
        /// preserve, shell-setup, prepare, setup, run, teardown, base, git-credentials, test-command, test-timeout, land-strategy, land-push, testing-rigour, security-rigour, packs, reviewer, sandbox or sandbox.KEY
        key: String,
        /// One value; `preserve` and the sandbox's paths take any number
        #[arg(value_name = "VALUE", required_unless_present = "unset")]
        values: Vec<String>,
        /// Go back to the repository's value, or the default
        #[arg(long, conflicts_with = "values")]
        unset: bool,
    },
    /// Show the repository's scripts, and let them run until they change
    Trust {
        /// [default: the one that you are in]
        #[arg(value_name = "P")]
        project: Option<String>,
        /// Do not ask, as when standard input is not a terminal
        #[arg(long, short)]
        yes: bool,
        /// Withdraw the trust
        #[arg(long)]
        revoke: bool,
    },
    /// Give a project another name
    Rename {
        #[arg(value_name = "P")]
        project: String,
        name: String,
    },
    /// Forget a project that has no tasks; no file is touched
    Rm {
        #[arg(value_name = "P")]
        project: String,
    },
}

fn to_json(project: &v1::Project) -> Value {
    let status = if project.missing { "missing" } else { "present" };
    json!({ "id": project.id, "name": project.name, "host": project.host, "path": project.path, "workspace": project.workspace_id, "status": status })
}

fn settings_json(settings: &v1::ProjectSettings) -> Value {
    let setting = |setting: &Setting| json!({ "key": setting.key, "values": setting.values, "source": setting.source });
    let scripts = settings.scripts.iter().map(|version| {
        json!({ "file": version.file, "trusted": version.trusted, "scripts": version.scripts.iter().map(setting).collect::<Value>() })
    });
    json!({ "settings": settings.settings.iter().map(setting).collect::<Value>(), "scripts": scripts.collect::<Value>(), "warnings": settings.warnings })
}

/// Every character that will run is on show: none can hide another.
fn print_script(script: &Setting) -> Outcome {
    output::line(&format!("  {}", output::tint(&script.key, Tone::Strong)))?;
    let shown = |character: char| match is_unsafe(character) && character != '\t' {
        true => character.escape_unicode().to_string(),
        false => character.to_string(),
    };
    let text = script.values.concat();
    text.trim_end().split('\n').try_for_each(|line| {
        output::line(&format!("    {}", line.chars().map(shown).collect::<String>()))
    })
}

async fn settings(context: &Context, project: String) -> Result<v1::ProjectSettings, Problem> {
    let request = v1::GetProjectSettingsRequest { project };
    let settings = context
        .client
        .call(request, async |api, request| api.projects().get_settings(request).await)
        .await?;
    places::warn(&settings.warnings);
    Ok(settings)
}

async fn trust(context: &Context, project: String, yes: bool, revoke: bool) -> Outcome {
    let versions =
        if revoke { Vec::new() } else { settings(context, project.clone()).await?.scripts };
    for version in versions.iter().filter(|_| !context.json) {
        output::line(&format!(
            "{}{}",
            one_line(&version.file),
            if version.trusted { " (already trusted)" } else { "" }
        ))?;
        version.scripts.iter().try_for_each(print_script)?;
    }
    let asks = !(yes || context.json) && versions.iter().any(|version| !version.trusted);
    if asks && places::confirm("Let these run in this project's workspaces?") == Some(false) {
        return Err(Problem::refused("the scripts are not trusted")
            .hint("`lumbridge project set` gives the project scripts of your own")
            .into());
    }
    let digests = versions.iter().map(|version| version.digest.clone()).collect();
    let request = v1::TrustProjectRequest {
        request_id: context.request_id(),
        project,
        digests,
        revoke,
        caller_env: Default::default(),
    };
    let settings = context
        .client
        .call(request, async |api, request| api.projects().trust(request).await)
        .await?;
    match (context.json, revoke, versions.is_empty()) {
        (true, ..) => output::json(&settings_json(&settings)),
        (_, true, _) => output::line("The repository's scripts are no longer trusted."),
        (_, _, true) => output::line("The repository has no scripts to trust."),
        _ => output::line("Trusted, until they change."),
    }
}

fn print_settings(settings: &v1::ProjectSettings) -> Outcome {
    let row = |setting: &Setting| {
        let withheld = settings
            .scripts
            .iter()
            .any(|version| !version.trusted && version.scripts.contains(setting));
        let source = if withheld {
            (format!("{} (not trusted)", setting.source), Tone::Doubtful)
        } else {
            (setting.source.clone(), Tone::Quiet)
        };
        vec![(setting.key.clone(), Tone::Plain), (setting.values.join(" "), Tone::Plain), source]
    };
    output::table(&["KEY", "VALUE", "FROM"], settings.settings.iter().map(row).collect())
}

async fn add(context: &Context, request_id: String, path: &Path, name: Option<&str>) -> Outcome {
    let name = name.map(lumbridge_core::text::name).transpose()?.unwrap_or_default();
    let request = v1::AddProjectRequest {
        request_id,
        path: elsewhere::folder(context, Some(path)).await?,
        name: name.clone(),
        caller_env: git_env(),
    };
    let add = context.client.call(request, async |api, it| api.projects().add(it).await);
    let project = output::with_progress("Scanning", add).await?;
    if !name.is_empty() && name != project.name {
        let known = format!("it is already the project \"{}\"", project.name);
        output::remark("warning", &format!("{known}; `lumbridge project rename` renames it"));
    }
    if context.json { output::json(&to_json(&project)) } else { output::line(&project.id) }
}

async fn list(context: &Context) -> Outcome {
    let projects = elsewhere::projects(context).await?;
    if context.json {
        return elsewhere::json(context, projects.iter().map(to_json)).await;
    } else if projects.is_empty() {
        return output::line("No projects. `lumbridge task new NAME` in a repository adds it.");
    }
    let row = |project: &v1::Project| {
        let path = match project.missing {
            true => (format!("{} (missing)", project.path), Tone::Bad),
            false => (project.path.clone(), Tone::Plain),
        };
        vec![(project.id.clone(), Tone::Quiet), (project.name.clone(), Tone::Plain), path]
    };
    let rows = projects.iter().map(|it| (&it.host, row(it)));
    elsewhere::table(context, &["ID", "NAME", "PATH"], rows).await
}

impl Project {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id) = (context.connect().await?, context.request_id());
        match self {
            Self::Add { path, name } => add(context, request_id, &path, name.as_deref()).await,
            Self::Browse(command) => command.run(context).await,
            Self::Ls => list(context).await,
            Self::Show { project } => {
                let settings =
                    settings(context, elsewhere::project(context, project.as_deref()).await?)
                        .await?;
                if context.json {
                    output::json(&settings_json(&settings))
                } else {
                    print_settings(&settings)
                }
            }
            Self::Set { project, key, values, unset } => {
                let request = v1::SetProjectSettingRequest {
                    request_id,
                    project: elsewhere::project(context, Some(&project)).await?,
                    key,
                    values,
                    unset,
                };
                let settings = client
                    .call(request, async |api, request| api.projects().set(request).await)
                    .await?;
                if context.json { output::json(&settings_json(&settings)) } else { Ok(()) }
            }
            Self::Trust { project, yes, revoke } => {
                trust(context, elsewhere::project(context, project.as_deref()).await?, yes, revoke)
                    .await
            }
            Self::Rename { project, name } => {
                let request = v1::RenameProjectRequest {
                    request_id,
                    project: name_or_path(Some(&project))?,
                    name,
                };
                let project = client
                    .call(request, async |api, request| api.projects().rename(request).await)
                    .await?;
                if context.json { output::json(&to_json(&project)) } else { Ok(()) }
            }
            Self::Rm { project } => {
                let request =
                    v1::RemoveProjectRequest { request_id, project: name_or_path(Some(&project))? };
                client
                    .call(request, async |api, request| api.projects().remove(request).await)
                    .await?;
                context.done()
            }
        }
    }
}
