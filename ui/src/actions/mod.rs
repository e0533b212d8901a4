//! Everything that the window can be told to do, by key, by palette or by click.

mod bindings;
mod controls;
mod perform;

pub use bindings::Bindings;
pub use controls::{action_button, action_icon};
use lumbridge_layout::Side;

use crate::terminal::TerminalAction;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Palette,
    Overview,
    PanelMenu,
    NewTerminal,
    Split(Side),
    OpenMarkdown,
    Select(Side),
    Move(Side),
    /// To the overview's entry of this number, from 1.
    Jump(usize),
    NextWaiting,
    Zoom,
    Wider,
    Narrower,
    Taller,
    Shorter,
    Balance,
    Detach,
    Reattach,
    Rename,
    Restart,
    End,
    Remove,
    RemoveEnded,
    Surface(TerminalAction),
    /// A step of the terminal's font size, or back to the configured one with 0.
    ZoomFont(i32),
    Sidebar,
    EditSettings,
    StartRuntime,
    Quit,
}

/// An action, its name in `config.toml`, its title, and its default keys.
///
/// `app` stands for Ctrl+Shift, and for Cmd on macOS. Ctrl+Shift+- is left to programs, as Ctrl+_.
pub struct Definition(pub Action, pub &'static str, pub &'static str, pub &'static [&'static str]);

#[rustfmt::skip]
pub const DEFINITIONS: &[Definition] = {
    use Action::*;
    use Side::*;
    use TerminalAction as T;
    &[
        Definition(NewTerminal, "new_terminal", "New terminal", &["app-t"]),
        Definition(Split(Right), "split_right", "Split right", &["app-d"]),
        Definition(Split(Below), "split_down", "Split down", &["app-s"]),
        Definition(OpenMarkdown, "open_markdown", "Open a Markdown file", &["app-m"]),
        Definition(Overview, "overview", "Show overview", &["app-o"]),
        Definition(NextWaiting, "next_waiting", "Go to next bell or new output", &["app-j"]),
        Definition(Reattach, "reattach", "Reattach session", &[]),
        Definition(Zoom, "zoom", "Zoom panel", &["app-enter"]),
        Definition(Rename, "rename", "Rename session", &["app-l"]),
        Definition(Restart, "restart", "Restart session", &["app-r"]),
        Definition(Detach, "detach", "Detach panel", &["app-w"]),
        Definition(End, "end", "End session", &["app-k"]),
        Definition(Remove, "remove", "Remove session and its history", &[]),
        Definition(RemoveEnded, "remove_ended", "Remove all ended sessions", &[]),
        Definition(Surface(T::Find), "find", "Find", &["app-f"]),
        Definition(Surface(T::FindNext), "find_next", "Find next", &["app-g"]),
        Definition(Surface(T::FindPrevious), "find_previous", "Find previous", &["app-h"]),
        Definition(Surface(T::Copy), "copy", "Copy", &["app-c"]),
        Definition(Surface(T::Paste), "paste", "Paste", &["app-v"]),
        Definition(Surface(T::PastePrimary), "paste_selection", "Paste the selection", &["shift-insert"]),
        Definition(Surface(T::SelectAll), "select_all", "Select all", &["app-a"]),
        Definition(Surface(T::PreviousPrompt), "previous_prompt", "Scroll to previous prompt", &["app-z"]),
        Definition(Surface(T::NextPrompt), "next_prompt", "Scroll to next prompt", &["app-x"]),
        Definition(Surface(T::ScrollPageUp), "page_up", "Scroll up a page", &["app-pageup", "shift-pageup"]),
        Definition(Surface(T::ScrollPageDown), "page_down", "Scroll down a page", &["app-pagedown", "shift-pagedown"]),
        Definition(Surface(T::ScrollLineUp), "line_up", "Scroll up a line", &["app-alt-pageup"]),
        Definition(Surface(T::ScrollLineDown), "line_down", "Scroll down a line", &["app-alt-pagedown"]),
        Definition(Surface(T::ScrollToTop), "scroll_to_top", "Scroll to top", &["app-home"]),
        Definition(Surface(T::ScrollToBottom), "scroll_to_bottom", "Scroll to bottom", &["app-end"]),
        Definition(Surface(T::TakeOver), "take_over", "Take over the input", &["app-y"]),
        Definition(Select(Left), "select_left", "Select panel to the left", &["app-left"]),
        Definition(Select(Right), "select_right", "Select panel to the right", &["app-right"]),
        Definition(Select(Above), "select_up", "Select panel above", &["app-up"]),
        Definition(Select(Below), "select_down", "Select panel below", &["app-down"]),
        Definition(Move(Left), "move_left", "Move panel left", &["app-alt-left"]),
        Definition(Move(Right), "move_right", "Move panel right", &["app-alt-right"]),
        Definition(Move(Above), "move_up", "Move panel up", &["app-alt-up"]),
        Definition(Move(Below), "move_down", "Move panel down", &["app-alt-down"]),
        Definition(Wider, "wider", "Make panel wider", &["app-]"]),
        Definition(Narrower, "narrower", "Make panel narrower", &["app-["]),
        Definition(Taller, "taller", "Make panel taller", &["app-alt-]"]),
        Definition(Shorter, "shorter", "Make panel shorter", &["app-alt-["]),
        Definition(Balance, "balance", "Even out panel sizes", &[]),
        Definition(ZoomFont(1), "larger_text", "Larger text", &["ctrl-=", "app-=", "app-+"]),
        Definition(ZoomFont(-1), "smaller_text", "Smaller text", &[if cfg!(target_os = "macos") { "app--" } else { "ctrl--" }]),
        Definition(ZoomFont(0), "reset_text", "Reset text size", &["ctrl-0", "app-0"]),
        Definition(Sidebar, "sidebar", "Show or hide sidebar", &["app-b"]),
        Definition(EditSettings, "edit_settings", "Edit settings in config.toml", &["app-,"]),
        Definition(PanelMenu, "panel_menu", "Show panel menu", &["app-."]),
        Definition(Palette, "palette", "Show palette", &["app-p"]),
        Definition(StartRuntime, "start_runtime", "Start the runtime", &[]),
        Definition(Quit, "quit", "Close window", &["app-q"]),
        Definition(Jump(1), "jump_1", "Go to overview entry 1", &["app-1"]),
        Definition(Jump(2), "jump_2", "Go to overview entry 2", &["app-2"]),
        Definition(Jump(3), "jump_3", "Go to overview entry 3", &["app-3"]),
        Definition(Jump(4), "jump_4", "Go to overview entry 4", &["app-4"]),
        Definition(Jump(5), "jump_5", "Go to overview entry 5", &["app-5"]),
        Definition(Jump(6), "jump_6", "Go to overview entry 6", &["app-6"]),
        Definition(Jump(7), "jump_7", "Go to overview entry 7", &["app-7"]),
        Definition(Jump(8), "jump_8", "Go to overview entry 8", &["app-8"]),
        Definition(Jump(9), "jump_9", "Go to overview entry 9", &["app-9"]),
    ]
};

impl Action {
    pub fn title(self) -> &'static str {
        DEFINITIONS
            .iter()
            .find(|definition| definition.0 == self)
            .map_or("", |definition| definition.2)
    }

    pub fn named(name: &str) -> Option<Self> {
        DEFINITIONS.iter().find(|definition| definition.1 == name).map(|definition| definition.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_action() {
        let manual = include_str!("../../../docs/window.md");
        for Definition(_, name, ..) in DEFINITIONS {
            let listed = if name.starts_with("jump_") { "jump_1" } else { name };
            assert!(manual.contains(&format!("`{listed}`")), "{name}");
        }
    }
}
