//! `lumbridge layout`.

use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_client::layout::{self, Revised};
use lumbridge_core::{ConversationId, HostId, Problem, SessionId};
use lumbridge_layout::{Command, Panel, Plan, Share};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

const MAX_PLAN_BYTES: u64 = 1024 * 1024;
const EXAMPLE: &str = r#"write it as in [{"command": "open", "panel": "web"}]"#;

#[derive(clap::Args)]
#[command(after_help = "A PANEL is a session, a Markdown file if it has a / or ends in .md,\n\
                        review:TASK for a task's changes, plan:PROJECT, or chat:CONVERSATION.\n\
                        Where it is optional, the default is the selected panel.")]
pub struct Layout {
    #[command(subcommand)]
    verb: Option<Verb>,
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
enum Verb {
    /// List the panels (the default)
    #[command(alias = "ls")]
    Show,
    #[command(flatten)]
    Step(Step),
    /// Apply a JSON list of commands, whole or not at all
    Apply {
        /// Default: standard input
        file: Option<PathBuf>,
    },
}

// One command, as flags or as an object in a plan.
#[derive(clap::Subcommand, Deserialize)]
#[command(defer = true)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
enum Step {
    /// Show a session or a Markdown file, right of the selected panel
    Open { panel: String },
    /// Show it in half of another panel's room
    Split {
        panel: String,
        #[arg(long, value_enum, default_value_t)]
        #[serde(default)]
        side: Side,
        #[arg(long, value_name = "PANEL")]
        beside: Option<String>,
    },
    /// Move a panel one step, or to one side of another
    Move {
        panel: Option<String>,
        #[arg(long, value_enum)]
        side: Side,
        #[arg(long, value_name = "PANEL")]
        beside: Option<String>,
    },
    /// Set a panel's size, in percent of the standard one
    Resize {
        panel: Option<String>,
        #[arg(long, value_name = "N", required_unless_present = "height")]
        width: Option<f64>,
        #[arg(long, value_name = "N")]
        height: Option<f64>,
    },
    /// Return every panel to the standard size
    Balance {},
    /// Give a panel the keys
    Select { panel: String },
    /// Give a panel the whole row
    Zoom {
        panel: Option<String>,
        /// Show the other panels again
        #[arg(long)]
        #[serde(default)]
        off: bool,
    },
    /// Close a panel; its session goes on
    Detach { panel: Option<String> },
    /// Return a detached session to its place
    Reattach { panel: String },
}

#[derive(Clone, Copy, Default, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Left,
    #[default]
    Right,
    #[value(alias = "up")]
    Above,
    #[value(alias = "down")]
    Below,
}

impl From<Side> for lumbridge_layout::Side {
    fn from(side: Side) -> Self {
        match side {
            Side::Left => Self::Left,
            Side::Right => Self::Right,
            Side::Above => Self::Above,
            Side::Below => Self::Below,
        }
    }
}

/// The runtime turns a session's name into its id, and fills in the host.
fn panel(name: String, host: &str) -> Result<Panel, Problem> {
    if let Some(task) = name.strip_prefix("review:") {
        return Ok(Panel::Review { task: task.to_owned() });
    }
    if let Some(project) = name.strip_prefix("plan:") {
        return Ok(Panel::Plan { project: project.to_owned() });
    }
    if let Some(conversation) = name.strip_prefix("chat:") {
        return Ok(Panel::Chat(ConversationId::stored(conversation)));
    }
    if !name.contains('/') && !name.to_lowercase().ends_with(".md") {
        return Ok(Panel::Terminal(SessionId::stored(name)));
    }
    if !matches!(host, "" | LOCAL_HOST) {
        return Ok(Panel::Markdown { host: HostId::stored(host), path: name });
    }
    let path =
        std::path::absolute(&name).map_err(|error| Problem::io(format!("find {name}"), &error))?;
    let path = path.into_os_string().into_string().map_err(|_| {
        Problem::invalid(format!("the path of {name} is not UTF-8")).hint("rename its folder")
    })?;
    Ok(Panel::Markdown { host: HostId::stored(""), path })
}

impl Step {
    /// Its files are on `host`.
    fn command(self, host: &str) -> Result<Command, Problem> {
        let panel = |name| panel(name, host);
        let maybe = |name: Option<String>| name.map(panel).transpose();
        let share = |percent: Option<f64>| {
            percent.map(|percent| Share::new((percent * 10.0).round() as u32)).transpose()
        };
        Ok(match self {
            Self::Open { panel: name } => Command::Open { panel: panel(name)? },
            Self::Split { panel: name, side, beside } => {
                Command::Split { panel: panel(name)?, beside: maybe(beside)?, side: side.into() }
            }
            Self::Move { panel, side, beside } => {
                Command::Move { panel: maybe(panel)?, beside: maybe(beside)?, side: side.into() }
            }
            Self::Resize { panel, width, height } => Command::Resize {
                panel: maybe(panel)?,
                width: share(width)?,
                height: share(height)?,
            },
            Self::Balance {} => Command::Balance,
            Self::Select { panel: name } => Command::Select { panel: panel(name)? },
            Self::Zoom { panel, off } => Command::Zoom { panel: maybe(panel)?, zoomed: !off },
            Self::Detach { panel } => Command::Detach { panel: maybe(panel)? },
            Self::Reattach { panel: name } => Command::Reattach { panel: panel(name)? },
        })
    }
}

impl Layout {
    pub async fn run(self, context: &Context) -> Outcome {
        let host = context.client.host().unwrap_or_default();
        let plan = match self.verb {
            None | Some(Verb::Show) => return show(context).await,
            Some(Verb::Step(step)) => vec![step.command(host)?],
            Some(Verb::Apply { file }) => read_plan(file, host)?,
        };
        let revision = layout::apply(context.connect().await?, context.request_id(), plan).await?;
        if context.json { output::json(&json!({ "revision": revision })) } else { Ok(()) }
    }
}

fn read_plan(file: Option<PathBuf>, host: &str) -> Result<Plan, Problem> {
    let source: Box<dyn Read> = match file.filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            let failed = |error| Problem::io(format!("read {}", path.display()), &error);
            Box::new(std::fs::File::open(&path).map_err(failed)?)
        }
        None if std::io::stdin().is_terminal() => {
            return Err(
                Problem::invalid("give a plan, in a file or on standard input").hint(EXAMPLE)
            );
        }
        None => Box::new(std::io::stdin()),
    };
    let mut text = String::new();
    (source.take(MAX_PLAN_BYTES + 1).read_to_string(&mut text)).map_err(|error| {
        Problem::invalid(format!("cannot read the plan: {error}")).hint(EXAMPLE)
    })?;
    if text.len() as u64 > MAX_PLAN_BYTES {
        return Err(Problem::invalid("the plan is over 1 MiB").hint("apply it in parts"));
    }
    parse_plan(&text, host)
}

/// Its files are on `host`.
pub fn parse_plan(text: &str, host: &str) -> Result<Plan, Problem> {
    let steps: Vec<Step> =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            Problem::invalid(format!("the plan is not valid: {error}")).hint(EXAMPLE)
        })?;
    let count = steps.len();
    let read = |(index, step): (usize, Step)| {
        step.command(host).map_err(|problem| Command::blame(problem, index, count))
    };
    steps.into_iter().enumerate().map(read).collect()
}

fn shows(panel: &Panel, session: &v1::Session) -> bool {
    match panel {
        Panel::Terminal(id) => session.id == id.as_str(),
        Panel::Chat(id) => session.owner.strip_prefix("conversation:") == Some(id.as_str()),
        _ => false,
    }
}

/// A panel's kind, id and name.
fn describe<'a>(
    panel: &'a Panel,
    sessions: &'a [v1::Session],
    tasks: &'a [v1::Task],
    projects: &'a [v1::Project],
) -> (&'static str, &'a str, &'a str) {
    let named = |kind, id: &'a str| {
        let session = sessions.iter().find(|session| shows(panel, session));
        (kind, id, session.map_or(id, |session| &session.name))
    };
    match panel {
        Panel::Terminal(id) => named("terminal", id.as_str()),
        Panel::Chat(id) => named("chat", id.as_str()),
        Panel::Plan { project: id } => {
            ("plan", id, projects.iter().find(|one| one.id == *id).map_or(id, |one| &one.name))
        }
        Panel::Review { task: id } => {
            ("review", id, tasks.iter().find(|task| task.id == *id).map_or(id, |task| &task.name))
        }
        Panel::Markdown { path, .. } => ("markdown", path, path.rsplit('/').next().unwrap_or(path)),
    }
}

/// The name of a panel's host, where that is known.
fn host_of<'a>(
    panel: &Panel,
    (sessions, tasks, hosts): (&'a [v1::Session], &'a [v1::Task], &'a [v1::Host]),
) -> Option<&'a str> {
    Some(match panel {
        Panel::Review { task } => &tasks.iter().find(|one| one.id == *task)?.host,
        Panel::Markdown { host, .. } => hosts
            .iter()
            .find(|one| one.host_id == host.as_str())
            .map_or(LOCAL_HOST, |one| &one.name),
        _ => &sessions.iter().find(|session| shows(panel, session))?.host,
    })
}

fn percent(share: Share) -> Value {
    match share.thousandths() {
        whole if whole % 10 == 0 => (whole / 10).into(),
        other => (f64::from(other) / 10.0).into(),
    }
}

async fn show(context: &Context) -> Outcome {
    let Revised { revision, layout } = layout::get(context.connect().await?).await?;
    let sessions = context.sessions().await?;
    let list = context.client.call(v1::ListTasksRequest::default(), async |api, request| {
        api.tasks().list(request).await
    });
    let tasks = list.await?.tasks;
    let list = context
        .client
        .call(v1::ListProjectsRequest {}, async |api, request| api.projects().list(request).await);
    let projects = list.await?.projects;
    let list = context
        .client
        .call(v1::ListHostsRequest {}, async |api, request| api.hosts().list(request).await);
    // A lesser token sees no other host.
    let hosts = list.await.map(|list| list.hosts).unwrap_or_default();
    let (mut columns, mut rows) = (Vec::new(), Vec::new());
    for (column, number) in layout.columns().iter().zip(1..) {
        let mut panels = Vec::new();
        for tile in &column.tiles {
            let (kind, id, name) = describe(&tile.panel, &sessions, &tasks, &projects);
            let host = host_of(&tile.panel, (&sessions, &tasks, &hosts));
            let place = host.filter(|&host| host != LOCAL_HOST).map(|host| format!(" on {host}"));
            let (selected, height) = (layout.selected() == Some(&tile.panel), percent(tile.height));
            let state = match (selected, layout.is_zoomed()) {
                (true, true) => "zoomed",
                (true, false) => "selected",
                (false, _) => "",
            };
            rows.push(vec![
                (format!("{number}"), Tone::Plain),
                (name.to_owned(), Tone::Plain),
                (kind.to_owned() + &place.unwrap_or_default(), Tone::Quiet),
                (format!("{}%", percent(column.width)), Tone::Plain),
                (format!("{height}%"), Tone::Plain),
                (state.to_owned(), Tone::Good),
            ]);
            panels.push(json!({ "kind": kind, "id": id, "name": name, "host": host, "height": height, "selected": selected }));
        }
        columns.push(json!({ "width": percent(column.width), "panels": panels }));
    }
    let is_detached = |session: &&v1::Session| !layout.panels().any(|panel| shows(panel, session));
    let detached: Vec<_> = sessions.iter().filter(is_detached).map(|session| &session.id).collect();
    if context.json {
        let zoomed = layout.is_zoomed();
        output::json(
            &json!({ "revision": revision, "zoomed": zoomed, "columns": columns, "detached": detached }),
        )
    } else if rows.is_empty() {
        output::line("No panels. `lumbridge layout open SESSION` opens one.")
    } else {
        output::table(&["COLUMN", "PANEL", "KIND", "WIDTH", "HEIGHT", ""], rows)
    }
}
