//! `secret grant` and `secret revoke`.

use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_client::Client;

use super::{WAITING, report};
use crate::commands::places::name_or_path;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args)]
pub struct Grant {
    name: String,
    /// To a session, from its next run
    #[arg(long, value_name = "S", group = "holder")]
    session: Option<String>,
    /// To every agent of a profile; a harness's name stands for its own profile
    #[arg(long, value_name = "P", group = "holder")]
    profile: Option<String>,
    /// To one of the project's scripts: prepare, setup, run or teardown
    #[arg(long, group = "holder")]
    script: Option<String>,
    /// To git in the project's sessions, for this one HTTPS host
    #[arg(long, value_name = "URL", group = "holder", conflicts_with = "variable")]
    git: Option<String>,
    /// The project of --script or --git [default: the one that you are in]
    #[arg(long, value_name = "P", conflicts_with_all = ["session", "profile"], requires = "holder")]
    project: Option<String>,
    /// The user that git logs in as [default: x-access-token]
    #[arg(long, value_name = "USER", requires = "git")]
    username: Option<String>,
    /// The variable to put it in [default: its name in capitals]
    #[arg(long = "as", value_name = "VAR", requires = "holder")]
    variable: Option<String>,
}

#[derive(clap::Args)]
pub struct Revoke {
    name: String,
    /// From a session
    #[arg(long, value_name = "S", group = "holder")]
    session: Option<String>,
    /// From a profile
    #[arg(long, value_name = "P", group = "holder")]
    profile: Option<String>,
    /// From one of the project's scripts
    #[arg(long, group = "holder")]
    script: Option<String>,
    /// From git in the project's sessions
    #[arg(long, group = "holder")]
    git: bool,
    /// Every grant, those to hosts too; the value stays
    #[arg(long, group = "holder")]
    all: bool,
    /// From all of a project, or the project of --script or --git [default: the one that you are in]
    #[arg(long, value_name = "P", conflicts_with_all = ["session", "profile", "all"])]
    project: Option<String>,
}

/// With no other holder, `--host` names the borrower, and the call is for the runtime that has the
/// value. Beside another holder, it says where that one is.
async fn address(context: &Context, has_holder: bool) -> Result<(Client, String), Failure> {
    match context.client.host().filter(|&host| host != LOCAL_HOST) {
        _ if has_holder => Ok((context.connect().await?.clone(), String::new())),
        Some(host) => Ok((context.connect().await?.on(LOCAL_HOST), host.to_owned())),
        None => {
            output::remark("error", "no holder is named");
            output::remark("hint", "give --session, --profile, --script, --git or --host");
            Err(Failure::Status(2))
        }
    }
}

fn project(given: Option<&str>, is_needed: bool) -> Result<String, Failure> {
    Ok(if is_needed || given.is_some() { name_or_path(given)? } else { String::new() })
}

impl Grant {
    pub async fn run(self, context: &Context) -> Outcome {
        let project =
            project(self.project.as_deref(), self.script.is_some() || self.git.is_some())?;
        let has_holder = self.session.is_some() || self.profile.is_some() || !project.is_empty();
        let (client, borrower) = address(context, has_holder).await?;
        let request = v1::GrantSecretRequest {
            request_id: context.request_id(),
            name: self.name,
            session: self.session.unwrap_or_default(),
            profile: self.profile.unwrap_or_default(),
            project,
            script: self.script.unwrap_or_default(),
            git_url: self.git.unwrap_or_default(),
            git_username: self.username.unwrap_or_default(),
            borrower,
            variable: self.variable.unwrap_or_default(),
            caller_env: lumbridge_client::caller_env(),
        };
        let call = client.call(request, async |api, it| api.secrets().grant(it).await);
        report(context, output::with_progress(WAITING, call).await?)
    }
}

impl Revoke {
    pub async fn run(self, context: &Context) -> Outcome {
        let project = project(self.project.as_deref(), self.script.is_some() || self.git)?;
        let has_holder =
            self.all || self.session.is_some() || self.profile.is_some() || !project.is_empty();
        let (client, borrower) = address(context, has_holder).await?;
        let request = v1::RevokeSecretRequest {
            request_id: context.request_id(),
            name: self.name,
            session: self.session.unwrap_or_default(),
            profile: self.profile.unwrap_or_default(),
            project,
            script: self.script.unwrap_or_default(),
            git: self.git,
            borrower,
            grant_id: String::new(),
            all: self.all,
        };
        let call = client.call(request, async |api, it| api.secrets().revoke(it).await);
        report(context, output::with_progress("Telling the hosts", call).await?)
    }
}
