//! The list of changed files: beside the changes in a wide panel, and above them in a narrow one.

use floem::IntoView;
use floem::reactive::{Memo, SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;
use lumbridge_api::v1::{ReviewChange, ReviewProgress};

use super::Review;
use super::document::name_and_folder;
use super::painter::{change_mark, progress_mark};
use super::reader::Reader;
use crate::theme;
use crate::widgets::{Icon, Text, Themed, Tone, column, icon, label, list, row, shown_if};

/// In ems: the list's width, the panel's from which it stands beside, and its least height for one above.
const WIDTH: f64 = 19.0;
const BESIDE_FROM: f64 = 62.0;
const ABOVE_FROM: f64 = 40.0;
const ROWS_ABOVE: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    pub name: String,
    pub folder: String,
    change: ReviewChange,
    progress: ReviewProgress,
    is_viewed: bool,
}

fn listed(reader: &Reader) -> Vec<Listed> {
    let files = reader.document.review.files.iter();
    files
        .map(|file| {
            let (name, folder) = name_and_folder(&file.path);
            Listed {
                name,
                folder,
                change: file.change(),
                progress: file.progress(),
                is_viewed: reader.is_viewed(file),
            }
        })
        .collect()
}

impl Review {
    pub(super) fn is_wide(&self) -> bool {
        self.size.try_get().unwrap_or_default().width >= theme::current().ems(BESIDE_FROM)
    }

    pub(super) fn shows_files(&self) -> bool {
        let is_tall =
            self.size.try_get().unwrap_or_default().height >= theme::current().ems(ABOVE_FROM);
        let count = self.with(|review| review.files.len());
        count > 0
            && self
                .lists_files
                .try_get()
                .flatten()
                .unwrap_or(self.is_wide() || is_tall && count > 1)
    }

    /// The file whose lines are being read.
    pub fn current_file(&self) -> Option<usize> {
        self.read(|reader| {
            let visible = reader.visible();
            let row = if visible.contains(&reader.cursor) { reader.cursor } else { visible.start };
            Some(reader.rows.get(row)?.file)
        })
    }

    pub fn go_to_file(&self, file: usize) {
        self.change(|reader| reader.jump(reader.header_of(file)));
    }

    /// For a screen reader: the files around the current one, with their indexes.
    pub fn files_near(&self) -> Vec<(usize, String)> {
        let first = self.current_file().unwrap_or(0).saturating_sub(50);
        self.read(|reader| {
            let files = (first..reader.document.review.files.len()).take(100);
            files
                .filter_map(|file| {
                    Some((file, reader.describe(reader.rows.get(reader.header_of(file))?)))
                })
                .collect()
        })
    }
}

pub fn view(review: &Review) -> impl IntoView + use<> {
    let [counted, listing, followed, shown, styled] = [(); 5].map(|()| review.clone());
    // Scrolling changes the reader and not its rows, and a list of thousands is dear to compare.
    let revision = create_memo(move |_| counted.read(|reader| reader.revision));
    let files = create_memo(move |_| {
        revision.with(|_| ());
        listed(&listing.reader.borrow())
    });
    let current = create_memo(move |_| followed.current_file());
    let list = list(files, move || current.get(), move |entry| line(&shown, entry, current));
    column((list.style(|style| style.flex_grow(1.0).flex_basis(0)),)).themed(move |style, theme| {
        let (padding, hairline) = (theme.spacing.tiny * 2.0, theme.spacing.hairline);
        let rows = files.with(Vec::len).min(ROWS_ABOVE) as f64;
        let style = match styled.is_wide() {
            true => style.width(theme.ems(WIDTH)).height_full().border_right(hairline),
            false => style
                .width_full()
                .height(rows * theme.row_height() + 2.0 * padding + hairline)
                .border_bottom(hairline),
        };
        shown_if(style, styled.shows_files())
            .flex_shrink(0.0)
            .padding(padding)
            .background(theme.colors.chrome)
            .border_color(theme.colors.border)
    })
}

fn line(
    review: &Review,
    entry: Memo<(usize, Listed)>,
    current: Memo<Option<usize>>,
) -> impl IntoView + use<> {
    let (file, review) = (move || entry.get().1, review.clone());
    let letter = label(move || {
        let (letter, tone) = change_mark(file().change);
        Text::new(letter).small().bold().tone(tone)
    });
    row((
        row((letter,)).themed(|style, theme| {
            style.width(theme.typography.icon_size()).flex_shrink(0.0).justify_center()
        }),
        label(move || {
            Text::new(file().name).tone(if file().is_viewed { Tone::Muted } else { Tone::Plain })
        }),
        row((label(move || Text::new(file().folder).small().muted().keep_end()),))
            .style(|style| style.flex_grow(1.0).flex_basis(0)),
        icon(|| (Icon::Check, Tone::Accent)).style(move |style| shown_if(style, file().is_viewed)),
        icon(move || progress_mark(file().progress)),
    ))
    .on_click_stop(move |_| review.go_to_file(entry.get_untracked().0))
    .themed(move |style, theme| {
        let style =
            style.width_full().padding_horiz(theme.spacing.tiny * 2.0).gap(theme.spacing.small);
        let style = style.border_radius(theme.spacing.radius).cursor(CursorStyle::Pointer);
        match current.get() == Some(entry.get().0) {
            true => style.background(theme.colors.selected),
            false => style.hover(|style| style.background(theme.colors.hover)),
        }
    })
}
