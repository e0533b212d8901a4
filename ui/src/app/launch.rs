//! Starts a session and gives it a panel: two calls, since they need different capabilities.

use floem::reactive::{SignalGet, SignalUpdate};
use lumbridge_api::v1;
use lumbridge_client::{caller_env, request_id};
use lumbridge_core::{ProblemKind, SessionId};
use lumbridge_layout::{Command, Panel, Side};

use super::State;
use crate::{panel, row, terminal, theme};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    #[default]
    Column,
    Split(Side),
}

/// By default, the user's shell in the folder that the selected panel is in.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub placement: Placement,
    pub name: String,
    pub command: Vec<String>,
    pub folder: String,
    /// A host's id, or empty for this machine. Default: the selected panel's.
    pub host: Option<String>,
    /// The id of the workspace to start in.
    pub workspace: String,
    pub request_id: Option<String>,
    /// Opened for one file, so it is removed once it has exited without an error.
    pub is_editor: bool,
}

impl Launch {
    /// In the folder that the window was opened from. Its request id is fixed, so that two windows
    /// that open together start one shell.
    pub(super) fn first_shell() -> Self {
        let folder = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
        Self {
            folder: folder.and_then(|folder| folder.to_str().map(Into::into)).unwrap_or_default(),
            request_id: Some("first-shell".into()),
            host: Some(String::new()),
            ..Self::default()
        }
    }
}

impl State {
    pub fn launch(&'static self, launch: Launch) {
        if !self.require_link() {
            return;
        }
        let (placement, is_shared) = (launch.placement, launch.request_id.is_some());
        let (is_editor, selected) = (launch.is_editor, self.selected.get_untracked());
        let host = launch.host.map_or_else(|| self.on_selected(), |host| self.on(&host));
        // A folder or a workspace means nothing on another host.
        let nearby = selected.clone().filter(|_| host.host_id == self.on_selected().host_id);
        let folder = match (&launch.folder[..], &nearby) {
            ("", Some(panel)) if panel.session().is_none() => {
                self.summary(panel).map(|summary| summary.folder)
            }
            _ => None,
        };
        // `prepare` may take minutes, and keys cannot be held for the terminal that long.
        let workspace = match &launch.workspace[..] {
            "" if nearby.is_none() => None,
            "" => {
                self.selected_summary().and_then(|one| Some(one.task?.record.workspace_id.clone()))
            }
            given => Some(given.to_owned()),
        };
        let is_held_back = self.lists.workspaces.get_untracked().iter().any(|one| {
            Some(&one.id) == workspace.as_ref() && one.phase() == v1::WorkspacePhase::Preparing
        });
        if is_held_back {
            self.remark("The terminal opens when the prepare script has finished");
        }
        let request = v1::CreateSessionRequest {
            workspace: launch.workspace,
            request_id: launch.request_id.unwrap_or_else(request_id),
            name: launch.name,
            command: launch.command,
            cwd: folder.unwrap_or(launch.folder),
            beside: nearby
                .as_ref()
                .and_then(Panel::session)
                .map_or_else(String::new, SessionId::to_string),
            size: self.size_when_placed(placement).map(Into::into),
            caller_env: caller_env(),
            ..Default::default()
        };
        let client = host.bridge.client();
        let created = async move {
            client.call(request, async |api, request| api.sessions().create(request).await).await
        };
        self.launching.update(|count| *count += usize::from(!is_held_back));
        self.bridge.run(self.scope, created, move |created| {
            match created {
                Ok(created) => {
                    let panel = Panel::Terminal(SessionId::stored(created.session_id));
                    if is_editor {
                        self.editors.update(|editors| editors.push(panel.clone()));
                    }
                    self.arrange(vec![self.placing(panel.clone(), placement, selected)]);
                    if !self.layout.get_untracked().contains(&panel) {
                        crate::input::drop_held_keys();
                    }
                }
                // Another window started the first shell, and will open it.
                Err(problem) if is_shared && problem.kind == ProblemKind::Conflict => {}
                Err(problem) => {
                    crate::input::drop_held_keys();
                    self.report(&problem);
                }
            }
            self.launching.update(|count| *count -= usize::from(!is_held_back));
        });
    }

    /// `beside` was selected when the user asked. Another window may have moved on since.
    fn placing(&self, panel: Panel, placement: Placement, beside: Option<Panel>) -> Command {
        match (placement, beside.filter(|beside| self.layout.get_untracked().contains(beside))) {
            (Placement::Split(side), beside @ Some(_)) => Command::Split { panel, beside, side },
            _ => Command::Open { panel },
        }
    }

    /// A shell that starts at its final size does not have to redraw its first prompt.
    pub fn size_when_placed(&'static self, placement: Placement) -> Option<lumbridge_screen::Size> {
        let new = Panel::Terminal(SessionId::generate());
        let placing = self.placing(new.clone(), placement, self.selected.get_untracked());
        let layout = self.layout.get_untracked().after(&[placing]);
        let room = row::Room::new(
            self.window_size.get_untracked().width,
            self.row_bounds.get_untracked().size(),
        );
        let first = self.arrangement.get_untracked().first_column;
        let mut area = row::arrange(&layout.ok()?, room, first).frame(&new)?.size();
        area.height -=
            panel::band_height(self.has_agents.get_untracked(), area.height, &theme::untracked());
        (area.height > 0.0).then(|| terminal::size_for(area))
    }
}
