//! Converts between the screen's types and the wire's.

use lumbridge_core::Problem;
use lumbridge_screen::{
    Attributes, BadSize, Cursor, CursorShape, ModeFlags, Modes, Row, Size, Span, Style,
};

use crate::v1;

impl From<Size> for v1::Size {
    fn from(size: Size) -> Self {
        let (columns, rows) = size.into();
        Self { columns, rows }
    }
}

impl TryFrom<v1::Size> for Size {
    type Error = Problem;

    fn try_from(size: v1::Size) -> Result<Self, Problem> {
        Self::new(size.columns, size.rows)
            .map_err(|error| Problem::invalid(error).hint(BadSize::HINT))
    }
}

impl From<&Row> for v1::Row {
    fn from(row: &Row) -> Self {
        let span = |span: &Span| v1::Span {
            text: span.text.clone(),
            wide: span.wide,
            cluster: span.cluster,
            foreground: span.style.foreground.into(),
            background: span.style.background.into(),
            underline_color: span.style.underline_color.into(),
            attributes: span.style.attributes.bits().into(),
            link: span.style.link.as_deref().unwrap_or_default().to_owned(),
        };
        Self {
            spans: row.spans.iter().map(span).collect(),
            wrapped: row.wrapped,
            prompt: row.prompt,
        }
    }
}

impl From<v1::Row> for Row {
    fn from(row: v1::Row) -> Self {
        let span = |span: v1::Span| Span {
            text: span.text,
            wide: span.wide,
            cluster: span.cluster,
            style: Style {
                foreground: span.foreground.into(),
                background: span.background.into(),
                underline_color: span.underline_color.into(),
                attributes: Attributes::from_bits_truncate(span.attributes as u16),
                link: (!span.link.is_empty()).then(|| span.link.into()),
            },
        };
        let spans = row.spans.into_iter().map(span).collect();
        Self { spans, wrapped: row.wrapped, prompt: row.prompt }
    }
}

impl From<Cursor> for v1::Cursor {
    fn from(cursor: Cursor) -> Self {
        let shape = match cursor.shape {
            CursorShape::Default => v1::CursorShape::Default,
            CursorShape::Block => v1::CursorShape::Block,
            CursorShape::Underline => v1::CursorShape::Underline,
            CursorShape::Beam => v1::CursorShape::Beam,
        };
        Self {
            row: cursor.row as u32,
            column: cursor.column as u32,
            visible: cursor.visible,
            shape: shape.into(),
            blinking: cursor.blinking,
        }
    }
}

impl From<v1::Cursor> for Cursor {
    fn from(cursor: v1::Cursor) -> Self {
        Self {
            row: cursor.row as usize,
            column: cursor.column as usize,
            visible: cursor.visible,
            shape: match cursor.shape() {
                v1::CursorShape::Default => CursorShape::Default,
                v1::CursorShape::Block => CursorShape::Block,
                v1::CursorShape::Underline => CursorShape::Underline,
                v1::CursorShape::Beam => CursorShape::Beam,
            },
            blinking: cursor.blinking,
        }
    }
}

impl From<Modes> for v1::Modes {
    fn from(modes: Modes) -> Self {
        Self {
            flags: modes.flags.bits(),
            kitty_keyboard: modes.kitty_keyboard.into(),
            modify_other_keys: modes.modify_other_keys.into(),
        }
    }
}

impl From<v1::Modes> for Modes {
    fn from(modes: v1::Modes) -> Self {
        Self {
            flags: ModeFlags::from_bits_truncate(modes.flags),
            kitty_keyboard: modes.kitty_keyboard as u8,
            modify_other_keys: modes.modify_other_keys as u8,
        }
    }
}
