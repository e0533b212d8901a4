//! What each entry of a transcript looks like, as blocks of a document.

use lumbridge_api::v1::transcript_entry::Content;
use lumbridge_api::v1::{self, AgentProgress, PromptState};

use super::changes;
use super::lines::{boxed, caption, marked};
use crate::markdown::{Block, Caption, Document, Format, Gap, Inline, Kind, Nest, Token};
use crate::text;
use crate::widgets::{Icon, Tone, sentence};

/// Of a diff that has not been opened.
const PREVIEW_LINES: usize = 24;
/// Of a folded thought.
const PREVIEW_BYTES: usize = 36;

/// How much of an entry shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fold {
    /// The start of a diff, and nothing of anything else.
    #[default]
    Usual,
    Open,
    Closed,
}

impl Fold {
    /// A link that gives an entry this fold.
    fn link(self, index: u64) -> Option<std::sync::Arc<str>> {
        Some(format!("{}:{index}", if self == Self::Open { "unfold" } else { "fold" }).into())
    }

    pub fn from_link(link: &str) -> Option<(u64, Self)> {
        let (fold, index) = match link.split_once(':')? {
            ("unfold", index) => (Self::Open, index),
            ("fold", index) => (Self::Closed, index),
            _ => return None,
        };
        Some((index.parse().ok()?, fold))
    }
}

fn foldable(index: u64, is_open: bool, mark: (Icon, Tone)) -> Caption {
    let (chevron, fold) =
        if is_open { (Icon::Down, Fold::Closed) } else { (Icon::Right, Fold::Open) };
    Caption { mark, tone: Tone::Muted, chevron, link: fold.link(index) }
}

pub fn can_fold(entry: &v1::TranscriptEntry) -> bool {
    matches!(entry.content, Some(Content::Thought(_) | Content::ToolCall(_)))
}

/// Paths are shown from `folder`. It can take long, so call it off the window's thread.
pub fn blocks(entry: &v1::TranscriptEntry, fold: Fold, folder: &str) -> Vec<Block> {
    let mut blocks = match &entry.content {
        Some(Content::User(message)) => prompt(message),
        Some(Content::Agent(message)) => Document::parse(&message.text).blocks,
        Some(Content::Thought(message)) => thought(entry.index, &message.text, fold),
        Some(Content::ToolCall(call)) => tool_call(entry.index, call, fold, folder),
        Some(Content::Question(asked)) => vec![question(asked, folder)],
        Some(Content::TurnEnd(end)) => turn_end(end).into_iter().collect(),
        Some(Content::Notice(notice)) => {
            vec![marked((Icon::Alert, Tone::Muted), Tone::Muted, &sentence(notice))]
        }
        None => Vec::new(),
    };
    blocks.iter_mut().take(1).for_each(|first| first.gap = Gap::Normal);
    blocks
}

/// As it was typed, and not as Markdown.
fn prompt(message: &v1::TranscriptMessage) -> Vec<Block> {
    let words = text::safe(message.text.trim_end());
    let files = message.attachments.iter().map(|file| {
        let mut line = Inline::plain("Attached ");
        line.push(&text::line(&file.name), &Format { code: true, ..Format::default() });
        line
    });
    boxed(words.lines().map(Inline::plain).chain(files), |first, last| Kind::Bubble { first, last })
}

fn thought(index: u64, words: &str, fold: Fold) -> Vec<Block> {
    let mut title = Inline::plain("Thought");
    let mut body = Vec::new();
    if fold == Fold::Open {
        body = Document::parse(words).blocks;
        body.iter_mut().for_each(|block| block.nests.insert(0, Nest::Quote));
        body.iter_mut().take(1).for_each(|first| first.gap = Gap::Tight);
    } else if let Some(line) = words.lines().find(|line| !line.trim().is_empty()) {
        // Models often open with a heading in bold.
        let line = line.trim_start_matches(['*', '#', ' ']).split("**").next().unwrap_or_default();
        let end = line.floor_char_boundary(PREVIEW_BYTES);
        let start = text::line(&line[..end]) + if end < line.len() { "…" } else { "" };
        title.push(&format!("  {start}"), &Format { italic: true, ..Format::default() });
    }
    body.insert(0, caption(foldable(index, fold == Fold::Open, (Icon::More, Tone::Muted)), title));
    body
}

/// Agents give whole paths, and put commands in backticks.
fn shorten(title: &str, folder: &str) -> String {
    let title = title.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')).unwrap_or(title);
    text::line(&if folder.len() > 1 {
        title
            .replace(&format!("{folder}/"), "")
            .trim_start_matches(&format!("{}/", folder.trim_start_matches('/')))
            .to_owned()
    } else {
        title.into()
    })
}

fn tool_mark(call: &v1::AgentToolCall) -> (Icon, Tone) {
    let icon = match &call.kind[..] {
        "read" => Icon::Document,
        "edit" | "move" => Icon::Pencil,
        "delete" => Icon::Bin,
        "search" | "fetch" => Icon::Search,
        "execute" => Icon::Command,
        _ => Icon::Sliders,
    };
    match call.progress() {
        AgentProgress::Failed => (Icon::Failure, Tone::Danger),
        AgentProgress::Running => (Icon::Ring, Tone::Accent),
        AgentProgress::Pending => (Icon::Ring, Tone::Muted),
        AgentProgress::Completed => (icon, Tone::Muted),
    }
}

fn tool_call(index: u64, call: &v1::AgentToolCall, fold: Fold, folder: &str) -> Vec<Block> {
    let mut title =
        Inline::plain(shorten(if call.title.is_empty() { "Tool" } else { &call.title }, folder));
    let repeats_title = call.input == title.text;
    let diffs: Vec<_> = call.diffs.iter().map(changes::Diff::new).collect();
    let count = |count: fn(&changes::Diff) -> usize| diffs.iter().map(count).sum::<usize>();
    for (sign, lines, token) in [
        ('+', count(|it| it.added), Token::Inserted),
        ('−', count(|it| it.removed), Token::Deleted),
    ] {
        if lines > 0 {
            title.push(
                &format!("  {sign}{lines}"),
                &Format { token: Some(token), ..Format::default() },
            );
        }
    }
    if call.progress() == AgentProgress::Failed {
        title.push("  failed", &Format { token: Some(Token::Deleted), ..Format::default() });
    }
    // Its text is the plan that the user is asked to approve.
    if call.kind == "switch_mode" && !call.output.is_empty() {
        let is_open = fold != Fold::Closed;
        let plan = if is_open { Document::parse(&call.output).blocks } else { Vec::new() };
        return [vec![caption(foldable(index, is_open, tool_mark(call)), title)], plan].concat();
    }
    // With a diff, the input is the same text again.
    let input = if diffs.is_empty() && !repeats_title { call.input.trim_end() } else { "" };
    let texts: Vec<&str> =
        [input, call.output.trim_end()].into_iter().filter(|it| !it.is_empty()).collect();
    if diffs.is_empty() && texts.is_empty() {
        return vec![caption(
            Caption { mark: tool_mark(call), tone: Tone::Muted, ..Caption::default() },
            title,
        )];
    }
    let is_open = fold == Fold::Open || fold == Fold::Usual && !diffs.is_empty();
    let is_named = |path: &str| {
        diffs.len() == 1 && title.text.contains(path.rsplit('/').next().unwrap_or(path))
    };
    let mut blocks = vec![caption(foldable(index, is_open, tool_mark(call)), title.clone())];
    let (mut room, mut left_out) = (if fold == Fold::Open { usize::MAX } else { PREVIEW_LINES }, 0);
    for diff in diffs.iter().filter(|_| is_open) {
        let shown = diff.len().min(room);
        if room > 0 && !is_named(diff.path) {
            blocks.push(marked(
                (Icon::Document, Tone::Muted),
                Tone::Muted,
                &shorten(diff.path, folder),
            ));
        }
        blocks.extend(diff.blocks(shown));
        (room, left_out) = (room - shown, left_out + diff.len() - shown);
    }
    if left_out > 0 {
        let more =
            Caption { tone: Tone::Accent, link: Fold::Open.link(index), ..Caption::default() };
        let words = format!("Show {}", lumbridge_core::text::count(left_out, "more line"));
        blocks.push(Block { gap: Gap::Tight, ..caption(more, Inline::plain(words)) });
    }
    for words in texts.into_iter().filter(|_| fold == Fold::Open) {
        blocks.extend(boxed(text::safe(words).lines().map(Inline::plain), |first, last| {
            Kind::Code { first, last }
        }));
    }
    blocks
}

fn question(asked: &v1::AgentQuestion, folder: &str) -> Block {
    let title = shorten(&asked.title, folder);
    match (&asked.outcome[..], asked.approval) {
        ("", true) => {
            marked((Icon::Alert, Tone::Warning), Tone::Plain, &format!("Needs approval: {title}"))
        }
        ("", false) => marked((Icon::Alert, Tone::Warning), Tone::Plain, &format!("Asks: {title}")),
        (outcome, _) => {
            let outcome = outcome.trim_start_matches("it was ");
            marked((Icon::Alert, Tone::Muted), Tone::Muted, &format!("{title}: {outcome}"))
        }
    }
}

/// A turn that was completed needs no word.
fn turn_end(end: &v1::TranscriptTurnEnd) -> Option<Block> {
    let why = sentence(end.evidence.as_ref().map_or("", |evidence| &evidence.detail));
    Some(match end.outcome() {
        PromptState::Completed => return None,
        PromptState::Cancelled => marked((Icon::Stop, Tone::Muted), Tone::Muted, "Stopped"),
        PromptState::Failed => {
            marked((Icon::Failure, Tone::Danger), Tone::Danger, &format!("Failed. {why}"))
        }
        _ => {
            marked((Icon::Dashes, Tone::Warning), Tone::Warning, &format!("Outcome unknown. {why}"))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(content: Content, fold: Fold) -> String {
        let entry = v1::TranscriptEntry { index: 7, at: 0, content: Some(content) };
        let document = Document { blocks: blocks(&entry, fold, "/work") };
        document.text(&document.whole())
    }

    #[test]
    fn a_tool_call_shows_its_output_only_when_it_is_opened() {
        let call = v1::AgentToolCall {
            title: "`ls /work/src`".into(),
            output: "a\x1b\nb\n".into(),
            ..Default::default()
        };
        assert_eq!(shown(Content::ToolCall(call.clone()), Fold::Usual), "ls src");
        assert_eq!(shown(Content::ToolCall(call), Fold::Open), "ls src\na\u{fffd}\nb");
    }

    #[test]
    fn a_long_diff_shows_its_start_and_offers_the_rest() {
        let edit = v1::AgentFileEdit {
            path: "/work/a.txt".into(),
            old_text: None,
            new_text: "line\n".repeat(30),
        };
        let call = Content::ToolCall(v1::AgentToolCall {
            title: "Write".into(),
            diffs: vec![edit],
            ..Default::default()
        });
        let usual = shown(call.clone(), Fold::Usual);
        assert!(
            usual.starts_with("Write  +30\n\na.txt\nline")
                && usual.ends_with("line\nShow 6 more lines"),
            "{usual}"
        );
        assert_eq!(shown(call.clone(), Fold::Open).matches("line").count(), 30);
        assert_eq!(shown(call, Fold::Closed), "Write  +30");
        assert_eq!(Fold::from_link(&Fold::Open.link(7).unwrap()), Some((7, Fold::Open)));
    }

    #[test]
    fn a_plan_that_awaits_approval_is_shown_as_markdown() {
        let (title, kind, output) = ("Ready?".into(), "switch_mode".into(), "# Plan".into());
        let call =
            Content::ToolCall(v1::AgentToolCall { title, kind, output, ..Default::default() });
        assert_eq!(shown(call, Fold::Usual), "Ready?\n\nPlan");
    }

    #[test]
    fn a_prompt_stays_as_it_was_typed() {
        let text = format!("# *not* Markdown\n\n{}", "é".repeat(10_000));
        let message = v1::TranscriptMessage { text: text.clone(), ..Default::default() };
        assert_eq!(shown(Content::User(message), Fold::Usual), text);
    }
}
