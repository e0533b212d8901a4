//! Other hosts: adding and connecting them, their folders and ports, and what is known of them.
//! Never runs ssh.

mod add;
mod details;
mod folders;
mod forwards;
mod known;
mod question;
mod reach;

use std::rc::Rc;
use std::time::Duration;

use floem::action::exec_after;
use floem::reactive::{Scope, SignalWith, untrack};
pub use folders::{FolderChoice, HostChoice};
pub use forwards::ForwardAction;
pub use known::{Hosts, Peer, cause, home_of, looks, short_path_on};
use lumbridge_api::v1::{self, HostState};
use lumbridge_client::{agent_env, request_id};
pub use reach::OnHost;

use crate::app::{Launch, State};
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Form};
use crate::palette::Mode;
use crate::widgets::Icon;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAction {
    Menu,
    /// Shows its details, or first what ssh is asking.
    Show,
    Connect,
    AcceptIdentity,
    Install,
    Terminal,
    NewTask,
    AddProject,
    Forward,
    Disconnect,
    Forget,
}

impl HostAction {
    /// In the order of a host's menu: a button's title, and the words before the host's name.
    pub const LISTED: [(Self, Icon, &'static str, &'static str); 10] = [
        (Self::Show, Icon::Server, "Show details", "Show details of"),
        (Self::AcceptIdentity, Icon::Check, "Accept identity", "Accept the new identity of"),
        (Self::Connect, Icon::Play, "Connect", "Connect"),
        (Self::Terminal, Icon::Command, "New terminal", "New terminal on"),
        (Self::NewTask, Icon::Plus, "New task", "New task on"),
        (Self::AddProject, Icon::Folder, "Add project", "Add project on"),
        (Self::Forward, Icon::Forward, "Forward a port", "Forward a port of"),
        (Self::Install, Icon::Down, "Install", "Install Lumbridge on"),
        (Self::Disconnect, Icon::Stop, "Disconnect", "Disconnect"),
        (Self::Forget, Icon::Cross, "Forget", "Forget"),
    ];

    pub fn suits(self, host: &v1::Host) -> bool {
        let is_trying = host.is_ready() || host.state() == HostState::Connecting;
        match self {
            Self::Menu | Self::Show | Self::Forget => true,
            Self::Connect => !is_trying && !host.installing,
            Self::AcceptIdentity => !host.offered_host_id.is_empty(),
            Self::Install => !host.installing && (host.install_offered || host.is_ready()),
            Self::Terminal | Self::NewTask | Self::AddProject | Self::Forward => host.is_ready(),
            Self::Disconnect => is_trying || host.state() == HostState::Recovering,
        }
    }

    /// What would bring the host back, or up to date.
    pub fn remedy(host: &v1::Host) -> Option<(Self, &'static str)> {
        let remedies = [
            (Self::Show, "Answer", host.question.is_some()),
            (Self::AcceptIdentity, "Accept identity", true),
            (
                Self::Install,
                if host.is_ready() { "Upgrade" } else { "Install" },
                host.install_offered,
            ),
            (
                Self::Connect,
                if host.state() == HostState::Recovering { "Try now" } else { "Connect" },
                true,
            ),
        ];
        let apt = remedies.into_iter().find(|&(action, _, is_apt)| is_apt && action.suits(host));
        apt.map(|(action, title, _)| (action, title))
    }
}

/// Opens a form. `follow` runs as an effect, and what it returns is done if the form is still open.
fn open_following<Then: FnOnce() + 'static>(
    build: impl FnOnce(Scope) -> Content,
    follow: impl Fn() -> Option<Then> + 'static,
) {
    let mut own = None;
    form::open(|scope| build(*own.insert(scope)));
    let (Some(scope), Some(form)) = (own, untrack(form::current)) else { return };
    scope.create_effect(move |_| {
        if let Some(then) = follow() {
            let form: Rc<Form> = form.clone();
            // Outside this effect, since it may replace the form.
            exec_after(Duration::ZERO, move |_| form.is_open().then(then).unwrap_or_default());
        }
    });
}

impl State {
    /// `id` is the profile's.
    pub fn perform_on_host(&'static self, action: HostAction, id: &str) {
        let Some(host) = self.lists.hosts.find(id).filter(|host| action.suits(host)) else {
            return;
        };
        let (id, host_id) = (id.to_owned(), host.host_id.clone());
        match action {
            HostAction::Menu => self.palette.open(self, Mode::HostMenu(id), ""),
            HostAction::Show => self.show_host(id),
            HostAction::Connect => self.connect_host(id, String::new()),
            HostAction::AcceptIdentity => self.confirm_identity(host),
            HostAction::Install => self.ask_to_install(&host),
            HostAction::Terminal => {
                self.launch(Launch { host: Some(host_id), ..Launch::default() })
            }
            HostAction::NewTask => self.ask_for_task_on(host_id, None),
            HostAction::AddProject => self.ask_for_project(host_id),
            HostAction::Forward => self.ask_to_forward(host_id, None),
            HostAction::Disconnect => {
                let request = v1::DisconnectHostRequest { request_id: request_id(), host: id };
                self.mutate(call!(self, hosts.disconnect, request));
            }
            HostAction::Forget => self.confirm_forgetting(host),
        }
    }

    /// With its details in view, since ssh may have a question.
    fn connect_host(&'static self, id: String, accept_host_id: String) {
        self.show_host(id.clone());
        let (request_id, caller_env) = (request_id(), agent_env());
        let request = v1::ConnectHostRequest { request_id, host: id, accept_host_id, caller_env };
        self.mutate(call!(self, hosts.connect, request));
    }

    fn confirm_identity(&'static self, host: v1::Host) {
        let confirmation = Confirmation {
            title: format!("Take this for “{}”?", host.name),
            body: "Another installation answers there: its data is new, or it is another machine. \
                   What is remembered of the old one is dropped, with any deletion that waits for it."
                .into(),
            preview: Preview::default(),
            accept: "Accept identity",
            dangerous: true,
        };
        dialog::confirm(confirmation, move || {
            self.connect_host(host.id.clone(), host.offered_host_id.clone());
        });
    }

    fn confirm_forgetting(&'static self, host: v1::Host) {
        let is_deleting = |task: &v1::Task| task.host_id == host.host_id && task.deleting;
        let dropped = match self.lists.tasks.with_untracked(|all| all.iter().any(is_deleting)) {
            true => " Deletions that wait for it are given up.",
            false => "",
        };
        let confirmation = Confirmation {
            title: format!("Forget “{}”?", host.name),
            body: format!(
                "Its tasks and panels leave this window. Everything on it goes on.{dropped}"
            ),
            preview: Preview::default(),
            accept: "Forget",
            dangerous: true,
        };
        dialog::confirm(confirmation, move || {
            let request = v1::ForgetHostRequest { request_id: request_id(), host: host.id.clone() };
            self.mutate(call!(self, hosts.forget, request));
        });
    }
}
