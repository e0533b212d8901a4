//! `lumbridge pack`.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use super::elsewhere::ProjectFlag;
use super::gate::describe;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Pack {
    /// List the packs, and mark those that a project uses
    #[command(alias = "list")]
    Ls(ProjectFlag),
    /// Give a project a pack's role prompts, MCP servers and gates
    Enable {
        name: String,
        #[command(flatten)]
        project: ProjectFlag,
    },
    /// Take them away again
    Disable {
        name: String,
        #[command(flatten)]
        project: ProjectFlag,
    },
}

fn to_json(it: &v1::Pack) -> Value {
    json!({
        "name": it.name,
        "description": it.description,
        "file": present(&it.file),
        "enabled": it.enabled,
        "error": present(&it.error),
        "gates": it.gates,
        "roles": it.roles,
        "mcp_servers": it.mcp_servers,
    })
}

fn row(it: &v1::Pack) -> Vec<(String, Tone)> {
    let state = if it.enabled { ("enabled", Tone::Good) } else { ("off", Tone::Quiet) };
    let about =
        present(&it.error).map_or((&*it.description, Tone::Plain), |error| (error, Tone::Bad));
    let gates = it.gates.join(", ");
    [(&*it.name, Tone::Plain), state, (&gates, Tone::Plain), about]
        .map(|(text, tone)| (text.to_owned(), tone))
        .into()
}

async fn switch(context: &Context, project: String, name: String, enable: bool) -> Outcome {
    let packs = describe(context, project.clone()).await?.packs;
    let pack = packs.iter().find(|pack| pack.name == name).ok_or_else(|| {
        Problem::not_found(format!("no pack is called {name:?}"))
            .hint("`lumbridge pack ls` lists them")
    })?;
    if enable && !pack.error.is_empty() {
        return Err(Problem::invalid(&pack.error)
            .hint("docs/gates.md describes the format")
            .into());
    }
    // Those that are enabled come first, in their order.
    let others = packs.iter().filter(|pack| pack.enabled && (enable || pack.name != name));
    let mut values: Vec<String> = others.map(|pack| pack.name.clone()).collect();
    values.extend((enable && !pack.enabled).then_some(name));
    let request = v1::SetProjectSettingRequest {
        request_id: context.request_id(),
        project,
        key: "packs".into(),
        unset: values.is_empty(),
        values,
    };
    context.client.call(request, async |api, it| api.projects().set(it).await).await?;
    context.done()
}

impl Pack {
    pub async fn run(self, context: &Context) -> Outcome {
        context.connect().await?;
        match self {
            Self::Enable { name, project } => {
                switch(context, project.name(context).await?, name, true).await
            }
            Self::Disable { name, project } => {
                switch(context, project.name(context).await?, name, false).await
            }
            Self::Ls(project) => {
                let packs = describe(context, project.name(context).await?).await?.packs;
                if context.json {
                    return output::json(&packs.iter().map(to_json).collect());
                }
                output::table(&["PACK", "STATE", "GATES", "ABOUT"], packs.iter().map(row).collect())
            }
        }
    }
}
