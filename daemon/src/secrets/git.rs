//! What a session's git may use: the project's credential, the user's own helpers, or nothing.

use std::ffi::OsStr;
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, ProblemKind, SessionId, environment};
use lumbridge_home::executables;
use lumbridge_secrets::git::{self, Authority};
use lumbridge_secrets::{Exposed, Secret};
use lumbridge_workspace::git_credentials::GitCredentials;

use super::Secrets;
use super::audit::event;
use super::grant::{Grant, Holder};
use super::registry::Change;
use crate::sessions::{CallerEnv, GitChannel, Session, Variables};
use crate::store::NO_RECEIPT;

/// Unlike GIT_CONFIG_KEY_0, this survives an agent that hides names with KEY from its commands.
const SETTINGS: &str = "GIT_CONFIG_PARAMETERS";

/// For a runtime that has just started to hear from the session's keeper.
const ADOPTION_PATIENCE: Duration = Duration::from_secs(10);

/// Later ones are not recorded, so that a session cannot push the rest out of the trail.
const RECORDED_REFUSALS: u32 = 20;

impl Secrets {
    pub(super) fn git_mode(&self, project: &str) -> GitCredentials {
        let repository = self.projects.find(project).and_then(|it| self.projects.repository(&it));
        let mode = repository.map(|it| it.read(|record| record.choices.git_credentials()));
        mode.unwrap_or_default()
    }

    pub(super) fn set_up_git(
        &self,
        session: &SessionId,
        project: String,
        variables: &mut Variables,
    ) -> Result<Option<GitChannel>, Problem> {
        let helper = match self.git_mode(&project) {
            GitCredentials::System => return Ok(None),
            GitCredentials::None => None,
            GitCredentials::Managed => Some(executables::folder()?.join(executables::CLI)),
        };
        let helper = helper.as_ref().map(|path| path.to_string_lossy());
        let mut settings = variables.remove(OsStr::new(SETTINGS)).unwrap_or_default();
        if !settings.is_empty() {
            settings.push(" ");
        }
        settings.push(git::only_helper(helper.as_deref()));
        variables.insert(SETTINGS.into(), settings);
        // An empty one also stands in for core.askPass and SSH_ASKPASS.
        variables.insert("GIT_ASKPASS".into(), "".into());
        variables.insert("GIT_TERMINAL_PROMPT".into(), "0".into());
        if helper.is_none() {
            return Ok(None);
        }
        let key = Secret::new(format!("{session}.{}", Secret::generate()?.expose()));
        variables.insert(environment::GIT_CHANNEL.into(), key.expose().into());
        Ok(Some(GitChannel { key: Exposed(key), project }))
    }

    /// The grant and the value are looked up now, so that rotating and revoking take effect at once.
    pub(super) async fn git_credential(
        &self,
        caller: &Principal,
        request: v1::GetGitCredentialRequest,
    ) -> Result<v1::GitCredential, Problem> {
        let denied = || {
            Problem::new(ProblemKind::Denied, "this is not a running session with managed git")
                .hint("`lumbridge project set P git-credentials managed`, and start a new session")
        };
        let key = request.channel.unwrap_or_default().text;
        let id = key.split(|&byte| byte == b'.').next().unwrap_or_default();
        let id = std::str::from_utf8(id).ok().filter(|id| caller.sees(id));
        let session = id.and_then(|id| self.sessions.get(id));
        let session = session.filter(|it| it.record.borrow().is_running()).ok_or_else(denied)?;
        let given = tokio::time::timeout(ADOPTION_PATIENCE, session.given_once_known()).await;
        let channel = given.ok().and_then(|given| given.git.clone());
        let project = channel.filter(|it| it.key.0.matches(&key)).ok_or_else(denied)?.project;

        let granted = self.grants(|grant| matches!(grant.holder, Holder::Git { .. }));
        let Some(Grant { secret: name, holder: Holder::Git { authority, username, .. }, .. }) =
            granted.into_iter().find(|grant| grant.holder.id() == project)
        else {
            return Err(Problem::refused("this session's project has no git credential").hint(
                format!("`lumbridge secret grant NAME --project {project} --git https://HOST`"),
            ));
        };
        if self.git_mode(&project) != GitCredentials::Managed {
            return Err(denied());
        }
        let asked = Authority::asked(&request.protocol, &request.authority);
        if asked.as_ref() != Some(&authority) {
            self.note_refusal(&session, &name, asked).await;
            let message = format!("this session's git credential is only for {authority}");
            return Err(Problem::new(ProblemKind::Denied, message)
                .hint("check the remote's URL, or grant the project a credential for that host"));
        }
        let value = self.value(&name, &CallerEnv::new()).await?;
        if !session.given().has(&name, &value) {
            let detail = format!("to git in session {} for {authority}", session.id);
            self.commit(vec![Change::Note(event(&name, "given", detail))], NO_RECEIPT).await?;
            session.hide(name, value.clone()).await.ok_or_else(denied)?;
        }
        let password = v1::SecretValue { text: value.expose().to_owned().into() };
        Ok(v1::GitCredential { username, password: Some(password) })
    }

    async fn note_refusal(&self, session: &Session, name: &str, asked: Option<Authority>) {
        let id = session.id.to_string();
        let count = *self.state().refusals.entry(id.clone()).and_modify(|it| *it += 1).or_default();
        let asked = asked.map_or("a host that is not HTTPS".into(), |asked| asked.to_string());
        let note = event(name, "refused", format!("to git in session {id} for {asked}"));
        if count < RECORDED_REFUSALS
            && let Err(problem) = self.commit(vec![Change::Note(note)], NO_RECEIPT).await
        {
            tracing::warn!("cannot record a refusal: {problem}");
        }
    }
}
