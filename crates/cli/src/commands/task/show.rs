//! `lumbridge task show`.

use lumbridge_api::{LOCAL_HOST, v1};

use super::list;
use crate::commands::{agent, elsewhere, workspace};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

pub async fn print(context: &Context, task: &v1::Task) -> Outcome {
    let workspaces = workspace::list(context, false).await?;
    let mut agents = agent::all(context).await?;
    agents.retain(|agent| agent.task_id == task.id);
    let as_of = elsewhere::away(context, &[&task.host]).await?.first().map(|it| it.reached_at);
    if context.json {
        let mut value = list::to_json(task, &workspaces);
        value["agents"] = agents.iter().map(|agent| agent.id.as_str()).collect();
        value["as_of"] = as_of.into();
        return output::json(&value);
    }
    let place = workspaces.iter().find(|it| it.id == task.workspace_id);
    let plain = |text: &str| (text.to_owned(), Tone::Plain);
    let base =
        ["refs/heads/", "refs/remotes/"].iter().find_map(|it| task.base_ref.strip_prefix(it));
    let mut facts = vec![
        ("Task", plain(&task.id)),
        ("Name", plain(&task.name)),
        ("State", list::state_cell(task, place)),
        ("Project", plain(&task.project_name)),
        ("Host", plain(if task.host == LOCAL_HOST { "" } else { &task.host })),
        ("Folder", plain(&task.path)),
        ("Branch", plain(&task.branch)),
        ("Base", plain(base.unwrap_or(&task.base_ref))),
        ("Sandbox", plain(if task.sandbox { "yes" } else { "" })),
    ];
    facts.extend(place.map(|it| ("Changes", workspace::changes_cell(it))));
    facts.extend(place.and_then(|it| it.port).map(|port| ("Port", plain(&port.to_string()))));
    facts.extend(agents.iter().map(|it| {
        let (state, tone) = agent::state_cell(it);
        ("Agent", (format!("{}: {state}", it.name), tone))
    }));
    facts.extend(
        task.conflicts.iter().map(|it| ("Conflicts with", (it.describe(), Tone::Doubtful))),
    );
    output::facts(facts)?;
    workspace::warn_of(place.as_slice());
    Ok(())
}
