//! Where a project's gates come from: its settings, the user's packs, and the gates that the user
//! added. All are outside the repository, so no commit can change them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::access::Role;
use lumbridge_core::text::{count, one_line};
use lumbridge_gates::{Catalog, Check, Gate, Pack, Project, Runs, pack};
use lumbridge_harness::manifest::McpServer;
use lumbridge_workspace::settings::Choices;

use super::Gates;
use crate::conversations::{McpServers, Outfitter};
use crate::rpc::blocking;
use crate::store::{Receipt, problem};

const MAX_PACK_BYTES: u64 = 1 << 20;
const MAX_OWN_GATES: usize = 32;

/// By name, with its file if it is not built in.
fn pack_files(folder: &Path) -> BTreeMap<String, Option<PathBuf>> {
    let mut files: BTreeMap<_, _> = pack::BUILT_IN.map(|(name, _)| (name.to_owned(), None)).into();
    for entry in
        lumbridge_home::shortage::outlast(|| folder.read_dir()).into_iter().flatten().flatten()
    {
        let name = one_line(&entry.file_name().to_string_lossy());
        if let Some(name) = name.strip_suffix(".toml").filter(|_| !name.starts_with('.')) {
            files.insert(name.to_owned(), Some(entry.path()));
        }
    }
    files
}

fn read_pack(name: &str, file: Option<&Path>, folder: &Path) -> Result<Pack, Problem> {
    let Some(file) = file else {
        let built_in =
            pack::BUILT_IN.iter().find(|(known, _)| *known == name).ok_or_else(|| {
                Problem::not_found(format!(
                    "the pack \"{}\" is not in {}",
                    one_line(name),
                    folder.display()
                ))
                .hint("put it there, or take it away with `lumbridge pack disable`")
            })?;
        return pack::parse(name, name.as_ref(), built_in.1);
    };
    let unreadable = |error| Problem::io(format!("read {}", file.display()), &error);
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MAX_PACK_BYTES {
        return Err(Problem::invalid(format!(
            "{} is not a plain file of at most 1 MiB",
            file.display()
        ))
        .hint("move it out of this folder"));
    }
    let text = lumbridge_home::config::text_of(&std::fs::read(file).map_err(unreadable)?, file)?;
    pack::parse(name, file, &text)
}

fn describe_gate(gate: Gate) -> v1::GateDefinition {
    let detail = match &gate.check {
        Check::Command { text } if text.is_empty() => "(the project has no test command)".into(),
        Check::Command { text } => text.clone(),
        Check::Screenshot { paths, .. } => format!("Photographs {}", paths.join(", ")),
        Check::Review { focus } => {
            focus.split_inclusive(['.', '\n']).next().unwrap_or_default().trim().into()
        }
    };
    v1::GateDefinition {
        kind: gate.check.kind().into(),
        runs: gate.runs.word().into(),
        name: gate.name,
        source: gate.source,
        detail,
        timeout_seconds: gate.timeout_seconds,
    }
}

/// A pack's name, its file, and what came of reading it.
type Read = (String, Option<PathBuf>, Result<Pack, Problem>);

fn describe_pack((name, file, pack): &Read, enabled: bool) -> v1::Pack {
    let file = file.as_ref().map(|file| file.display().to_string()).unwrap_or_default();
    let error = pack.as_ref().err().map(|problem| problem.message.clone()).unwrap_or_default();
    let pack = pack.clone().unwrap_or_default();
    let roles = [Role::Lane, Role::Planner, Role::Reviewer].into_iter();
    v1::Pack {
        name: name.clone(),
        file,
        enabled,
        error,
        roles: roles
            .filter(|&it| !pack.roles.prompt(it).is_empty())
            .map(|it| it.to_string())
            .collect(),
        description: one_line(&pack.description),
        gates: pack.gates.into_keys().collect(),
        mcp_servers: pack.mcp_servers.into_keys().collect(),
    }
}

impl Gates {
    pub(super) fn choices(&self, project: &str) -> Result<Choices, Problem> {
        Ok(self.repository(project)?.read(|record| record.choices.clone()))
    }

    /// The named ones in their order, and then with `and_others` the rest.
    async fn read_packs(
        &self,
        mut names: Vec<String>,
        and_others: bool,
    ) -> Result<Vec<Read>, Problem> {
        if names.is_empty() && !and_others {
            return Ok(Vec::new());
        }
        let folder = self.home.packs();
        blocking(move || {
            let files = pack_files(&folder);
            let others = files.keys().filter(|name| and_others && !names.contains(name));
            let others: Vec<String> = others.cloned().collect();
            names.extend(others);
            let read = |name: String| {
                let file = files.get(&name).cloned().flatten();
                let pack = read_pack(&name, file.as_deref(), &folder);
                (name, file, pack)
            };
            names.into_iter().map(read).collect()
        })
        .await
    }

    /// Fails if one cannot be read: to go on without its gates would let work through unchecked.
    async fn enabled_packs(&self, project: &str) -> Result<Vec<Pack>, Problem> {
        let packs = self.read_packs(self.choices(project)?.packs(), false).await?;
        packs.into_iter().map(|(_, _, pack)| pack).collect()
    }

    async fn own_gates(&self, project_id: &str) -> Result<Vec<Gate>, Problem> {
        let query = sqlx::query_scalar(
            "SELECT record FROM project_gates WHERE project_id = ? ORDER BY rowid",
        );
        let rows: Vec<String> =
            query.bind(project_id).fetch_all(self.store.pool()).await.map_err(problem)?;
        rows.iter().map(|json| serde_json::from_str(json).map_err(Problem::internal)).collect()
    }

    async fn catalog_with(&self, project_id: &str, packs: Vec<Pack>) -> Result<Catalog, Problem> {
        let choices = self.choices(project_id)?;
        let repository = self.repository(project_id)?;
        let project = Project {
            testing: choices.testing_rigour(),
            security: choices.security_rigour(),
            packs,
            own: self.own_gates(project_id).await?,
            test_command: choices.test_command(),
            test_timeout_seconds: choices.test_timeout().as_secs() as u32,
            has_dev_server: self.workspaces.expects_dev_server(&repository).await?,
        };
        Ok(project.catalog())
    }

    pub async fn catalog(&self, project_id: &str) -> Result<Catalog, Problem> {
        self.catalog_with(project_id, self.enabled_packs(project_id).await?).await
    }

    /// Refuses a name that is none of the project's gates.
    pub async fn check_names(&self, project_id: &str, names: &[String]) -> Result<(), Problem> {
        if names.is_empty() { Ok(()) } else { self.catalog(project_id).await?.check_names(names) }
    }

    /// What the project's packs tell an agent in this role. It may be empty.
    pub async fn role_prompt(&self, project_id: &str, role: Role) -> String {
        Project::role_prompt(&self.enabled_packs(project_id).await.unwrap_or_default(), role)
    }

    pub(super) async fn describe(&self, project: &str) -> Result<v1::ProjectGates, Problem> {
        let id = self.tasks.projects().find(project)?.id;
        let choices = self.choices(&id)?;
        let (enabled, read) =
            (choices.packs().len(), self.read_packs(choices.packs(), true).await?);
        let usable = read.iter().take(enabled).filter_map(|(_, _, pack)| pack.clone().ok());
        let catalog = self.catalog_with(&id, usable.collect()).await?;
        Ok(v1::ProjectGates {
            gates: catalog.0.into_iter().map(describe_gate).collect(),
            packs: read
                .iter()
                .enumerate()
                .map(|(at, it)| describe_pack(it, at < enabled))
                .collect(),
            testing_rigour: choices.testing_rigour().word().into(),
            security_rigour: choices.security_rigour().word().into(),
            baselines: self.baselines(&id),
        })
    }

    pub(super) async fn define(
        self,
        request: v1::DefineGateRequest,
        receipt: Receipt,
    ) -> Result<v1::ProjectGates, Problem> {
        let id = self.tasks.projects().find(&request.project)?.id;
        let runs = Runs::when(!request.on_request);
        let gate = Gate::command(&request.name, &request.command, request.timeout_seconds, runs)?;
        let others = self.own_gates(&id).await?.into_iter().filter(|it| it.name != gate.name);
        if others.count() >= MAX_OWN_GATES {
            return Err(Problem::refused(format!(
                "a project has at most {MAX_OWN_GATES} gates of its own"
            ))
            .hint("remove one, or join some commands with &&"));
        }
        sqlx::query(
            "INSERT INTO project_gates VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3",
        )
        .bind(&id)
        .bind(&gate.name)
        .bind(serde_json::to_string(&gate).map_err(Problem::internal)?)
        .execute(self.store.pool())
        .await
        .map_err(problem)?;
        Ok(self.store.record_after(&receipt, self.describe(&id).await?).await)
    }

    pub(super) async fn undefine(
        self,
        request: v1::UndefineGateRequest,
        receipt: Receipt,
    ) -> Result<v1::ProjectGates, Problem> {
        let id = self.tasks.projects().find(&request.project)?.id;
        let delete = sqlx::query("DELETE FROM project_gates WHERE project_id = ? AND name = ?");
        let deleted = delete.bind(&id).bind(&request.name).execute(self.store.pool()).await;
        if deleted.map_err(problem)?.rows_affected() == 0 {
            let message = format!(
                "the project has no gate of its own called \"{}\"",
                one_line(&request.name)
            );
            return Err(Problem::not_found(message).hint(
                "rigour and packs choose the others; `lumbridge gate ls` says where each is from",
            ));
        }
        Ok(self.store.record_after(&receipt, self.describe(&id).await?).await)
    }

    /// For `lumbridge doctor`. A missing browser is no fault until a gate needs it.
    pub async fn findings(&self) -> Vec<v1::Finding> {
        let packs = self.read_packs(Vec::new(), true).await.and_then(|all| {
            let packs: Result<Vec<Pack>, Problem> =
                all.into_iter().map(|(_, _, pack)| pack).collect();
            Ok(format!("{} in order", count(packs?.len(), "pack")))
        });
        let browser = self.browser().await.map(|path| path.display().to_string()).map_err(|it| {
            Problem { message: format!("{it}, so the screenshot gate cannot run"), ..it }
        });
        vec![v1::Finding::new("packs", packs), v1::Finding::optional("browser", browser)]
    }
}

#[tonic::async_trait]
impl Outfitter for Gates {
    async fn mcp_servers(&self, project_id: &str, role: Role) -> Result<McpServers, Problem> {
        let servers =
            self.enabled_packs(project_id).await?.into_iter().flat_map(|it| it.mcp_servers);
        let given = servers.filter(|(_, server)| server.roles.contains(&role)).map(|(name, it)| {
            (name, McpServer { command: it.command, args: it.args, env: Vec::new() })
        });
        Ok(given.collect())
    }
}
