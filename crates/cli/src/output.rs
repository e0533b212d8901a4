//! Text, tables, JSON and progress.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;
use unicode_width::UnicodeWidthStr;

use crate::failure::{Failure, Outcome};

const PROGRESS_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Doubtful,
    Bad,
}

fn in_color(stream: impl IsTerminal) -> bool {
    let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    stream.is_terminal() && !refused && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Whether standard output gets colours. Asking takes a system call.
pub fn is_colored() -> bool {
    in_color(io::stdout())
}

pub fn tinted(text: &str, tone: Tone, color: bool) -> String {
    let code = match tone {
        _ if !color => return text.to_owned(),
        Tone::Plain => return text.to_owned(),
        Tone::Strong => "1",
        Tone::Quiet => "2",
        Tone::Good => "32",
        Tone::Doubtful => "33",
        Tone::Bad => "31",
    };
    format!("\x1b[{code}m{text}\x1b[0m")
}

/// Text for standard output.
pub fn tint(text: &str, tone: Tone) -> String {
    tinted(text, tone, in_color(io::stdout()))
}

pub fn bytes(bytes: &[u8]) -> Outcome {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::PipeClosed,
        _ => Problem::refused(format!("cannot write the output: {error}")).into(),
    })
}

pub fn line(text: &str) -> Outcome {
    bytes(format!("{text}\n").as_bytes())
}

pub fn json(value: &serde_json::Value) -> Outcome {
    line(&value.to_string())
}

/// For a JSON field that is null when the API's is empty.
pub fn present(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// A line such as `warning: …` on standard error.
pub fn remark(label: &str, text: &str) {
    let tone = match label {
        "error" => Tone::Bad,
        "warning" => Tone::Doubtful,
        _ => Tone::Strong,
    };
    let label = tinted(&format!("{label}:"), tone, in_color(io::stderr()));
    // With standard error closed there is nobody to tell.
    let _ = writeln!(io::stderr(), "{label} {}", one_line(text));
}

/// Aligned columns. With no headings, there is no heading row.
pub fn table(headings: &[&str], rows: Vec<Vec<(String, Tone)>>) -> Outcome {
    bytes(render_table(headings, rows, in_color(io::stdout())).as_bytes())
}

/// A label and its value on each line. A fact with no value is left out.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, (String, Tone))>) -> Outcome {
    let known = facts.into_iter().filter(|(_, (text, _))| !text.is_empty());
    table(&[], known.map(|(label, value)| vec![(label.to_owned(), Tone::Strong), value]).collect())
}

fn render_table(headings: &[&str], mut rows: Vec<Vec<(String, Tone)>>, color: bool) -> String {
    if !headings.is_empty() {
        rows.insert(
            0,
            headings.iter().map(|heading| (heading.to_string(), Tone::Strong)).collect(),
        );
    }
    rows.iter_mut().flatten().for_each(|(text, _)| *text = one_line(text));
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.0.width()).max()
    };
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let mut table = String::new();
    for row in &rows {
        let cells = row.iter().zip(&widths).map(|((text, tone), width)| {
            format!("{}{}", tinted(text, *tone, color), " ".repeat(width - text.width() + 2))
        });
        table.push_str(cells.collect::<String>().trim_end());
        table.push('\n');
    }
    table
}

/// Shows a spinner on a terminal if the work takes more than a second.
pub async fn with_progress<T>(message: &'static str, work: impl Future<Output = T>) -> T {
    with_steps(message, futures_util::stream::empty(), work).await
}

/// As `with_progress`, saying each of `steps` as it comes. They are read only if a spinner shows.
pub async fn with_steps<T>(
    message: &'static str,
    steps: impl Stream<Item = String>,
    work: impl Future<Output = T>,
) -> T {
    let (mut work, mut steps) = (std::pin::pin!(work), std::pin::pin!(steps.fuse()));
    if !io::stderr().is_terminal() {
        return work.await;
    }
    if let Ok(value) = tokio::time::timeout(PROGRESS_AFTER, &mut work).await {
        return value;
    }
    let spinner = indicatif::ProgressBar::new_spinner().with_message(message);
    let spinner = spinner.with_finish(indicatif::ProgressFinish::AndClear);
    loop {
        spinner.tick();
        tokio::select! {
            value = &mut work => return value,
            Some(step) = steps.next() => spinner.set_message(one_line(&step)),
            () = tokio::time::sleep(Duration::from_millis(100)) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_whatever_the_script() {
        let row = |name: &str| vec![(name.to_owned(), Tone::Good), ("x".to_owned(), Tone::Plain)];
        let table = render_table(&["NAME", "B"], vec![row("日本語"), row("a\x1b")], false);
        assert_eq!(table, "NAME    B\n日本語  x\na       x\n");
    }
}
