//! Brings a host's port to this machine, and opens it in the browser.

use std::rc::Rc;

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1;
use lumbridge_client::request_id;
use lumbridge_core::Problem;

use crate::app::State;
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Typing};
use crate::open;
use crate::tasks::Task;

const WHO_CAN_REACH: &str =
    "This machine listens for it on 127.0.0.1, until you stop that under Hosts.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForwardAction {
    Open,
    Stop,
}

/// 0 for nothing.
fn port(typed: &str) -> Result<u32, Problem> {
    let port = typed.parse::<std::num::NonZeroU16>().map(|port| port.get().into());
    port.ok().or(typed.is_empty().then_some(0)).ok_or_else(|| {
        Problem::invalid(format!("“{typed}” is not a port")).hint("give a number from 1 to 65535")
    })
}

fn starting(on_host: String, for_task: String, port: u32) -> v1::StartForwardRequest {
    v1::StartForwardRequest { request_id: request_id(), for_task, on_host, port, local_port: 0 }
}

impl State {
    fn browse(&self, url: &str) {
        open::url(&self.bridge, url).unwrap_or_else(|why| self.report(&Problem::refused(why)));
    }

    pub fn perform_on_forward(&'static self, action: ForwardAction, id: &str) {
        let all = self.lists.hosts.forwards.get_untracked();
        let Some(forward) = all.iter().find(|forward| forward.id == id) else { return };
        match action {
            ForwardAction::Open if forward.listening => self.browse(&forward.url()),
            // What has its port must not be opened in its place. Starting again finds another.
            ForwardAction::Open => {
                let request =
                    starting(forward.host_id.clone(), forward.task_id.clone(), forward.port);
                self.request(call!(self, forwards.start, request), |new| self.browse(&new.url()));
            }
            ForwardAction::Stop => {
                let request =
                    v1::StopForwardRequest { request_id: request_id(), forward: id.into() };
                self.mutate(call!(self, forwards.stop, request));
            }
        }
    }

    pub fn ask_to_forward(&'static self, host_id: String, task: Option<Rc<Task>>) {
        let own = task.as_ref().and_then(|task| task.workspace.port);
        let (task, name) = match task {
            Some(task) => (task.record.id.clone(), task.record.name.clone()),
            None => (String::new(), self.lists.hosts.name(&host_id)),
        };
        form::open(|_| {
            let there = Typing::plain(move || {
                own.map_or("Such as 3000".into(), |port| format!("{port}, its LUMBRIDGE_PORT"))
            });
            let here = Typing::plain(|| "The same, or any free one".into());
            let fields = vec![
                Field::new("Port", Control::Line(there)),
                Field::new("Local port", Control::Line(here)),
            ];
            let title = format!("Forward a port of “{name}”");
            let content = Content::new(&title, fields, "Forward and open", move |form| {
                let request = match (port(&there.text()), port(&here.text())) {
                    (Ok(port), Ok(local_port)) => v1::StartForwardRequest {
                        request_id: form.request_id(),
                        local_port,
                        ..starting(host_id.clone(), task.clone(), port)
                    },
                    (Err(problem), _) | (_, Err(problem)) => return self.refuse(&form, problem),
                };
                self.submit(
                    form,
                    "Forwarding…",
                    call!(self, forwards.start, request),
                    |forward| {
                        self.browse(&forward.url());
                    },
                );
            });
            Content { body: WHO_CAN_REACH.into(), ..content }
        });
    }

    /// For a link that the host wrote. Its text may hide its port, so the user is asked the first time.
    pub(super) fn offer_forward(
        &'static self,
        host_id: String,
        port: u16,
        address: impl Fn(u32) -> String + Clone + 'static,
    ) {
        let is_it = |one: &v1::Forward| one.host_id == host_id && one.port == u32::from(port);
        let is_known = self.lists.hosts.forwards.with_untracked(|all| all.iter().any(is_it));
        let title = format!("Forward port {port} of “{}”?", self.lists.hosts.name(&host_id));
        let task = self.selected_summary().and_then(|summary| summary.task);
        let task =
            task.filter(|task| task.record.host_id == host_id).map(|task| task.record.id.clone());
        let start = move || {
            let request = starting(host_id.clone(), task.clone().unwrap_or_default(), port.into());
            let address = address.clone();
            self.request(call!(self, forwards.start, request), move |forward| {
                self.browse(&address(forward.local_port));
            });
        };
        if is_known {
            return start();
        }
        let (body, preview) = (WHO_CAN_REACH.into(), Preview::default());
        dialog::confirm(
            Confirmation { title, body, preview, accept: "Forward and open", dangerous: false },
            start,
        );
    }
}
