//! Renames, ends, restarts and removes sessions. What cannot be undone is confirmed first.

use std::time::Duration;

use floem::action::exec_after;
use floem::reactive::{SignalGet, SignalUpdate, SignalWith, create_effect};
use lumbridge_api::v1;
use lumbridge_client::{caller_env, request_id};
use lumbridge_core::{Problem, SessionId};

use super::{State, Status, Summary};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview, Question};
use crate::retry::call_once;

impl State {
    /// Reports a failure. Success shows through the watch.
    pub fn mutate<T: Send + 'static>(
        &'static self,
        call: impl Future<Output = Result<T, Problem>> + Send + 'static,
    ) {
        self.request(call, drop);
    }

    /// Reports a failure, and gives an answer to `done`.
    pub fn request<T: Send + 'static>(
        &'static self,
        call: impl Future<Output = Result<T, Problem>> + Send + 'static,
        done: impl FnOnce(T) + 'static,
    ) {
        if self.require_link() {
            self.bridge.run(self.scope, call, |result| match result {
                Ok(answer) => done(answer),
                Err(problem) => self.report(&problem),
            });
        }
    }

    pub fn ask_for_name(&'static self, session: SessionId, name: String, problem: Option<Problem>) {
        let question =
            Question { title: "Rename session".into(), answer: name, problem, accept: "Rename" };
        dialog::ask(question, move |name| self.rename(session.clone(), name));
    }

    fn rename(&'static self, session: SessionId, name: String) {
        if !self.require_link() {
            return;
        }
        let request = v1::RenameSessionRequest {
            request_id: String::new(),
            session: session.to_string(),
            name: name.clone(),
        };
        let call = call_once!(self, sessions.rename, format!("{session} name"), request);
        self.bridge.run(self.scope, call, |renamed| {
            if let Err(problem) = renamed {
                self.ask_for_name(session, name, Some(problem));
            }
        });
    }

    /// An agent resumes, and a script runs again as its workspace's.
    pub fn restart(&'static self, ended: Summary) {
        match (ended.agent.clone(), ended.script.clone(), ended.session.clone()) {
            (Some(agent), ..) => self.resume(&agent.id),
            (_, Some((workspace, script)), _) => self.run_script(workspace, script),
            (.., session) => {
                let request = v1::RestartSessionRequest {
                    request_id: request_id(),
                    session: session.map(|session| session.to_string()).unwrap_or_default(),
                    caller_env: caller_env(),
                };
                let again = move || self.restart(ended.clone());
                self.request_with_secrets(call!(self, sessions.restart, request), again, drop);
            }
        }
    }

    pub fn confirm_end(&'static self, session: SessionId, name: &str) {
        let confirmation = Confirmation {
            title: format!("End “{name}”?"),
            body: "All of its processes stop. Its history stays.".into(),
            preview: Preview::default(),
            accept: "End session",
            dangerous: true,
        };
        dialog::confirm(confirmation, move || {
            let request =
                v1::KillSessionRequest { request_id: request_id(), session: session.to_string() };
            self.mutate(call!(self, sessions.kill, request));
        });
    }

    pub fn ended_sessions(&self) -> Vec<Summary> {
        self.summaries
            .with(|all| all.iter().filter(|one| one.status.has_ended()).cloned().collect())
    }

    pub fn confirm_remove(&'static self, ended: Vec<Summary>) {
        let (title, whose, preview) = match &ended[..] {
            [only] => (format!("Remove “{}”?", only.name), "Its", Preview::default()),
            all => {
                let names = Preview::of(all.iter().map(|summary| &summary.name[..]));
                (format!("Remove {} ended sessions?", all.len()), "Their", names)
            }
        };
        let what = match ended.iter().any(|one| one.agent.is_some()) {
            true => "history and transcript are",
            false => "history is",
        };
        let body = format!("{whose} {what} deleted. This cannot be undone.");
        let confirmation = Confirmation { title, body, preview, accept: "Remove", dangerous: true };
        dialog::confirm(confirmation, move || {
            ended.iter().for_each(|summary| self.remove(summary));
        });
    }

    /// An agent's conversation goes with its session.
    fn remove(&'static self, ended: &Summary) {
        if let Some(conversation) = ended.agent.as_ref().map(|agent| agent.id.clone()) {
            let request = v1::RemoveConversationRequest { request_id: request_id(), conversation };
            let rest = Summary { agent: None, ..ended.clone() };
            // It is refused while prompts are queued, and then the session stays too.
            return self
                .request(call!(self, conversations.remove, request), move |_| self.remove(&rest));
        }
        let Some(session) = ended.session.as_ref().map(SessionId::to_string) else { return };
        let request = v1::RemoveSessionRequest { request_id: request_id(), session };
        self.mutate(call!(self, sessions.remove, request));
    }

    /// One that failed stays, since its screen says why.
    pub(super) fn remove_finished_editors(&'static self) {
        create_effect(move |_| {
            let editors = self.editors.get();
            let ended = editors.iter().filter_map(|panel| self.summary(panel));
            let ended: Vec<_> = ended.filter(|editor| editor.status.has_ended()).collect();
            if !ended.is_empty() {
                // Outside this effect, which it would run again.
                exec_after(Duration::ZERO, move |_| self.forget_editors(&ended));
            }
        });
    }

    fn forget_editors(&'static self, ended: &[Summary]) {
        for editor in ended {
            if self.editors.get_untracked().contains(&editor.panel) {
                self.editors.update(|editors| editors.retain(|panel| *panel != editor.panel));
                if editor.status == Status::Exited(0) && self.is_live() {
                    self.remove(editor);
                }
            }
        }
    }
}
