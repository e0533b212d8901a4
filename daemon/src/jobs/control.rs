//! Running and pausing a project's dispatcher, and the lanes that people add.

use futures_util::StreamExt;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::access::{Principal, Role};
use lumbridge_harness::{BUILT_IN, Manifest};
use lumbridge_jobs::{Budget, Kind, Settings};

use super::requests::Caller;
use super::{Jobs, describe};
use crate::harnesses::Form;
use crate::sessions::CallerEnv;
use crate::store::Receipt;

impl Jobs {
    pub(super) async fn run_dispatcher(
        self,
        _: Caller,
        (request, variables): (v1::RunJobsRequest, CallerEnv),
        receipt: Receipt,
    ) -> Result<v1::RunJobsResponse, Problem> {
        if self.is_halted() {
            return Err(Problem::refused("all unattended work is halted")
                .hint("`lumbridge stop --clear` lifts that"));
        }
        let project = self.tasks.projects().find(&request.project)?;
        let old = self.read(&project.id, |graph| graph.settings().clone()).await;
        let mut settings = Settings {
            project: project.id.clone(),
            lanes: request.lanes.unwrap_or(old.lanes),
            visible: request.visible.unwrap_or(old.visible),
            sandbox: request.sandbox.unwrap_or(old.sandbox),
            land: request.land.unwrap_or(old.land),
            budget: Budget {
                seconds: request.seconds.unwrap_or(old.budget.seconds),
                turns: request.turns.unwrap_or(old.budget.turns),
                tokens: request.tokens.unwrap_or(old.budget.tokens),
                cost: request.cost.unwrap_or(old.budget.cost),
            },
            path: variables.get("PATH").cloned().unwrap_or(old.path),
            ..old
        };
        if settings.sandbox && settings.lanes > 0 {
            self.sandboxes.require(&variables).await.map_err(|problem| {
                let hint = problem.hint.as_ref().map(|it| format!("{it}; or ")).unwrap_or_default();
                problem.hint(format!("{hint}run the lanes with --no-sandbox"))
            })?;
        }
        for name in &request.agents {
            self.require_agent(&*self.harnesses.get(name).await?, settings.visible, &variables)
                .await?;
        }
        if !request.agents.is_empty() {
            settings.agents = request.agents;
        } else if settings.agents.is_empty() {
            settings.agents.extend(self.first_agent(settings.visible, &variables).await);
        }
        let mut warnings = Vec::new();
        let choices = self.tasks.projects().repository(&project)?.read(|it| it.choices.clone());
        if choices.test_command().is_none() {
            warnings.push(format!(
                "{} has no test command, so a job with no other gate is done unverified, and does not land; \
                 `lumbridge project set {} test-command CMD` names one",
                project.name, project.id
            ));
        }
        if !variables.is_empty() {
            self.memory().variables.insert(project.id.clone(), variables);
        }
        self.edit(&project.id, Some(&receipt), |graph| {
            graph.run(settings)?;
            Ok(v1::RunJobsResponse { dispatcher: Some(self.describe_dispatcher(graph)), warnings })
        })
        .await
    }

    async fn require_agent(
        &self,
        manifest: &Manifest,
        visible: bool,
        variables: &CallerEnv,
    ) -> Result<(), Problem> {
        let form = match (&manifest.terminal, &manifest.headless, &manifest.chat) {
            (Some(_), ..) if visible => Form::Terminal,
            (_, Some(_), _) if !visible => Form::Headless,
            (Some(_), _, None) => Form::Terminal,
            _ => Form::Chat,
        };
        self.harnesses.require_installed(manifest, form, variables).await
    }

    async fn first_agent(&self, visible: bool, variables: &CallerEnv) -> Option<String> {
        let mut manifests = self.harnesses.all().await;
        manifests.sort_by_key(|it| {
            BUILT_IN.iter().position(|(name, _)| *name == it.name).unwrap_or(usize::MAX)
        });
        for manifest in manifests {
            if self.require_agent(&manifest, visible, variables).await.is_ok() {
                return Some(manifest.name.clone());
            }
        }
        None
    }

    pub(super) async fn pause(
        self,
        _: Caller,
        request: v1::PauseJobsRequest,
        receipt: Receipt,
    ) -> Result<v1::Dispatcher, Problem> {
        let project = self.tasks.projects().find(&request.project)?.id;
        self.edit(&project, Some(&receipt), |graph| {
            graph.pause();
            Ok(self.describe_dispatcher(graph))
        })
        .await
    }

    pub(super) async fn settled(&self, project: &str) -> Result<v1::Dispatcher, Problem> {
        let project = self.tasks.projects().find(project)?.id;
        let mut changes = self.0.dispatchers.subscribe().boxed();
        loop {
            changes.next().await;
            let dispatcher = self.read(&project, |graph| self.describe_dispatcher(graph)).await;
            if dispatcher.settled {
                return Ok(dispatcher);
            }
        }
    }

    pub(super) async fn lanes(&self, project: Option<&str>) -> Vec<v1::Lane> {
        let graphs = self.0.graphs.lock().await;
        let graphs = graphs.iter().filter(|(id, _)| project.is_none_or(|only| only == *id));
        graphs.flat_map(|(_, graph)| describe::lanes(graph)).collect()
    }

    pub(super) async fn add_lane(
        self,
        _: Caller,
        request: v1::AddLaneRequest,
        receipt: Receipt,
    ) -> Result<v1::Lane, Problem> {
        let agent = self.conversations.find(&Principal::OWNER, &request.conversation)?;
        if agent.read(|record| record.run.by_hand || record.agent.role != Role::Lane) {
            return Err(Problem::refused(format!(
                "{} is a planner, or was started in a shell",
                agent.label()
            ))
            .hint("start a lane's agent with `lumbridge task new NAME --agent HARNESS`"));
        }
        let (project, new) = self.newcomer(agent.id.as_str())?;
        self.edit(&project, Some(&receipt), |graph| {
            let id = graph.join(new, Kind::Added)?;
            Ok(graph.lane(&id).map(|lane| describe::lane(graph, lane)).unwrap_or_default())
        })
        .await
    }

    pub(super) async fn remove_lane(
        self,
        _: Caller,
        request: v1::RemoveLaneRequest,
        receipt: Receipt,
    ) -> Result<v1::RemoveLaneResponse, Problem> {
        let task = self.tasks.find(&request.task)?;
        self.edit(&task.project_id, Some(&receipt), |graph| {
            let lane = graph.lanes().find(|lane| lane.task == task.id).ok_or_else(|| {
                Problem::not_found(format!("task \"{}\" is no lane", task.name))
                    .hint("`lumbridge job lanes` lists them")
            })?;
            graph.remove_lane(&lane.id.clone()).map(|()| v1::RemoveLaneResponse {})
        })
        .await
    }
}
