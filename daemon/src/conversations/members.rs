//! An agent as a member of its project: its role, and the MCP servers that it is launched with.

use std::collections::BTreeMap;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::access::{Principal, Role};
use lumbridge_core::{ConversationId, Problem, ProblemKind, environment};
use lumbridge_harness::manifest::{McpServer, OWN_MCP_SERVER};
use lumbridge_home::executables;

use super::{AgentSpec, Conversations, Record};

pub type McpServers = BTreeMap<String, McpServer>;

/// Knows the packs, which conversations do not.
#[tonic::async_trait]
pub trait Outfitter: Send + Sync {
    async fn mcp_servers(&self, project_id: &str, role: Role) -> Result<McpServers, Problem>;
}

/// Who a launch token belongs to. Nothing in a request can change it.
#[derive(Clone, Debug)]
pub struct Member {
    pub conversation: ConversationId,
    pub name: String,
    /// Empty for a planner that works in the repository's own checkout.
    pub task_id: String,
    pub project_id: String,
    pub role: Role,
}

impl Member {
    /// `doing` completes "only a planner may …".
    pub fn require_planner(&self, doing: &str) -> Result<(), Problem> {
        if self.role == Role::Planner {
            return Ok(());
        }
        let message = format!("only a planner may {doing}, and this agent is a {}", self.role);
        Err(Problem::new(ProblemKind::Denied, message)
            .hint("ask with send_message, to \"planner\" or to \"user\""))
    }
}

impl Conversations {
    /// Nothing for a person.
    pub fn member(&self, caller: &Principal) -> Result<Option<Member>, Problem> {
        let Some(session) = caller.agent_session() else { return Ok(None) };
        // A resume keeps its session, and a launch may not be confirmed yet.
        let is_there = |record: &Record| !record.removed && record.run.session == *session;
        let agent = self.all().into_iter().find(|agent| agent.read(is_there));
        let member = agent.map(|agent| {
            agent.read(|record| Member {
                conversation: agent.id.clone(),
                name: record.name.clone(),
                task_id: record.task_id.clone(),
                project_id: record.project_id.clone(),
                role: record.agent.role,
            })
        });
        member.filter(|member| !member.project_id.is_empty()).map(Some).ok_or_else(|| {
            Problem::new(ProblemKind::Denied, "this is not an agent that works in a project")
                .hint("start one with `lumbridge agent start HARNESS --task T`, or with --planner")
        })
    }

    pub fn outfit_with(&self, outfitter: Arc<dyn Outfitter>) {
        let _ = self.outfitter.set(outfitter);
    }

    /// Empty for an agent that belongs to none.
    pub(super) fn project_of(
        &self,
        task: Option<&v1::Task>,
        agent: &AgentSpec,
    ) -> Result<String, Problem> {
        match (task, agent.role) {
            (_, Role::Reviewer) | (None, Role::Lane) => Ok(String::new()),
            (Some(task), _) => Ok(task.project_id.clone()),
            (None, Role::Planner) => Ok(self.tasks.projects().find(&agent.cwd)?.id),
        }
    }

    pub(super) async fn mcp_servers(
        &self,
        project_id: &str,
        role: Role,
    ) -> Result<McpServers, Problem> {
        if project_id.is_empty() {
            return Ok(McpServers::new());
        }
        let mut servers = match self.outfitter.get() {
            Some(outfitter) => outfitter.mcp_servers(project_id, role).await?,
            None => McpServers::new(),
        };
        let own = McpServer {
            command: executables::folder()?.join(executables::CLI).to_string_lossy().into_owned(),
            args: vec!["mcp".into()],
            env: environment::INSTANCE.into_iter().chain([environment::TOKEN]).collect(),
        };
        servers.insert(OWN_MCP_SERVER.into(), own);
        Ok(servers)
    }
}
