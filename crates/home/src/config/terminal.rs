//! `[terminal]`: how the window's terminal panels behave.

use serde::{Deserialize, Deserializer};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub struct Terminal {
    /// The program and arguments that [open a `path:line`](terminal-panel.md), as in `["zed"]`.
    /// Default: `$VISUAL`, then `$EDITOR`, then vi.
    pub editor: Vec<String>,
    /// Whether the editor needs a terminal. Default: judged from its name.
    pub editor_in_panel: Option<bool>,
    /// Selecting text also puts it on the clipboard. Default: `false`.
    pub copy_on_select: bool,
    /// Fainter text is made lighter or darker. With `1` every colour is left as it is. Default: `4.5`.
    #[serde(deserialize_with = "contrast")]
    pub minimum_contrast: f64,
}

impl Default for Terminal {
    fn default() -> Self {
        Self {
            editor: Vec::new(),
            editor_in_panel: None,
            copy_on_select: false,
            minimum_contrast: 4.5,
        }
    }
}

fn contrast<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let ratio = Some(f64::deserialize(deserializer)?).filter(|ratio| (1.0..=21.0).contains(ratio));
    ratio.ok_or_else(|| serde::de::Error::custom("give a contrast ratio from 1 to 21, such as 4.5"))
}
