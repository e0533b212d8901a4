//! What the panel shows in place of its rows: a diff, a job's evidence, a file of that, or a landing.

use std::rc::Rc;
use std::sync::Arc;

use floem::reactive::{Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith};
use futures_util::{Stream, StreamExt};
use lumbridge_api::v1::{self, GateState};
use lumbridge_core::{Problem, ProblemKind};

use super::rows::landing_looks;
use crate::bridge::Bridge;
use crate::text::{VisibleText, joined};
use crate::widgets::{Icon, Text, Tone, sentence};

/// A screen reader is given this many lines on each side of the cursor.
const READ_AROUND: usize = 60;
const LEAST_COLUMNS: usize = 20;

/// What a line leads to.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Evidence { verification: String, file: v1::EvidenceFile },
    Landing(String),
    Conversation(String),
    Session(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub mark: (Icon, Tone),
    pub text: Text,
    /// Added, or removed.
    pub is_added: Option<bool>,
    pub link: Option<Link>,
    /// It is broken between words.
    is_prose: bool,
}

impl Line {
    fn prose(text: &str) -> Self {
        Self { text: Text::verbatim(text), is_prose: true, ..Self::default() }
    }

    fn marked(mark: (Icon, Tone), text: &str) -> Self {
        Self { mark, ..Self::prose(text) }
    }

    fn leading_to(self, link: Option<Link>) -> Self {
        let tone = if link.is_some() { Tone::Accent } else { Tone::Plain };
        Self { text: self.text.tone(tone), link, ..self }
    }

    fn fold(&self, columns: usize) -> impl Iterator<Item = Self> {
        let pieces = if self.is_prose { self.text.wrap(columns) } else { self.text.fold(columns) };
        pieces.into_iter().enumerate().map(|(index, text)| {
            let mark = if index == 0 { self.mark } else { Default::default() };
            Self { mark, text, link: self.link.clone(), ..*self }
        })
    }
}

#[derive(Clone)]
struct Page {
    title: String,
    scope: Scope,
    lines: RwSignal<Arc<Vec<Line>>>,
    cursor: RwSignal<usize>,
}

/// Each was opened from the one before.
#[derive(Clone, Copy)]
pub struct Pages {
    scope: Scope,
    stack: RwSignal<Vec<Page>>,
    /// How many characters fit across.
    pub columns: RwSignal<usize>,
    /// The last page's, cut to that width.
    pub lines: Memo<Rc<Vec<Line>>>,
}

impl Pages {
    pub fn new(scope: Scope) -> Self {
        let (stack, columns) =
            (scope.create_rw_signal(Vec::<Page>::new()), scope.create_rw_signal(0));
        let lines = scope.create_memo(move |_| {
            let lines = stack.with(|all| all.last().map(|page| page.lines));
            let lines = lines.and_then(|lines| lines.try_get()).unwrap_or_default();
            let columns = LEAST_COLUMNS.max(columns.get());
            Rc::new(lines.iter().flat_map(|line| line.fold(columns)).collect())
        });
        Self { scope, stack, columns, lines }
    }

    fn last(&self) -> Option<Page> {
        self.stack.try_get()?.pop()
    }

    pub fn title(&self) -> Option<String> {
        Some(self.last()?.title)
    }

    pub fn cursor(&self) -> Option<usize> {
        Some(self.last()?.cursor.try_get()?.min(self.lines.with(|all| all.len()).checked_sub(1)?))
    }

    pub fn go_to(&self, index: usize) {
        self.last().into_iter().for_each(|page| page.cursor.set(index));
    }

    /// The page shows the latest of `versions`, for as long as it is open.
    pub fn open(
        &self,
        bridge: &Bridge,
        title: String,
        versions: impl Stream<Item = Result<Vec<Line>, Problem>> + Send + 'static,
    ) {
        let scope = self.scope.create_child();
        let lines = scope.create_rw_signal(Arc::new(vec![Line::prose("Reading…")]));
        let cursor = scope.create_rw_signal(0);
        let mut has_any = false;
        bridge.follow(scope, versions.map(|it| it.map(Arc::new)), move |version| match version {
            Ok(version) => {
                has_any = true;
                lines.set(version);
            }
            Err(problem) if has_any && problem.kind != ProblemKind::NotFound => {}
            Err(Problem { message, hint, .. }) => lines.set(Arc::new(vec![
                Line::marked((Icon::Alert, Tone::Warning), &sentence(&message)),
                Line::prose(&sentence(&hint.unwrap_or_default())),
            ])),
        });
        self.stack.update(|all| all.push(Page { title, scope, lines, cursor }));
    }

    pub fn close(&self) {
        self.stack.try_update(Vec::pop).flatten().into_iter().for_each(|page| page.scope.dispose());
    }

    pub fn close_all(&self) {
        (0..self.stack.with_untracked(Vec::len)).for_each(|_| self.close());
    }

    pub fn visible_text(&self) -> Option<VisibleText> {
        let (cursor, all) = (self.cursor()?, self.lines.get());
        let first = cursor.saturating_sub(READ_AROUND);
        let lines = all[first..].iter().take(2 * READ_AROUND).map(|it| it.text.as_str().into());
        Some(VisibleText { lines: lines.collect(), cursor: Some((cursor - first, 0)) })
    }
}

pub fn of_text(text: &str) -> Vec<Line> {
    let line = |text| Line { text: Text::verbatim(text), ..Line::default() };
    text.lines().chain(text.is_empty().then_some("It is empty.")).map(line).collect()
}

pub fn of_patch(read: &v1::Patch) -> Vec<Line> {
    let (mut lines, mut is_in_hunk) = (Vec::new(), false);
    for line in String::from_utf8_lossy(&read.patch).lines() {
        let text = Text::verbatim(line);
        if let Some(paths) = line.strip_prefix("diff --git ") {
            is_in_hunk = false;
            lines.extend((!lines.is_empty()).then(Line::default));
            let path = paths.rsplit_once(" b/").map_or(paths, |(_, path)| path);
            let mark = (Icon::Document, Tone::Muted);
            lines.push(Line { mark, text: Text::verbatim(path).bold(), ..Line::default() });
        } else if is_in_hunk && !line.starts_with("@@") {
            let is_added = line.starts_with(['+', '-']).then(|| line.starts_with('+'));
            lines.push(Line { text, is_added, ..Line::default() });
        } else if !["index ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) {
            is_in_hunk = line.starts_with("@@");
            lines.push(Line { text: text.muted(), ..Line::default() });
        }
    }
    lines.extend(lines.is_empty().then(|| Line::prose("It changes no file.")));
    let cut = "The rest is left out, since the diff is larger than 2 MiB.";
    lines.extend(read.truncated.then(|| Line::marked((Icon::Alert, Tone::Warning), cut)));
    lines
}

fn section(lines: &mut Vec<Line>, heading: &str, body: impl IntoIterator<Item = Line>) {
    let mut body = body.into_iter().peekable();
    if body.peek().is_some() {
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.push(Line { text: Text::verbatim(heading).bold(), ..Line::prose("") });
        lines.extend(body);
    }
}

fn paragraphs(text: &str) -> impl Iterator<Item = Line> {
    text.trim().lines().map(Line::prose)
}

fn present(id: &str) -> Option<String> {
    Some(id.to_owned()).filter(|id| !id.is_empty())
}

fn of_gate(verification: &v1::Verification, result: &v1::GateResult) -> Vec<Line> {
    let (mark, word) = match result.state() {
        GateState::Waiting => ((Icon::Dashes, Tone::Muted), "waits"),
        GateState::Running => ((Icon::Search, Tone::Accent), "is running"),
        GateState::Passed => ((Icon::Check, Tone::Success), "passed"),
        GateState::Failed => ((Icon::Failure, Tone::Danger), "failed"),
        GateState::Setup => ((Icon::Alert, Tone::Warning), "could not run"),
        GateState::Skipped => ((Icon::Dashes, Tone::Muted), "was skipped"),
    };
    let live = (present(&result.conversation_id).map(Link::Conversation))
        .or(present(&result.session_id).map(Link::Session));
    let summary = Some(&*result.summary).filter(|it| !it.ends_with(word)).unwrap_or_default();
    let words = joined([&format!("{} {word}", result.gate), summary], ": ");
    let file = |file: &v1::EvidenceFile| {
        let link = Link::Evidence { verification: verification.id.clone(), file: file.clone() };
        Line::marked((Icon::Document, Tone::Muted), &file.name).leading_to(Some(link))
    };
    let files = result.evidence.iter().map(file);
    [Line::marked(mark, &words).leading_to(live)].into_iter().chain(files).collect()
}

/// The latest of each kind comes first.
pub fn of_job(job: &v1::Job, checks: &[v1::Verification], landings: &[v1::Landing]) -> Vec<Line> {
    let mut lines = Vec::new();
    for verification in checks.iter().rev() {
        let results = verification.results.iter().flat_map(|it| of_gate(verification, it));
        let none = verification.results.is_empty().then(|| Line::prose("No gate applied."));
        section(&mut lines, &format!("Gates on {:.8}", verification.commit), results.chain(none));
    }
    let landing = |it: &v1::Landing| {
        let line = Line::marked(landing_looks(it).0, &sentence(&it.summary));
        line.leading_to(Some(Link::Landing(it.id.clone())))
    };
    section(
        &mut lines,
        "Landings",
        landings.iter().rev().filter(|it| it.job_id == job.id).map(landing),
    );
    let run = |run: &v1::JobRun| {
        let outcome = if run.ended_at.is_some() { &run.outcome } else { "under way" };
        let line = Line::marked((Icon::Spark, Tone::Muted), &joined([&*run.agent, outcome], ": "));
        line.leading_to(present(&run.conversation_id).map(Link::Conversation))
    };
    section(&mut lines, "Runs", job.runs.iter().rev().map(run));
    section(&mut lines, "What its agent reported", paragraphs(&job.summary));
    section(&mut lines, "What its next run is told", paragraphs(&job.feedback));
    section(
        &mut lines,
        "Prompt",
        paragraphs(if job.prompt.is_empty() { &job.title } else { &job.prompt }),
    );
    lines
}

pub fn of_landing(landing: &v1::Landing) -> Vec<Line> {
    let standing = Line::marked(landing_looks(landing).0, &sentence(&landing.summary));
    let mut lines = vec![standing.leading_to(present(&landing.session_id).map(Link::Session))];
    lines.extend(paragraphs(&sentence(&landing.hint)));
    section(&mut lines, "Conflicts", landing.files.iter().map(|file| Line::prose(file)));
    let output = present(&landing.output).into_iter().flat_map(|output| of_text(&output));
    section(&mut lines, "The test command's output", output);
    lines
}
