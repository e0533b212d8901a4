//! Scrolls, jumps between prompts and follows links.

use lumbridge_api::v1::{self, find_request};
use lumbridge_client::attachment::Link;

use super::Terminal;
use super::connection::find_row;
use super::model::Position;
use crate::open::{self, Place, Target};

/// Any more are dropped, so that the view stops soon after a held key is let go.
const MAX_JUMPS: usize = 4;

impl Terminal {
    pub(super) fn scroll_by(&self, lines: isize) {
        self.change(|state| state.viewport.scroll_by(lines));
        self.explain_blank_history();
    }

    pub(super) fn scroll_to(&self, top: Option<Position>) {
        self.change(|state| state.viewport.scroll_to(top));
        self.explain_blank_history();
    }

    fn explain_blank_history(&self) {
        let blank = self.read(|state| state.viewport.lines().iter().any(|line| line.missing));
        if blank && self.read(|state| state.view.link != Link::Live) {
            self.tell("Older lines will show when the connection is back");
        }
    }

    /// Puts the prompt before or after the top line at the top.
    pub(super) fn jump_to_prompt(&self, backward: bool) {
        let waiting = self.read(|state| state.jumps.len());
        if waiting < MAX_JUMPS {
            self.note(|state| state.jumps.push_back(backward));
        }
        if waiting == 0 {
            self.take_next_jump();
        }
    }

    /// One at a time, since each starts where the one before has ended.
    fn take_next_jump(&self) {
        let Some(backward) = self.read(|state| state.jumps.front().copied()) else { return };
        let (top, entered) = self.read(|state| {
            let top = state.viewport.top().row;
            let mut entered = state.entered.iter().copied();
            let oldest = state.viewport.transcript().rows().start;
            match backward {
                true => (top, entered.rfind(|row| (oldest..top).contains(row))),
                false => (top + 1, entered.find(|&row| row > top)),
            }
        });
        let (client, session) = (self.0.bridge.client(), self.0.session.clone());
        let target = find_request::Target::Prompt(true);
        let search = async move { find_row(&client, &session, target, top, backward).await };
        let terminal = self.clone();
        self.0.bridge.run(self.0.scope, search, move |marked| {
            match marked.map(|row| row.or(entered)) {
                Ok(None) if backward => terminal.tell("No earlier prompt"),
                Ok(row) => terminal.scroll_to(row.map(Position::start_of)),
                Err(problem) => {
                    terminal.note(|state| state.jumps.clear());
                    return terminal.warn(format!("Cannot find the prompt: {problem}"));
                }
            }
            terminal.note(|state| state.jumps.pop_front());
            terminal.take_next_jump();
        });
    }

    pub(super) fn open(&self, target: Target) {
        match target {
            Target::Url(url) => {
                (self.0.host)().open_url(&url).unwrap_or_else(|error| self.warn(error))
            }
            Target::File(place) => self.locate(place),
            Target::Unsafe(_) => self.warn(open::UNSAFE_LINK),
        }
    }

    fn locate(&self, place: Place) {
        let (client, session) = ((self.0.host)().bridge.client(), self.0.session.clone());
        let locate = async move {
            // Asked afresh: a shell that changes folder need not say so.
            let request = v1::GetSessionRequest { session };
            let get = client.call(request, async |api, request| api.sessions().get(request).await);
            let folder = get.await?.cwd;
            open::locate(&client, &folder, place).await.map(|place| (place, folder))
        };
        let terminal = self.clone();
        self.0.bridge.run(self.0.scope, locate, move |found| {
            let found = found.map_err(|problem| format!("Not opened: {problem}"));
            let opened = found.and_then(|(place, folder)| (terminal.0.host)().edit(&place, folder));
            opened.unwrap_or_else(|error| terminal.warn(error));
        });
    }
}
