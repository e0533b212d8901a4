//! `lumbridge profile`, and the flags that choose one for an agent.

use std::path::PathBuf;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_home::user::short_path;
use serde_json::{Value, json};

use super::elsewhere;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Profile {
    /// Name another account or API key for a harness
    ///
    /// For an account, give it a folder, start an agent with it and log in there. For a key, grant
    /// it one: `lumbridge secret grant KEY --profile NAME --as ANTHROPIC_API_KEY`.
    Add {
        name: String,
        #[arg(long)]
        harness: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a profile, for agents that start from now on
    Set {
        name: String,
        #[command(flatten)]
        fields: Fields,
    },
    /// List profiles; each harness has its own, with its name
    #[command(alias = "list")]
    Ls,
    /// Forget a profile; its folder and its usage stay
    Rm { name: String },
}

#[derive(clap::Args)]
pub struct Fields {
    /// Where the agent keeps this account's login and transcripts [default: its usual folder]
    #[arg(long, value_name = "D", value_hint = clap::ValueHint::DirPath)]
    folder: Option<PathBuf>,
    /// Set a variable for the agent; with no value, stop setting it
    #[arg(long, value_name = "K=V", value_parser = variable)]
    env: Vec<(String, String)>,
    /// Profiles with one account are counted as one, on any host [default: its name]
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    /// Start the harness's agents with it, unless another is named
    #[arg(long)]
    prefer: bool,
}

// For a command that starts an agent.
#[derive(clap::Args)]
pub struct Choice {
    /// The account or key to run the agent under [default: the harness's preferred one]
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// When a usage limit ends a prompt, queue it again for after the reset
    #[arg(long)]
    resend_after_limit: bool,
}

impl Choice {
    /// A request that has nothing but this.
    pub fn request(&self) -> v1::StartAgentRequest {
        v1::StartAgentRequest {
            profile: self.profile.clone().unwrap_or_default(),
            resend_after_limit: self.resend_after_limit.then_some(true),
            ..Default::default()
        }
    }

    /// Refuses a profile that the harness does not have, before anything is made.
    pub async fn check(
        &self,
        client: &lumbridge_client::Client,
        harness: Option<&str>,
    ) -> Result<(), Problem> {
        let Some(name) = &self.profile else { return Ok(()) };
        let client = client.on(client.host().unwrap_or(lumbridge_api::LOCAL_HOST));
        let known = all(&client).await?;
        if known.iter().any(|it| it.name == *name && Some(it.harness.as_str()) == harness) {
            return Ok(());
        }
        let message = format!(
            "{} has no profile called \"{name}\"",
            harness.unwrap_or("a task with no agent")
        );
        Err(Problem::not_found(message).hint("`lumbridge profile ls` lists them"))
    }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("give it as NAME=VALUE")
}

async fn all(client: &lumbridge_client::Client) -> Result<Vec<v1::Profile>, Problem> {
    Ok(client
        .call(v1::ListProfilesRequest {}, async |api, it| api.profiles().list(it).await)
        .await?
        .profiles)
}

fn to_json(it: &v1::Profile) -> Value {
    json!({
        "name": it.name,
        "harness": it.harness,
        "host": it.host,
        "folder": present(&it.folder),
        "env": it.env,
        "account": present(&it.account).unwrap_or(&it.name),
        "preferred": it.preferred,
        "built_in": it.built_in,
    })
}

async fn set(
    context: &Context,
    name: String,
    harness: String,
    fields: Fields,
) -> Result<v1::Profile, Problem> {
    let folder = match fields.folder {
        // The runtime knows the home on its host.
        Some(path) if path.starts_with("~") => Some(path.display().to_string()),
        Some(path) if elsewhere::is_named(context).await? => {
            Some(elsewhere::folder(context, Some(&path)).await?)
        }
        Some(path) => {
            let absolute = std::path::absolute(&path)
                .map_err(|error| Problem::io("find the folder", &error))?;
            Some(absolute.display().to_string())
        }
        None => None,
    };
    let Fields { env, account, prefer, .. } = fields;
    let (request_id, env) = (context.request_id(), env.into_iter().collect());
    let request = v1::SetProfileRequest { request_id, name, harness, folder, env, account, prefer };
    context.client.call(request, async |api, it| api.profiles().set(it).await).await
}

impl Profile {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        match self {
            Self::Add { name, harness, fields } => {
                if harness.is_empty() {
                    return Err(Problem::invalid("no harness is named")
                        .hint("`lumbridge agent harnesses` lists them")
                        .into());
                }
                let added = set(context, name, harness, fields).await?;
                return if context.json {
                    output::json(&to_json(&added))
                } else {
                    output::line(&added.name)
                };
            }
            Self::Set { name, fields } => drop(set(context, name, String::new(), fields).await?),
            Self::Ls => return list(context).await,
            Self::Rm { name } => {
                let request = v1::RemoveProfileRequest { request_id: context.request_id(), name };
                client.call(request, async |api, it| api.profiles().remove(it).await).await?;
            }
        }
        context.done()
    }
}

async fn list(context: &Context) -> Outcome {
    let mut profiles = all(&context.client).await?;
    profiles.sort_by_key(|it| (it.harness.clone(), !it.built_in));
    if context.json {
        return elsewhere::json(context, profiles.iter().map(to_json)).await;
    }
    let row = |it: &v1::Profile| {
        let folder = present(&it.folder)
            .map_or(("its usual".into(), Tone::Quiet), |it| (short_path(it), Tone::Plain));
        vec![
            (it.name.clone(), Tone::Plain),
            (it.harness.clone(), Tone::Plain),
            (if it.preferred { "yes" } else { "" }.to_owned(), Tone::Good),
            (present(&it.account).unwrap_or(&it.name).to_owned(), Tone::Plain),
            folder,
            (it.env.keys().cloned().collect::<Vec<_>>().join(" "), Tone::Plain),
        ]
    };
    let headings = ["NAME", "HARNESS", "PREFERRED", "ACCOUNT", "FOLDER", "VARIABLES"];
    elsewhere::table(context, &headings, profiles.iter().map(|it| (&it.host, row(it)))).await
}
