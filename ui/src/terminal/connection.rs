//! A terminal's traffic with the runtime: screens and history in, bytes out.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use floem::peniko::Color;
use floem::reactive::{SignalGet, SignalUpdate};
use lumbridge_api::v1::{self, InputClaim};
use lumbridge_client::Client;
use lumbridge_client::attachment::{self, Attachment, Link, Refused};
use lumbridge_core::Problem;
use lumbridge_screen::{Rgb, Size};

use super::Terminal;
use super::model::Fetched;
use crate::clipboard::{self, Which};
use crate::pace;
use crate::{bridge, settings, theme};

/// How long a closed panel keeps the input, for what it had yet to deliver.
const LINGER: Duration = Duration::from_secs(30);

impl Terminal {
    /// A hidden terminal is sent no screens and draws nothing.
    pub fn set_visible(&self, visible: bool) {
        if self.note(|state| std::mem::replace(&mut state.visible, visible)) == visible {
            return;
        }
        match self.attachment() {
            Some(attachment) => attachment.set_hidden(!visible),
            None if visible => self.attach(),
            None => {}
        }
        if visible {
            self.redraw();
        }
    }

    /// Call before disposing of the scope, so that the last keys or the rest of a paste arrive.
    pub fn finish_sending(&self) {
        if let Some(attachment) = self.attachment().filter(|open| open.pending_bytes() > 0) {
            attachment.set_hidden(true);
            self.0.bridge.spawn(async move {
                let _ = tokio::time::timeout(LINGER, attachment.flush()).await;
            });
        }
    }

    fn attachment(&self) -> Option<Arc<Attachment>> {
        self.0.attachment.try_get_untracked().flatten()
    }

    fn attach(&self) {
        let (bridge, size) = (&self.0.bridge, self.read(|state| state.size));
        let attachment = {
            let _runtime = bridge.enter();
            Attachment::open(bridge.client(), self.0.session.clone(), InputClaim::Request, size)
        };
        let mut views = attachment.views();
        // The first view may have come already.
        views.mark_changed();
        let terminal = self.clone();
        bridge.follow(self.0.scope, bridge::changes(views), move |view| terminal.receive(view));
        self.0.attachment.try_update(|held| *held = Some(Arc::new(attachment)));
        self.report_colors();
    }

    pub(super) fn follow_theme(&self) {
        let terminal = self.clone();
        self.0.scope.create_updater(
            || (theme::current(), settings::current()),
            move |_| {
                terminal.report_colors();
                terminal.redraw();
            },
        );
    }

    fn report_colors(&self) {
        let rgb = |color: Color| Rgb(color.r, color.g, color.b);
        let colors = &theme::untracked().colors.terminal;
        if let Some(attachment) = self.attachment() {
            attachment.set_colors(rgb(colors.foreground), rgb(colors.background));
        }
    }

    fn receive(&self, view: attachment::View) {
        let took_input = self.read(|state| state.takes_input());
        if self.read(|state| view.abandoned_bytes > state.view.abandoned_bytes) {
            self.warn("Your last input may not have arrived");
        }
        let (copied, is_echo) = self.note(|state| {
            let is_echo = state.is_echo(&view, Instant::now());
            (state.receive(view), is_echo)
        });
        if let Some(text) = copied {
            clipboard::write(Which::Clipboard, text.to_string());
            self.tell("The program set the clipboard");
        }
        if !took_input && self.read(|state| state.takes_input() && state.focused) {
            self.report_focus(true);
        }
        if !self.read(|state| state.visible) {
            self.publish();
        } else if is_echo {
            pace::echoed();
            self.redraw();
        } else if !self.note(|state| std::mem::replace(&mut state.queued, true)) {
            let terminal = self.clone();
            pace::when_due(self.read(|state| state.focused), move || {
                terminal.change(|state| state.queued = false)
            });
        }
    }

    /// Called while painting, so it sets no signal.
    pub(super) fn resize(&self, size: Size) {
        self.note(|state| {
            (state.size, state.prompted_at) = (Some(size), Some(Instant::now()));
            state.viewport.resize(size);
            state.revision += 1;
        });
        if let Some(attachment) = self.attachment() {
            attachment.resize(size);
        }
        self.after(Duration::ZERO, Self::redraw);
    }

    pub(super) fn take_over(&self) {
        if let Some(attachment) = self.attachment() {
            attachment.claim(InputClaim::Take);
        }
    }

    /// Sends what the user did not type, such as a mouse report. A refusal is not worth a notice.
    pub(super) fn report(&self, bytes: Vec<u8>) {
        if !bytes.is_empty() {
            let _ = self.try_send(bytes);
        }
    }

    pub(super) fn try_send(&self, bytes: Vec<u8>) -> Result<(), Refused> {
        self.attachment().ok_or(Refused::Disconnected)?.send(bytes)?;
        let now = Instant::now();
        self.note(|state| (state.typed_at, state.awaits_echo) = (Some(now), true));
        pace::typed(now);
        Ok(())
    }

    /// Reads the history that the view needs, one page at a time.
    pub(super) fn fetch(&self) {
        let wanted = self.read(|state| {
            let may = state.visible && !state.fetching && state.view.link == Link::Live;
            may.then(|| state.viewport.wanted()).flatten()
        });
        let Some(asked) = wanted else { return };
        self.note(|state| state.fetching = true);
        let size = self.read(|state| state.screen().size);
        let terminal = self.clone();
        let read = read_rows(self.0.bridge.client(), self.0.session.clone(), asked.clone());
        self.0.bridge.run(self.0.scope, read, move |result| {
            terminal.note(|state| state.fetching = false);
            match result {
                // The rows may have changed with the size.
                Ok(_) if terminal.read(|state| state.screen().size != size) => terminal.fetch(),
                Ok(fetched) => terminal.change(|state| state.viewport.load(fetched)),
                // The next scroll or screen asks again.
                Err(problem) => terminal.warn(format!("Cannot read the history: {problem}")),
            }
        });
    }
}

pub async fn read_rows(
    client: Client,
    session: String,
    asked: Range<u64>,
) -> Result<Fetched, Problem> {
    let count = (asked.end - asked.start) as u32;
    let request = v1::ReadRowsRequest { session, first_row: asked.start, count };
    let read = client.call(request, async |api, request| api.sessions().read_rows(request).await);
    let v1::ReadRowsResponse { first_row, rows, oldest_row, .. } = read.await?;
    Ok(Fetched { asked, first_row, rows: rows.into_iter().map(Into::into).collect(), oldest_row })
}

/// The row of the nearest match or prompt.
pub async fn find_row(
    client: &Client,
    session: &str,
    target: v1::find_request::Target,
    from_row: u64,
    backward: bool,
) -> Result<Option<u64>, Problem> {
    let request =
        v1::FindRequest { session: session.into(), target: Some(target), from_row, backward };
    Ok(client.call(request, async |api, request| api.sessions().find(request).await).await?.row)
}
