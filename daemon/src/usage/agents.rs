//! What conversations add: whose each thread is, and what agents report over their own protocols.

use std::collections::HashMap;
use std::path::Path;

use lumbridge_api::v1;
use lumbridge_conversation::Cost;
use lumbridge_usage::{Amount, Millis, Observation, Provenance, Thread, Tokens};
use serde::{Deserialize, Serialize};

use super::survey::Owner;
use crate::conversations::Record;
use crate::tasks::Tasks;

/// A shorter id of the provider's may be one that it gives every conversation.
const SHORTEST_UNIQUE_ID: usize = 24;

/// What the ledger already has of a conversation's running totals.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counted {
    tokens: Tokens,
    cost: f64,
    generation: u64,
    windows_at: Millis,
}

fn thread_id(conversation: &str, record: &Record) -> String {
    let provider = record.conversation.provider_session.as_deref();
    provider.filter(|id| id.len() >= SHORTEST_UNIQUE_ID).unwrap_or(conversation).to_owned()
}

impl Counted {
    /// What the conversation has reported beyond this, which then includes it.
    pub fn catch_up(
        &mut self,
        id: &str,
        record: &Record,
        owner: &Owner,
        now: Millis,
    ) -> Vec<Observation> {
        let (conversation, mut found) = (&record.conversation, Vec::new());
        let (usage, at) =
            (&conversation.usage, if conversation.live { now } else { conversation.state_since });
        let total = Tokens {
            input: usage.input_tokens,
            output: usage.output_tokens,
            cache_read: usage.cached_tokens.saturating_sub(usage.cache_write_tokens),
            cache_write: usage.cache_write_tokens,
        };
        let more = total.beyond(std::mem::replace(&mut self.tokens, total));
        found.extend((more.total() > 0).then_some((Amount::Tokens(more), at)));

        // A cost is the provider's session's so far. One that has fallen is a new session's.
        if std::mem::replace(&mut self.generation, conversation.generation)
            != conversation.generation
            && record.agent.unattended
        {
            self.cost = 0.0;
        }
        if let Some(cost) =
            usage.cost.as_ref().filter(|it| it.amount > 0.0 && it.amount != self.cost)
        {
            let before = std::mem::replace(&mut self.cost, cost.amount);
            let amount = if cost.amount > before { cost.amount - before } else { cost.amount };
            let currency =
                cost.currency.chars().filter(char::is_ascii_alphabetic).take(8).collect();
            found.push((Amount::Cost(Cost { amount, currency }), at));
        }
        if std::mem::replace(&mut self.windows_at, usage.windows_at) != usage.windows_at {
            found.extend(
                usage.windows.iter().map(|it| (Amount::Share(it.clone()), usage.windows_at)),
            );
        }
        let is_terminal = !record.agent.chat && !record.agent.unattended;
        let provenance = if is_terminal { Provenance::StatusLine } else { Provenance::Agent };
        let observe = |(amount, at)| {
            // A cost covers whichever models the agent used.
            let model =
                matches!(amount, Amount::Tokens(_)).then(|| conversation.models.current.clone());
            let (model, thread) = (model.unwrap_or_default(), thread_id(id, record));
            Observation { model, thread, ..owner.observes(amount, provenance, at) }
        };
        found.into_iter().map(observe).collect()
    }
}

/// The host's tasks and projects.
pub struct Places {
    tasks: HashMap<String, v1::Task>,
    projects: Vec<v1::Project>,
}

impl Places {
    pub fn of(tasks: &Tasks) -> Self {
        let projects = tasks.projects().list();
        Self {
            tasks: tasks.list().into_iter().map(|task| (task.id.clone(), task)).collect(),
            projects,
        }
    }

    /// For a thread that no conversation has claimed: where it ran says whose it is.
    pub fn thread_in(&self, id: &str, cwd: &str, owner: &Owner) -> Thread {
        let holds = |folder: &str| !folder.is_empty() && Path::new(cwd).starts_with(folder);
        let task = self.tasks.values().filter(|it| holds(&it.path)).max_by_key(|it| it.path.len());
        let project =
            self.projects.iter().filter(|it| holds(&it.path)).max_by_key(|it| it.path.len());
        let project_id = task.map(|it| &it.project_id).or(project.map(|it| &it.id));
        self.named(Thread {
            id: id.to_owned(),
            harness: owner.harness.clone(),
            profile: owner.profile.clone(),
            task_id: task.map(|task| task.id.clone()).unwrap_or_default(),
            project_id: project_id.cloned().unwrap_or_default(),
            ..Thread::default()
        })
    }

    /// `known` gives the thread as it was last stored, whose names outlast its task and project.
    pub fn thread_of<'a>(
        &self,
        conversation: &str,
        record: &Record,
        owner: &Owner,
        known: impl Fn(&str) -> Option<&'a Thread>,
    ) -> Thread {
        let id = thread_id(conversation, record);
        let mut thread =
            known(&id).cloned().unwrap_or_else(|| self.thread_in(&id, &record.agent.cwd, owner));
        (thread.harness, thread.profile) = (owner.harness.clone(), owner.profile.clone());
        conversation.clone_into(&mut thread.conversation);
        if !record.task_id.is_empty() {
            (thread.task_id, thread.project_id) =
                (record.task_id.clone(), record.project_id.clone());
        }
        self.named(thread)
    }

    fn named(&self, mut thread: Thread) -> Thread {
        if let Some(task) = self.tasks.get(&thread.task_id) {
            thread.task_name.clone_from(&task.name);
        }
        if let Some(project) = self.projects.iter().find(|project| project.id == thread.project_id)
        {
            thread.project_name.clone_from(&project.name);
        }
        thread
    }
}
