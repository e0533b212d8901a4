//! A plan in TOML.

use lumbridge_core::{Problem, text};
use serde::Deserialize;
use toml::Spanned;

use super::{Fault, Item};
use crate::edits::MAX_GATES;
use crate::{MAX_JOBS, NewJob};

/// Of the agent, and of the gates, that a plan gives to every job. Each job gets a copy.
const MAX_SHARED_BYTES: usize = 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// These two are for its readers.
    #[serde(default, rename = "title", alias = "name")]
    _title: String,
    #[serde(default, rename = "description")]
    _description: String,
    /// For each job that names none.
    agent: Option<Spanned<String>>,
    /// For every job.
    #[serde(alias = "gate")]
    gates: Option<Spanned<Names>>,
    #[serde(default, alias = "jobs")]
    job: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    title: String,
    #[serde(alias = "name")]
    id: Option<Name>,
    #[serde(default, alias = "description")]
    prompt: String,
    #[serde(alias = "depends_on")]
    after: Option<Spanned<Names>>,
    agent: Option<String>,
    #[serde(default, alias = "gate")]
    gates: Names,
    #[serde(default)]
    done: bool,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a number")]
enum Name {
    Text(String),
    Number(u64),
}

#[derive(Clone, Deserialize)]
#[serde(untagged, expecting = "expected a name in quotes, or a list of them")]
enum Names {
    One(Name),
    Many(Vec<Name>),
}

impl Name {
    fn text(self) -> String {
        match self {
            Self::Text(text) => text.trim().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}

impl Default for Names {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Names {
    fn list(self) -> Vec<String> {
        match self {
            Self::One(name) => vec![name.text()],
            Self::Many(names) => names.into_iter().map(Name::text).collect(),
        }
    }
}

pub(super) fn read(text: &str) -> Result<Vec<Item>, Fault> {
    lumbridge_home::config::check_tables(text)?;
    let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |at: usize| ends.partition_point(|end| *end < at) + 1;
    let file: File = toml::from_str(text).map_err(|error: toml::de::Error| {
        let problem = Problem::invalid(text::one_line(error.message())).hint(
            "each [[job]] has a title, and may have id, prompt, after, agent, gates and done",
        );
        (line_of(error.span().map_or(0, |span| span.start)), problem)
    })?;
    let shared = |at: usize, names: Vec<String>| {
        if names.len() > MAX_GATES || names.concat().len() > MAX_SHARED_BYTES {
            let message = format!("every job can be given {MAX_GATES} names and 1 KiB at most");
            let hint = "name one agent, and put many gates in a pack";
            return Err((line_of(at), Problem::invalid(message).hint(hint)));
        }
        Ok(names)
    };
    let agent = file.agent.map(|it| shared(it.span().start, vec![it.into_inner()]));
    let agent = agent.transpose()?.unwrap_or_default().concat();
    let gates = file.gates.map(|it| shared(it.span().start, it.into_inner().list()));
    let gates = gates.transpose()?.unwrap_or_default();
    let item = |table: Spanned<Table>| {
        let (line, table) = (line_of(table.span().start), table.into_inner());
        let after = table.after.into_iter().flat_map(|after| {
            let line = line_of(after.span().start);
            after.into_inner().list().into_iter().map(move |name| (line, name))
        });
        let job = NewJob {
            title: table.title,
            name: table.id.map(Name::text).unwrap_or_default(),
            prompt: table.prompt,
            agent: table.agent.unwrap_or(agent.clone()).trim().to_owned(),
            gates: [gates.clone(), table.gates.list()].concat(),
            ..NewJob::default()
        };
        Item { line, job, after: after.collect(), is_done: table.done, ..Item::default() }
    };
    // One more than fit is enough to refuse it.
    Ok(file.job.into_iter().take(MAX_JOBS + 1).map(item).collect())
}
