//! What keys do in each of the viewer's modes.

use lumbridge_api::v1::{self, InputClaim, Session};
use lumbridge_screen::keys::{self, Chord, Key};
use lumbridge_screen::paste;

use super::keyboard::{Input, Meaning};
use super::scroller::Scroller;
use super::viewer::{Leave, Mode, Viewer};
use crate::commands::run;

impl Viewer<'_> {
    pub async fn handle(&mut self, input: Input) -> Result<(), Leave> {
        let prefix = self.context.config.attach.prefix;
        let chord = match (input.meaning, &mut self.mode) {
            (Meaning::Key(chord), _) => chord,
            (Meaning::Foreground(color), _) => {
                return self.learn_colors((Some(color), self.colors.1));
            }
            (Meaning::Background(color), _) => {
                return self.learn_colors((self.colors.0, Some(color)));
            }
            (_, Mode::Live) => {
                self.typed.extend(input.bytes);
                return Ok(());
            }
            (Meaning::Paste, Mode::Scroll(scroller)) => {
                let text = input.bytes.strip_prefix(paste::BEGIN).unwrap_or(&input.bytes);
                scroller
                    .paste(&String::from_utf8_lossy(text.strip_suffix(paste::END).unwrap_or(text)));
                return Ok(());
            }
            _ => return Ok(()),
        };
        let is_prefix =
            chord == prefix || input.bytes == keys::encode(prefix.into(), Default::default());
        match (std::mem::replace(&mut self.mode, Mode::Live), is_prefix) {
            (Mode::Live, false) | (Mode::Command, true) => self.typed.extend(input.bytes),
            (_, true) => self.mode = Mode::Command,
            (Mode::Command, false) => self.command(chord).await?,
            (Mode::Help, false) => {}
            (Mode::Picker { sessions, selected }, false) => {
                self.pick(sessions, selected, chord).await
            }
            (Mode::Scroll(mut scroller), false) => {
                if self.wait_for(scroller.press(chord)).await? != Some(false) {
                    self.mode = Mode::Scroll(scroller);
                }
            }
        }
        Ok(())
    }

    fn learn_colors(
        &mut self,
        colors: (Option<lumbridge_screen::Rgb>, Option<lumbridge_screen::Rgb>),
    ) -> Result<(), Leave> {
        self.colors = colors;
        if let (Some(foreground), Some(background)) = colors {
            self.attachment.set_colors(foreground, background);
        }
        Ok(())
    }

    fn session_id(&self) -> String {
        self.view.session.as_ref().map(|session| session.id.clone()).unwrap_or_default()
    }

    /// The key after the prefix. Ctrl may still be held.
    async fn command(&mut self, chord: Chord) -> Result<(), Leave> {
        self.send_typed();
        let read_only = self.claim == InputClaim::None;
        match chord.key {
            Key::Character('d') => return Err(Leave::Detached),
            Key::Character('c' | 't') if read_only => {
                self.notify("This terminal is attached read-only")
            }
            Key::Character('c') => self.new_shell().await?,
            Key::Character('t') => self.attachment.claim(InputClaim::Take),
            Key::Character('j') => self.next_waiting(&self.session_id()).await?,
            Key::Character('?') => self.mode = Mode::Help,
            Key::Character('[') => self.scroll(0).await?,
            Key::PageUp => self.scroll(self.tty.size().rows() as u64 - 1).await?,
            Key::Character(key @ ('s' | 'n' | 'p')) => self.choose_session(key).await?,
            Key::Escape => {}
            _ => self.notify(format!(
                "{chord} does nothing here; {} ? lists the keys",
                self.context.config.attach.prefix
            )),
        }
        Ok(())
    }

    async fn new_shell(&mut self) -> Result<(), Leave> {
        let request = v1::CreateSessionRequest {
            request_id: lumbridge_client::request_id(),
            beside: self.session_id(),
            size: Some(self.tty.size().into()),
            ..Default::default()
        };
        if let Some(id) = self.wait_for(run::create(&self.context.client, request)).await? {
            self.switch_to(&id).await;
        }
        Ok(())
    }

    async fn scroll(&mut self, rows_up: u64) -> Result<(), Leave> {
        let top =
            self.view.screen.as_ref().map_or(0, |screen| screen.top_row).saturating_sub(rows_up);
        let open =
            Scroller::open(self.context.client.clone(), self.session_id(), self.tty.size(), top);
        if let Some(scroller) = self.wait_for(open).await? {
            self.mode = Mode::Scroll(Box::new(scroller));
        }
        Ok(())
    }

    pub async fn refit_scroller(&mut self) -> Result<(), Leave> {
        self.mode = match std::mem::replace(&mut self.mode, Mode::Live) {
            Mode::Scroll(mut scroller) => {
                self.wait_for(scroller.resize(self.tty.size())).await?;
                Mode::Scroll(scroller)
            }
            other => other,
        };
        Ok(())
    }

    async fn choose_session(&mut self, key: char) -> Result<(), Leave> {
        let Some(mut sessions) = self.wait_for(super::agents::terminals(self.context)).await?
        else {
            return Ok(());
        };
        let current = self.session_id();
        sessions.retain(|session| super::can_attach(session) || session.id == current);
        let (count, selected) =
            (sessions.len(), sessions.iter().position(|session| session.id == current));
        match (key, selected.unwrap_or(0)) {
            ('s', selected) if count > 0 => self.mode = Mode::Picker { sessions, selected },
            _ if count < 2 => self.notify("No other session is running"),
            ('n', selected) => self.show(&sessions[(selected + 1) % count]).await,
            (_, selected) => self.show(&sessions[(selected + count - 1) % count]).await,
        }
        Ok(())
    }

    /// When a session ends, goes back to the last one that was shown and still runs.
    pub async fn fall_back(&mut self, ended: &Session) -> Result<(), Leave> {
        let sessions = if self.visited.is_empty() {
            None
        } else {
            self.wait_for(self.context.sessions()).await?
        };
        let running = |id: &String| {
            sessions.iter().flatten().find(|session| session.id == *id && session.is_running())
        };
        let previous = self.visited.iter().rev().find_map(running).ok_or(Leave::Ended)?;
        self.switch_to(&previous.id).await;
        self.notify(format!("{} has ended; this is {}", ended.name, previous.name));
        Ok(())
    }

    async fn pick(&mut self, sessions: Vec<Session>, selected: usize, chord: Chord) {
        let last = sessions.len() - 1;
        let selected = match chord.key {
            Key::Enter => return self.show(&sessions[selected]).await,
            Key::Character(digit @ '1'..='9') if digit as usize - '1' as usize <= last => {
                return self.show(&sessions[digit as usize - '1' as usize]).await;
            }
            Key::Escape | Key::Character('q' | 'c') => return,
            Key::Up | Key::Character('k' | 'p') => selected.saturating_sub(1),
            Key::Down | Key::Character('j' | 'n') => (selected + 1).min(last),
            Key::Home | Key::Character('g') => 0,
            Key::End | Key::Character('G') => last,
            _ => selected,
        };
        self.mode = Mode::Picker { sessions, selected };
    }

    async fn show(&mut self, session: &Session) {
        if session.id != self.session_id() {
            self.switch_to(&session.id).await;
            self.notify(&session.name);
        }
    }
}
