//! The runtime's lists of projects, tasks, agents and what waits, as signals.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use floem::action::{TimerToken, exec_after};
use floem::reactive::{
    Memo, RwSignal, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo,
};
use futures_util::Stream;
use lumbridge_api::v1;
use lumbridge_client::{agent_env, watch};
use lumbridge_core::Problem;

use super::State;
use crate::bridge::{Latest, call};
use crate::hosts::Hosts;
use crate::signal::set_if_changed;
use crate::tasks::Task;

/// Ages are shown in minutes.
const TICK: Duration = Duration::from_secs(30);

/// Each keeps its last value while the runtime is away.
#[derive(Clone, Copy)]
pub struct Lists {
    pub workspaces: RwSignal<Rc<Vec<v1::Workspace>>>,
    pub projects: RwSignal<Rc<Vec<v1::Project>>>,
    pub tasks: RwSignal<Rc<Vec<v1::Task>>>,
    pub conversations: RwSignal<Rc<Vec<v1::Conversation>>>,
    pub landings: RwSignal<Rc<Vec<v1::Landing>>>,
    pub halts: RwSignal<Rc<Vec<v1::Halt>>>,
    pub dispatchers: RwSignal<Rc<Vec<v1::Dispatcher>>>,
    pub waiting: RwSignal<Rc<v1::WaitingList>>,
    /// As of when a dialog last asked.
    pub harnesses: RwSignal<Rc<Vec<v1::Harness>>>,
    /// As of when the palette last asked.
    pub deleted_tasks: RwSignal<Rc<Vec<v1::Task>>>,
    /// Each task with its workspace.
    pub work: Memo<Vec<Rc<Task>>>,
    pub hosts: Hosts,
    pub secrets: crate::secrets::Secrets,
    pub usage: crate::usage::Usage,
    harnesses_call: Latest,
    deleted_tasks_call: Latest,
    tick: RwSignal<()>,
}

/// The ids of the tasks that have an unattended agent, and no live one of the user's beside it.
fn unattended_tasks(agents: &[v1::Conversation]) -> HashSet<String> {
    let mut tasks: HashSet<String> =
        agents.iter().filter(|it| it.unattended).map(|it| it.task_id.clone()).collect();
    for own in agents.iter().filter(|it| !it.unattended && it.state() != v1::AgentState::Ended) {
        tasks.remove(&own.task_id);
    }
    tasks
}

impl Lists {
    pub fn new() -> Self {
        let workspaces = RwSignal::new(Rc::<Vec<v1::Workspace>>::default());
        let tasks = RwSignal::new(Rc::<Vec<v1::Task>>::default());
        let hosts = Hosts::new();
        let conversations = RwSignal::new(Rc::<Vec<v1::Conversation>>::default());
        let unattended = create_memo(move |_| unattended_tasks(&conversations.get()));
        let work = create_memo(move |_| {
            let workspaces = workspaces.get();
            let whole = |task: &v1::Task| {
                let away_since = hosts.away_since(&task.host_id);
                let is_unattended = unattended.with(|all| all.contains(&task.id));
                Rc::new(Task { away_since, is_unattended, ..Task::new(task, &workspaces) })
            };
            tasks.get().iter().map(whole).collect()
        });
        Self {
            workspaces,
            tasks,
            work,
            hosts,
            projects: RwSignal::new(Rc::default()),
            conversations,
            landings: RwSignal::new(Rc::default()),
            halts: RwSignal::new(Rc::default()),
            dispatchers: RwSignal::new(Rc::default()),
            waiting: RwSignal::new(Rc::default()),
            harnesses: RwSignal::new(Rc::default()),
            deleted_tasks: RwSignal::new(Rc::default()),
            secrets: crate::secrets::Secrets::new(),
            usage: crate::usage::Usage::new(),
            harnesses_call: Latest::new(),
            deleted_tasks_call: Latest::new(),
            tick: RwSignal::new(()),
        }
    }

    /// Deleted ones too, once the palette has asked for them.
    pub fn task(&self, id: &str) -> Option<Rc<Task>> {
        let live = self.work.with(|all| all.iter().find(|task| task.record.id == id).cloned());
        live.or_else(|| {
            let deleted = self.deleted_tasks.get();
            deleted.iter().find(|task| task.id == id).map(|task| Rc::new(Task::new(task, &[])))
        })
    }

    pub fn project(&self, id: &str) -> Option<v1::Project> {
        self.projects.with(|all| all.iter().find(|project| project.id == id).cloned())
    }

    /// What people call the harness of this name.
    pub fn harness_title(&self, name: &str) -> String {
        let harnesses = self.harnesses.get();
        let known = harnesses.iter().find(|one| one.name == name && !one.label.is_empty());
        known.map_or(name, |harness| &harness.label).to_owned()
    }

    /// For what is known of a host that is away, such as "Stale 5m".
    pub fn stale(&self, since: i64) -> String {
        format!("Stale {}", self.age(since))
    }

    /// How long ago a time in seconds since the Unix epoch was. Whoever asks is run again as it grows.
    pub fn age(&self, since: i64) -> String {
        self.tick.get();
        let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        match now.saturating_sub(since.max(0) as u64) {
            ..60 => "<1m".into(),
            seconds => super::age(seconds),
        }
    }
}

impl State {
    pub(super) fn watch_lists(&'static self) {
        let (client, lists) = (self.bridge.client(), self.lists);
        self.keep(lists.workspaces, watch::workspaces(client.clone()));
        self.keep(lists.projects, watch::projects(client.clone()));
        self.keep(lists.secrets.all, watch::secrets(client.clone()));
        self.keep(lists.landings, watch::landings(client.clone()));
        self.keep(lists.halts, watch::halts(client.clone()));
        self.keep(lists.dispatchers, watch::dispatchers(client.clone()));
        self.keep(lists.tasks, watch::tasks(client.clone()));
        self.keep(lists.conversations, watch::conversations(client.clone()));
        let waiting = watch::follow(client, |api| async move {
            api.waiting().watch(v1::ListWaitingRequest {}).await
        });
        self.keep(lists.waiting, waiting);
    }

    /// A failure is the link's to report.
    pub fn keep<T: PartialEq + Send + 'static>(
        &self,
        signal: RwSignal<Rc<T>>,
        values: impl Stream<Item = Result<T, Problem>> + Send + 'static,
    ) {
        self.bridge.follow(self.scope, values, move |value| {
            value.into_iter().for_each(|value| set_if_changed(signal, Rc::new(value)));
        });
    }

    pub fn load_harnesses(&'static self) {
        let request = v1::ListHarnessesRequest { caller_env: agent_env(), versions: false };
        let asking = self.lists.harnesses_call.renew();
        self.bridge.run(asking, call!(self, harnesses.list, request), |listed| match listed {
            Ok(listed) => set_if_changed(self.lists.harnesses, Rc::new(listed.harnesses)),
            Err(problem) if crate::form::current().is_some() => self.report(&problem),
            Err(_) => {}
        });
    }

    pub fn load_deleted_tasks(&'static self) {
        let listed = call!(self, tasks.list, v1::ListTasksRequest { deleted: true });
        self.bridge.run(self.lists.deleted_tasks_call.renew(), listed, |listed| {
            if let Ok(listed) = listed {
                set_if_changed(self.lists.deleted_tasks, Rc::new(listed.tasks));
            }
        });
    }

    /// The clock runs only while an age is on screen: an agent's in view, a stale task's or an absent host's.
    pub(super) fn keep_ages(&'static self) {
        let is_needed = create_memo(move |_| {
            let arrangement = self.arrangement.get();
            let shows_age = |one: &super::Summary| {
                one.agent.is_some() && arrangement.frame(&one.panel).is_some()
            };
            self.summaries.with(|all| all.iter().any(shows_age))
                || self.lists.work.with(|all| all.iter().any(|task| task.is_stale()))
                || self.lists.hosts.peers.with(|all| all.iter().any(|one| one.away_since.is_some()))
        });
        let tick = self.lists.tick;
        create_effect(move |timer: Option<Option<TimerToken>>| {
            tick.get();
            timer.flatten().into_iter().for_each(TimerToken::cancel);
            is_needed.get().then(|| exec_after(TICK, move |_| tick.set(())))
        });
    }
}
