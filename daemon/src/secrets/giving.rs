//! Puts a launch's secrets in its environment.

use std::collections::BTreeMap;

use lumbridge_core::{Problem, SessionId, environment};
use lumbridge_secrets::names;

use super::Secrets;
use super::audit::event;
use super::grant::{Grant, Holder, MAX_GRANTS};
use super::granting::too_many;
use super::registry::Change;
use crate::sessions::{CallerEnv, Given, Giver, LaunchSpec, Variables};
use crate::store::NO_RECEIPT;
use crate::workspaces::OWNED_BY_SCRIPT;

impl Secrets {
    /// A session in a main checkout that is not active has no workspace, but is in the project.
    pub(super) fn project_of(&self, spec: &LaunchSpec) -> Option<String> {
        let workspace = self.workspaces.get(&spec.workspace_id);
        let workspace = workspace.or_else(|| self.workspaces.holding(spec.cwd.as_ref()))?;
        let repository = self.workspaces.root_of(&workspace);
        let mut projects = self.projects.list().into_iter();
        projects.find(|project| project.workspace_id == repository.id).map(|project| project.id)
    }

    /// All that a session is. Where two are granted the same variable, the later wins.
    pub(super) fn holders_of(
        &self,
        id: &SessionId,
        spec: &LaunchSpec,
        project: Option<&str>,
    ) -> Vec<Holder> {
        let profile = (!spec.profile.is_empty()).then(|| Holder::Profile(spec.profile.clone()));
        let script = project.zip(spec.owner.strip_prefix(OWNED_BY_SCRIPT));
        let script = script.map(|(project, script)| Holder::Script {
            project: project.to_owned(),
            script: script.to_owned(),
        });
        profile.into_iter().chain(script).chain([Holder::Session(id.to_string())]).collect()
    }
}

#[tonic::async_trait]
impl Giver for Secrets {
    async fn give(
        &self,
        id: &SessionId,
        spec: &LaunchSpec,
        caller: &CallerEnv,
        variables: &mut Variables,
    ) -> Result<Given, Problem> {
        let mut asked = Vec::new();
        for (variable, name) in &spec.secrets {
            names::check_variable(variable).and_then(|()| names::check_name(name))?;
            asked.push(Grant::new(name, Holder::Session(id.to_string()), variable));
        }
        let project = self.project_of(spec);
        let standing = (self.holders_of(id, spec, project.as_deref()).into_iter())
            .flat_map(|holder| self.grants(|grant| grant.holder == holder));
        let grants: BTreeMap<String, Grant> =
            standing.chain(asked.clone()).map(|grant| (grant.variable.clone(), grant)).collect();
        if grants.len() > MAX_GRANTS {
            return Err(too_many());
        }
        let mut given = Given::default();
        if let Some(project) = project {
            given.git = self.set_up_git(id, project, variables)?;
        }
        if grants.is_empty() {
            return Ok(given);
        }
        let names = grants.values().map(|grant| grant.secret.clone()).collect();
        let values = self.values(names, caller).await?;

        let mut changes: Vec<Change> = asked.into_iter().map(Change::Grant).collect();
        for (variable, grant) in &grants {
            let value = values.get(&grant.secret).ok_or_else(|| self.missing(&grant.secret))?;
            variables.insert(variable.into(), value.expose().into());
            let detail = match grant.holder {
                Holder::Session(_) => format!("to session {id} as {variable}"),
                _ => format!("to session {id}, for {}", self.describe(grant)),
            };
            changes.push(Change::Note(event(&grant.secret, "given", detail)));
        }
        let masked: Vec<&str> = grants.keys().map(String::as_str).collect();
        variables.insert(environment::MASKED.into(), masked.join(",").into());
        self.commit(changes, NO_RECEIPT).await?;
        Ok(given.with(values))
    }
}
