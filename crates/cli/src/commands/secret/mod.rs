//! `lumbridge secret`.

mod grants;
mod list;
mod prompt;
mod value;

use lumbridge_api::v1;
use lumbridge_client::caller_env;
use lumbridge_secrets::names;
use serde_json::json;

use super::places;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

const WAITING: &str = "Waiting for the secret store";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Secret {
    /// Store a value, from standard input or a hidden prompt
    Set(value::Named),
    /// Replace a value; its grants stay, and hosts get the new one
    Rotate(value::Named),
    /// List secrets and their grants, never their values
    #[command(alias = "list")]
    Ls,
    /// Delete a value, and revoke its grants
    Rm { name: String },
    /// Grant a secret to a session, a profile, a project's script or git, or with --host alone, a host
    Grant(grants::Grant),
    /// Withdraw a grant
    Revoke(grants::Revoke),
    /// Show what was done with secrets, and which sessions were given them
    Audit {
        /// [default: every secret]
        name: Option<String>,
        /// Only the latest N events
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        last: Option<u32>,
    },
}

// The flag of the commands that start a session.
#[derive(clap::Args)]
pub struct Wanted {
    /// Put the secret NAME in the variable VAR, and mask it in the output
    #[arg(long = "secret", value_name = "VAR=NAME", value_parser = wanted)]
    secrets: Vec<(String, String)>,
}

impl Wanted {
    pub fn by_variable(self) -> std::collections::BTreeMap<String, String> {
        self.secrets.into_iter().collect()
    }
}

fn wanted(text: &str) -> Result<(String, String), &'static str> {
    let pair =
        text.split_once('=').filter(|(variable, name)| !variable.is_empty() && !name.is_empty());
    let (variable, name) = pair.ok_or("give VAR=NAME, as in GITHUB_TOKEN=github")?;
    Ok((variable.to_owned(), name.to_owned()))
}

impl Secret {
    pub async fn run(self, context: &Context) -> Outcome {
        match self {
            Self::Set(named) => named.set(context, false).await,
            Self::Rotate(named) => named.set(context, true).await,
            Self::Ls => list::secrets(context).await,
            Self::Rm { name } => {
                names::check_name(&name)?;
                let (request_id, caller_env) = (context.request_id(), caller_env());
                let request = v1::RemoveSecretRequest { request_id, name, caller_env };
                let client = context.connect().await?;
                let call = client.call(request, async |api, it| api.secrets().remove(it).await);
                report(context, output::with_progress(WAITING, call).await?)
            }
            Self::Grant(grant) => grant.run(context).await,
            Self::Revoke(revoke) => revoke.run(context).await,
            Self::Audit { name, last } => {
                let (name, last) = (name.unwrap_or_default(), last.unwrap_or(0));
                list::audit(context, v1::AuditSecretsRequest { name, last }).await
            }
        }
    }
}

fn report(context: &Context, changed: v1::SecretChanged) -> Outcome {
    places::warn(&changed.warnings);
    let v1::SecretChanged { version, warnings } = changed;
    let version = Some(version).filter(|&version| version > 0);
    match context.json {
        true => output::json(&json!({ "ok": true, "version": version, "warnings": warnings })),
        false => Ok(()),
    }
}
