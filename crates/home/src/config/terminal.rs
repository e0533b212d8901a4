//! The `[terminal]` section: how the window's terminal panels behave.

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Terminal {
    /// The program and arguments that open a `path:line`. Empty for `$VISUAL` or `$EDITOR`.
    pub editor: Vec<String>,
    /// Whether the editor needs a terminal. Unset, that is judged from its name.
    pub editor_in_panel: Option<bool>,
    /// Selecting text also puts it on the clipboard.
    pub copy_on_select: bool,
}
