//! The keys and actions of the band.

use floem::event::Event;
use floem::keyboard::KeyEvent;
use floem::reactive::{SignalGet, SignalUpdate, SignalWith, untrack};
use lumbridge_api::v1::AgentChoiceKind;
use lumbridge_api::v1::answer_waiting_request::Answer;
use lumbridge_screen::keys::{Chord, Key, Modifiers};

use super::{Composer, composer, give_keys_back, selected};
use crate::actions::Action;
use crate::app::{App, Summary};
use crate::keyboard;
use crate::surface_action::SurfaceAction;

const SHIFT: Modifiers = Modifiers::SHIFT;
const ALT: Modifiers = Modifiers::ALT;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PromptAction {
    /// Moves the keys between a terminal and its editor.
    Write,
    Allow,
    Deny,
    Stop,
}

impl PromptAction {
    fn choice(self, composer: Composer) -> Option<String> {
        let kind = if self == Self::Allow { AgentChoiceKind::Allow } else { AgentChoiceKind::Deny };
        Some(composer.ask.get()?.choice_of(kind)?.id.clone())
    }

    pub fn applies_to(self, app: App, target: &Summary) -> bool {
        composer(app, target).is_some_and(|composer| match self {
            Self::Write => target.attached && !composer.agent.get().chat,
            Self::Allow | Self::Deny => target.attached && self.choice(composer).is_some(),
            Self::Stop => composer.can_stop(),
        })
    }

    pub fn perform(self, app: App, target: &Summary) {
        let Some(composer) = composer(app, target) else { return };
        match (self, self.choice(composer).zip(composer.ask.get())) {
            (Self::Write, _) if composer.has_keys.get() => give_keys_back(),
            (Self::Write, _) => {
                composer.take_keys();
                app.show(target.panel.clone());
            }
            (Self::Stop, _) => composer.stop(),
            (_, Some((choice, ask))) => composer.answer(&ask, Answer::Option(choice)),
            (_, None) => {}
        }
    }
}

/// Offers the selected panel's band a key or an input method's event. Returns whether it took it.
pub fn takes(app: App, event: &Event) -> bool {
    untrack(|| {
        let Some(composer) = selected(app) else { return false };
        match event {
            Event::KeyDown(key) => composer.key(key),
            _ => composer.has_keys.get() && composer.field.ime(event),
        }
    })
}

/// Offers it the window's copy, paste and select-all keys.
pub fn edits(app: App, action: SurfaceAction) -> bool {
    untrack(|| {
        let Some(composer) = selected(app).filter(|it| it.has_keys.get()) else { return false };
        match action {
            SurfaceAction::Paste | SurfaceAction::PastePrimary => composer.paste(),
            SurfaceAction::Copy if composer.field.has_selection() => composer.field.copy(),
            SurfaceAction::SelectAll if !composer.field.is_empty() => composer.field.select_all(),
            // Ctrl+Shift+Z, which would otherwise scroll.
            SurfaceAction::PreviousPrompt if composer.field.redo() => {}
            _ => return false,
        }
        true
    })
}

impl Composer {
    fn key(self, event: &KeyEvent) -> bool {
        let chord = keyboard::chord(event);
        if chord.is_some_and(|chord| self.button_key(chord, event.key.repeat)) {
            return true;
        } else if !self.has_keys.get() {
            return false;
        }
        let Some(chord) = chord else { return self.field.key(event) };
        if self.suggestion_key(chord) || self.queue_key(chord, event.key.repeat) {
            return true;
        }
        let is_plain = chord.modifiers.is_empty();
        let is_command = [Modifiers::CTRL, Modifiers::SUPER].contains(&chord.modifiers);
        match chord.key {
            Key::PageUp | Key::PageDown => return !self.agent.get().chat,
            Key::Enter if is_plain || is_command => self.submit(),
            Key::Escape if event.key.repeat || self.stop_editing() => {}
            Key::Escape if !self.agent.get().chat => give_keys_back(),
            Key::Escape if self.can_stop() => self.stop(),
            // Meant for a button that has just gone.
            Key::Character(_)
                if chord.modifiers == ALT
                    && event.key.text.as_ref().is_some_and(|it| it.parse::<u8>().is_ok()) => {}
            Key::Character('v') if is_command => self.paste(),
            Key::Character('c') if is_command && !self.field.has_selection() => {
                self.app.perform(Action::Surface(SurfaceAction::Copy));
            }
            Key::Backspace if self.field.is_empty() && !event.key.repeat => {
                self.attachments.update(|all| drop(all.pop()));
            }
            _ if self.field.key(event) => {}
            Key::Up | Key::Down if is_plain => _ = self.recall(chord.key == Key::Up),
            _ => {}
        }
        true
    }

    /// Alt and a digit press the buttons, even over a terminal: its agent is waiting for just that.
    fn button_key(self, chord: Chord, is_repeat: bool) -> bool {
        let (Key::Character(digit), Some(ask)) = (chord.key, self.ask.get()) else { return false };
        let Some(number) = digit.to_digit(10).filter(|_| chord.modifiers == ALT) else {
            return false;
        };
        match (number as usize).checked_sub(1).map(|index| ask.choices.get(index)) {
            Some(None) => return false,
            // A key that is held must not answer the next question too.
            _ if is_repeat => {}
            Some(Some(choice)) => self.answer(&ask, Answer::Option(choice.id.clone())),
            None => self.show_whole(&ask),
        }
        true
    }

    fn suggestion_key(self, chord: Chord) -> bool {
        let suggestions = self.suggestions;
        match chord.key {
            _ if suggestions.shown.with(Vec::is_empty) || !chord.modifiers.is_empty() => {
                return false;
            }
            Key::Up => suggestions.step(-1),
            Key::Down => suggestions.step(1),
            Key::Enter if suggestions.is_typed() => return false,
            Key::Enter | Key::Tab => suggestions.take(suggestions.current.get()),
            Key::Escape => suggestions.dismiss(),
            _ => return false,
        }
        true
    }

    fn queue_key(self, chord: Chord, is_repeat: bool) -> bool {
        let by = if chord.key == Key::Up { -1 } else { 1 };
        let chosen = self.chosen_index().map(|index| self.agent.get().queue[index].clone());
        match (chord.key, chosen) {
            (Key::Up | Key::Down, Some(attempt)) if chord.modifiers.contains(SHIFT) => {
                self.shift(&attempt, by)
            }
            (Key::Up | Key::Down, Some(_)) => self.choose(by as isize),
            (Key::Up, None) if chord.modifiers == ALT => self.choose(-1),
            (Key::Enter | Key::Delete | Key::Backspace, Some(_)) if is_repeat => {}
            (Key::Enter, Some(attempt)) => self.edit(&attempt.id),
            (Key::Delete | Key::Backspace, Some(attempt)) => self.withdraw(&attempt.id),
            (Key::Escape, Some(_)) => self.chosen.set(None),
            (Key::Character(_), Some(_)) => {
                self.chosen.set(None);
                return false;
            }
            _ => return false,
        }
        true
    }
}
