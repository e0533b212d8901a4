//! A plan in TOML.

use lumbridge_core::{Problem, text};
use serde::Deserialize;
use toml::Spanned;

use super::{Fault, Item};
use crate::NewJob;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// These two are for its readers.
    #[serde(default, rename = "title", alias = "name")]
    _title: String,
    #[serde(default, rename = "description")]
    _description: String,
    /// For each job that names none.
    #[serde(default)]
    agent: String,
    /// For every job.
    #[serde(default, alias = "gate")]
    gates: Names,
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
    let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    let line_of = |at: usize| ends.partition_point(|end| *end < at) + 1;
    let file: File = toml::from_str(text).map_err(|error: toml::de::Error| {
        let problem = Problem::invalid(text::one_line(error.message())).hint(
            "each [[job]] has a title, and may have id, prompt, after, agent, gates and done",
        );
        (line_of(error.span().map_or(0, |span| span.start)), problem)
    })?;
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
            agent: table.agent.unwrap_or(file.agent.clone()).trim().to_owned(),
            gates: [file.gates.clone().list(), table.gates.list()].concat(),
            ..NewJob::default()
        };
        Item { line, job, after: after.collect(), is_done: table.done, ..Item::default() }
    };
    Ok(file.job.into_iter().map(item).collect())
}
