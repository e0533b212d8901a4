//! The small views that every surface is made of. Knows no surface.
//!
//! Each names its own tokens and inherits none: Floem lets an inherited style leak to a sibling
//! when only part of the tree is restyled.

mod button;
mod icon;
mod label;
mod line_editor;
mod list;
mod overlay;
mod panel_parts;
mod text_area;
mod text_field;
mod wrapped;

pub use button::{ButtonKind, button, icon_button, titled_button};
use floem::style::Style;
use floem::view_tuple::ViewTuple;
use floem::views::{Decorators, Empty, Stack, empty, h_stack, v_stack};
pub use icon::{Icon, icon};
pub use label::{
    Label, Text, Tone, explain, interface_family, label, next_step, paragraph, sentence,
};
pub use list::{list, list_spaced};
pub use overlay::{overlay, overlay_top};
pub use panel_parts::{explanation, tab};
pub use text_area::text_area;
pub use text_field::{TextField, text_field};

use crate::theme::{self, Theme};

/// Adds a style that follows the theme.
pub trait Themed: Decorators {
    fn themed(self, style: impl Fn(Style, &Theme) -> Style + 'static) -> Self::DV {
        self.style(move |base| style(base, &theme::current()))
    }
}

impl<V: Decorators> Themed for V {}

/// Side by side, centred on one line, and able to shrink below its content.
pub fn row(children: impl ViewTuple + 'static) -> Stack {
    h_stack(children).style(|style| style.items_center().min_width(0))
}

/// One above another, and able to shrink below its content.
pub fn column(children: impl ViewTuple + 'static) -> Stack {
    v_stack(children).style(|style| style.min_width(0).min_height(0))
}

/// Takes the room that its siblings leave.
pub fn spacer() -> Empty {
    empty().style(|style| style.flex_grow(1.0))
}

/// The look of what floats over the panels.
pub fn card(style: Style, theme: &Theme) -> Style {
    style
        .background(theme.colors.raised)
        .border(theme.spacing.hairline)
        .border_color(theme.colors.strong_border)
        .border_radius(theme.spacing.radius * 1.6)
}

pub fn shown_if(style: Style, shown: bool) -> Style {
    style.apply_if(!shown, Style::hide)
}
