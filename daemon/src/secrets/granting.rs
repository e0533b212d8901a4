//! Grant and revoke.

use lumbridge_api::v1;
use lumbridge_core::access::Principal;
use lumbridge_core::{Problem, ProblemKind, text};
use lumbridge_secrets::git::Authority;
use lumbridge_secrets::names;
use lumbridge_workspace::activation::Script;
use lumbridge_workspace::git_credentials::GitCredentials;

use super::Secrets;
use super::audit::event;
use super::grant::{Grant, Holder, MAX_GRANTS};
use super::registry::Change;
use super::vault::Place;
use crate::store::Receipt;

/// GitHub asks for this name with an app's token, and most forges take any name with a token.
const USUAL_GIT_USERNAME: &str = "x-access-token";

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

pub(super) fn too_many() -> Problem {
    let message = format!("at most {MAX_GRANTS} secrets can go to one session, script or host");
    Problem::new(ProblemKind::Exhausted, message).hint("revoke those that it does not need")
}

impl Secrets {
    async fn holder(&self, request: &v1::GrantSecretRequest) -> Result<Holder, Problem> {
        let v1::GrantSecretRequest { session, profile, project, script, git_url, borrower, .. } =
            request;
        let project_id = || self.projects.find(project).map(|project| project.id);
        let named = [session, profile, project, script, git_url, borrower].map(|it| given(it));
        Ok(match named {
            [Some(session), None, None, None, None, None] => {
                Holder::Session(self.sessions.find(&Principal::OWNER, session)?.id.to_string())
            }
            [None, Some(profile), None, None, None, None] => {
                let profiles =
                    self.profiles.get().ok_or_else(|| Problem::internal("no profiles"))?;
                Holder::Profile(profiles.get(profile).await?.name)
            }
            [None, None, Some(_), Some(script), None, None] => Holder::Script {
                project: project_id()?,
                script: Script::parse(script)?.name().to_owned(),
            },
            [None, None, Some(_), None, Some(url), None] => Holder::Git {
                project: project_id()?,
                authority: Authority::parse(url)?,
                username: text::name(given(&request.git_username).unwrap_or(USUAL_GIT_USERNAME))?,
            },
            [None, None, None, None, None, Some(host)] => match self.hosts.find(host)?.host_id {
                // It has never been reached, so who it is has yet to be learned.
                id if id.is_empty() => Holder::Host(self.hosts.reach(host).await?.host_id),
                id => Holder::Host(id),
            },
            _ => {
                return Err(Problem::invalid("a grant is to one holder").hint(
                    "name a session, a profile, a host, or a project with a script or a git host",
                ));
            }
        })
    }

    pub(super) async fn grant(
        self,
        request: v1::GrantSecretRequest,
        receipt: Receipt,
    ) -> Result<v1::SecretChanged, Problem> {
        let name = &request.name;
        names::check_name(name)?;
        let holder = self.holder(&request).await?;
        let variable = match (holder.takes_a_variable(), given(&request.variable)) {
            (true, variable) => {
                let variable = variable.map_or_else(|| names::usual_variable(name), Into::into);
                names::check_variable(&variable).map(|()| variable)?
            }
            (false, None) => String::new(),
            (false, Some(_)) => {
                return Err(Problem::invalid("a grant to git or to a host has no variable")
                    .hint("leave it out"));
            }
        };
        let known = self.known(name).ok_or_else(|| self.missing(name))?;
        let grant = Grant::new(name, holder, &variable);
        if self.grants(|it| it.holder == grant.holder && it.id != grant.id).len() >= MAX_GRANTS {
            return Err(too_many());
        }
        let mut response = v1::SecretChanged { version: known.version, warnings: Vec::new() };
        response.warnings.extend(self.check_holder(&grant, known.store, &request).await?);

        let replaced = self.grants(|other| other.id == grant.id);
        let mut changes = Vec::new();
        if replaced.first() != Some(&grant) {
            changes = self.revocations(&replaced);
            let note = event(name, "granted", format!("to {}", self.describe(&grant)));
            changes.extend([Change::Grant(grant.clone()), Change::Note(note)]);
        }
        self.commit(changes, Some((&receipt, &response))).await?;
        response.warnings.extend(self.tell_hosts(&[grant]).await);
        Ok(response)
    }

    /// Refuses a grant that cannot work, and says why one will not work yet.
    async fn check_holder(
        &self,
        grant: &Grant,
        store: Place,
        request: &v1::GrantSecretRequest,
    ) -> Result<Option<String>, Problem> {
        Ok(match &grant.holder {
            Holder::Host(_) if store == Place::Lent => {
                return Err(Problem::refused("a secret that is lent cannot be lent on")
                    .hint("grant it from the host that keeps it"));
            }
            Holder::Host(_) => {
                self.value(&grant.secret, &request.caller_env).await.map(|_| None)?
            }
            Holder::Git { project, username, .. } => {
                let value = self.value(&grant.secret, &request.caller_env).await?;
                lumbridge_secrets::git::answer(username, &value)?;
                (self.git_mode(project) != GitCredentials::Managed).then(|| {
                    format!(
                        "sessions use it only after `lumbridge project set {project} git-credentials managed`"
                    )
                })
            }
            Holder::Session(id) => {
                (self.sessions.get(id)).filter(|session| session.record.borrow().is_running()).map(
                    |session| format!("{} is running, and gets it when restarted", session.label()),
                )
            }
            Holder::Profile(_) | Holder::Script { .. } => None,
        })
    }

    pub(super) fn revocations(&self, grants: &[Grant]) -> Vec<Change> {
        let revoke = |grant: &Grant| {
            let note = event(&grant.secret, "revoked", format!("from {}", self.describe(grant)));
            [Change::Revoke(grant.id.clone()), Change::Note(note)]
        };
        grants.iter().flat_map(revoke).collect()
    }

    pub(super) async fn revoke(
        self,
        request: v1::RevokeSecretRequest,
        receipt: Receipt,
    ) -> Result<v1::SecretChanged, Problem> {
        let name = &request.name;
        names::check_name(name)?;
        let ended = self.named_grants(&request)?;
        if ended.is_empty() && !(request.all && self.known(name).is_some()) {
            return Err(Problem::not_found(format!("\"{name}\" has no such grant"))
                .hint("`lumbridge secret ls` lists the grants"));
        }
        let had_it = |id: &str| {
            let Some(session) = self.sessions.get(id) else { return false };
            let spec = session.snapshot().launch;
            let holders = self.holders_of(&session.id, &spec, self.project_of(&spec).as_deref());
            request.all || ended.iter().any(|grant| holders.contains(&grant.holder))
        };
        let mut response = v1::SecretChanged {
            version: self.known(name).map_or(0, |known| known.version),
            warnings: self.still_held(name, "it", had_it).into_iter().collect(),
        };
        self.commit(self.revocations(&ended), Some((&receipt, &response))).await?;
        response.warnings.extend(self.tell_hosts(&ended).await);
        Ok(response)
    }

    fn named_grants(&self, request: &v1::RevokeSecretRequest) -> Result<Vec<Grant>, Problem> {
        let session = given(&request.session).map(|it| self.sessions.find(&Principal::OWNER, it));
        let session = session.transpose()?;
        let project = given(&request.project).map(|it| self.projects.find(it)).transpose()?;
        let host = given(&request.borrower).map(|it| self.hosts.find(it)).transpose()?;
        let script = given(&request.script).map(Script::parse).transpose()?;
        let is_named = |holder: &Holder| match holder {
            Holder::Session(id) => session.as_ref().is_some_and(|it| it.id.as_str() == id),
            Holder::Profile(name) => *name == request.profile,
            Holder::Host(id) => host.as_ref().is_some_and(|it| it.host_id == *id),
            _ if project.as_ref().is_none_or(|it| it.id != holder.id()) => false,
            Holder::Script { script: name, .. } => {
                script.map_or(!request.git, |script| script.name() == name)
            }
            Holder::Git { .. } => request.git || script.is_none(),
        };
        Ok(self.grants(|grant| {
            grant.secret == request.name
                && (request.all || grant.id == request.grant_id || is_named(&grant.holder))
        }))
    }
}
