//! The window as a tree of roles and names.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

use accesskit::{
    Affine, Live, Node, NodeId, Role, TextPosition, TextSelection, TreeId, TreeInfo, TreeUpdate,
};
use floem::kurbo::Rect;
use floem::reactive::{SignalGet, SignalWith};
use lumbridge_layout::Panel;

use crate::actions::Action;
use crate::app::{App, Link, Surface};
use crate::chat::{AgentSetting, ChatAction};
use crate::dialog::{self, Dialog};
use crate::palette::{Choice, Mode};
use crate::sidebar::{self, Kind};
use crate::text::VisibleText;
use crate::{notices, window};

/// What each node does when a screen reader clicks or focuses it.
pub type Clicks = HashMap<(NodeId, accesskit::Action), Rc<dyn Fn()>>;

pub(super) struct Builder {
    app: App,
    nodes: Vec<(NodeId, Node)>,
    clicks: Clicks,
    /// The last to claim it has it, so overlays are built last.
    pub(super) focus: Option<NodeId>,
}

/// The same thing keeps its id from one tree to the next.
fn id(key: impl Hash) -> NodeId {
    NodeId(BuildHasherDefault::<DefaultHasher>::default().hash_one(key))
}

pub(super) fn named(role: Role, name: impl Into<String>) -> Node {
    let mut node = Node::new(role);
    node.set_label(name);
    node
}

/// Reads the signals that it shows, so an effect that calls it follows them.
pub fn build(app: App, scale: f64) -> (TreeUpdate, Clicks) {
    let mut builder = Builder { app, nodes: Vec::new(), clicks: Clicks::new(), focus: None };
    let mut children = Vec::from_iter(app.sidebar.is_shown.get().then(|| builder.sidebar()));
    children.extend([builder.panels(), builder.status()]);
    children.extend(builder.usage());
    children.extend(builder.notices());
    children.extend(app.halt_sign().map(|sign| builder.alert("halt", sign)));
    children.extend(app.palette.mode.get().map(|mode| builder.palette(&mode)));
    children.extend(crate::form::current().map(|form| builder.form(&form)));
    children.extend(dialog::current().map(|dialog| builder.dialog(&dialog)));
    let mut window = named(Role::Window, window::title(app));
    window.set_transform(Affine::scale(scale));
    window.set_bounds(bounds(app.window_size.get().to_rect()));
    let root = builder.add("window", window, children);
    let update = TreeUpdate {
        nodes: builder.nodes,
        tree: Some(TreeInfo::new(root)),
        tree_id: TreeId::ROOT,
        focus: builder.focus.unwrap_or(root),
    };
    (update, builder.clicks)
}

fn bounds(Rect { x0, y0, x1, y1 }: Rect) -> accesskit::Rect {
    accesskit::Rect { x0, y0, x1, y1 }
}

impl Builder {
    pub(super) fn add(&mut self, key: impl Hash, mut node: Node, children: Vec<NodeId>) -> NodeId {
        let id = id(key);
        node.set_children(children);
        self.nodes.push((id, node));
        id
    }

    pub(super) fn clickable(
        &mut self,
        key: impl Hash,
        mut node: Node,
        click: impl Fn() + 'static,
    ) -> NodeId {
        node.add_action(accesskit::Action::Click);
        let id = self.add(key, node, Vec::new());
        self.clicks.insert((id, accesskit::Action::Click), Rc::new(click));
        id
    }

    /// Gives a node text that can be read by line, word and character.
    pub(super) fn add_text(&mut self, key: impl Hash, mut node: Node, text: VisibleText) -> NodeId {
        let count = text.lines.len();
        let mut runs = Vec::new();
        for (index, mut line) in text.lines.into_iter().enumerate() {
            let cursor = text.cursor.filter(|cursor| cursor.0 == index).map(|cursor| cursor.1);
            let padding = cursor.unwrap_or(0).saturating_sub(line.chars().count());
            line.extend(
                std::iter::repeat_n(' ', padding).chain((index + 1 < count).then_some('\n')),
            );
            let mut run = Node::new(Role::TextRun);
            run.set_character_lengths(
                line.chars().map(|one| one.len_utf8() as u8).collect::<Vec<_>>(),
            );
            run.set_word_starts(word_starts(&line));
            run.set_value(line);
            let run = self.add((&key, "line", index), run, Vec::new());
            if let Some(character_index) = cursor {
                let caret = TextPosition { node: run, character_index };
                node.set_text_selection(TextSelection { anchor: caret, focus: caret });
            }
            runs.push(run);
        }
        self.add(key, node, runs)
    }

    pub(super) fn field(&mut self, key: impl Hash, node: Node, text: String) -> NodeId {
        let cursor = Some((0, text.chars().count()));
        let field = self.add_text(key, node, VisibleText { lines: vec![text], cursor });
        *self.focus.insert(field)
    }

    fn sidebar(&mut self) -> NodeId {
        let app = self.app;
        let mut items = Vec::new();
        for line in sidebar::lines(app) {
            let role = if line.kind == Kind::Button { Role::Button } else { Role::TreeItem };
            let mut node = named(role, line.text.as_str());
            node.set_description(line.description);
            node.set_level(usize::from(line.kind == Kind::Part) + 1);
            if let Kind::Heading { is_open } = line.kind {
                node.set_expanded(is_open);
                node.set_level(0);
            }
            if line.panel.is_some() {
                node.set_selected(app.selected.get() == line.panel);
            }
            let key = ("sidebar", &line.key);
            // AccessKit panics on a child that comes twice, and two notices may say the same.
            if items.contains(&id(key)) {
                continue;
            }
            let click = line.click;
            items.push(self.clickable(key, node, move || click.clone().take(app)));
            let remedy = line.remedy;
            if remedy != Choice::Nothing {
                let node = named(Role::Button, line.note.as_str());
                items.push(self.clickable((key, "remedy"), node, move || remedy.clone().take(app)));
            }
        }
        self.add("sidebar", named(Role::Tree, "Sidebar"), items)
    }

    fn panels(&mut self) -> NodeId {
        let origin = self.app.row_bounds.get().origin().to_vec2();
        let frames = self.app.arrangement.get().frames;
        let panels =
            frames.into_iter().filter_map(|(panel, frame)| self.panel(panel, frame + origin));
        let panels = panels.collect();
        self.add("panels", named(Role::Main, "Panels"), panels)
    }

    fn panel(&mut self, panel: Panel, frame: Rect) -> Option<NodeId> {
        let app = self.app;
        let summary = app.summary(&panel)?;
        let role = if panel.session().is_some() { Role::Terminal } else { Role::Document };
        let mut work = named(role, &summary.name[..]);
        work.set_description(summary.describe(&app.lists));
        work.set_bounds(bounds(frame));
        work.add_action(accesskit::Action::Focus);
        let work = self.add_text(("work", &panel), work, app.surface(&panel)?.visible_text());
        let focused = panel.clone();
        self.clicks
            .insert((work, accesskit::Action::Focus), Rc::new(move || app.show(focused.clone())));
        if app.selected.get().as_ref() == Some(&panel) {
            self.focus = Some(work);
        }
        let mut children = vec![work];
        if let Some(Surface::Terminal(terminal)) = app.surface(&panel) {
            children.extend(terminal.notice().map(|notice| self.alert(("notice", &panel), notice)));
            let focus = self.focus;
            let mut find = named(Role::SearchInput, "Find");
            find.set_description(terminal.match_count().unwrap_or_default());
            children
                .extend(terminal.query().map(|query| self.field(("find", &panel), find, query)));
            self.focus = if focus == Some(work) { self.focus } else { focus };
        }
        if let Some(Surface::Plan(plan)) = app.surface(&panel) {
            children.extend(self.plan(&panel, &plan, self.focus == Some(work)));
        }
        if let Some(Surface::Review(review)) = app.surface(&panel) {
            children.extend(self.review(&panel, &review, self.focus == Some(work)));
        }
        children.extend(
            crate::prompt::composer(app, &summary).into_iter().flat_map(|it| self.prompt(it)),
        );
        let away = crate::panel::Away::of(app, &summary);
        children.extend(away.map(|away| self.alert(("away", &panel), away.message)));
        if let Some(ending) = summary.status.ending() {
            children.push(self.alert(("ending", &panel), ending));
        } else if !summary.storage_error.is_empty() {
            let warning = format!("{}. {}", crate::panel::NOT_STORED, summary.storage_error);
            children.push(self.alert(("storage", &panel), warning));
        }
        for (title, action) in [
            (summary.restart_word(), Action::Restart),
            ("Details", Action::InChat(ChatAction::Details)),
            ("Plan", Action::InChat(ChatAction::Plan)),
            ("Mode", Action::InChat(ChatAction::Choose(AgentSetting::Mode))),
            ("Model", Action::InChat(ChatAction::Choose(AgentSetting::Model))),
            ("Effort", Action::InChat(ChatAction::Choose(AgentSetting::Effort))),
            ("Actions", Action::PanelMenu),
            ("Detach", Action::Detach),
        ] {
            if app.offers(action, Some(&summary)) {
                let target = Some(panel.clone());
                let click = move || app.perform_on(action, target.clone());
                children.push(self.clickable((title, &panel), named(Role::Button, title), click));
            }
        }
        let mut group = named(Role::Pane, summary.name);
        group.set_bounds(bounds(frame));
        Some(self.add(("panel", panel), group, children))
    }

    fn usage(&mut self) -> Option<NodeId> {
        let (app, mut node) = (self.app, named(Role::Button, "Usage"));
        node.set_description(Some(app.lists.usage.lines().join("; ")).filter(|it| !it.is_empty())?);
        Some(self.clickable("usage", node, move || app.show_usage("")))
    }

    fn status(&mut self) -> NodeId {
        let mut node = named(Role::Status, self.app.link.with(Link::word));
        node.set_description(format!("{} waiting", self.app.waiting.with(Vec::len)));
        node.set_live(Live::Polite);
        self.add("status", node, Vec::new())
    }

    pub(super) fn alert(&mut self, key: impl Hash, text: String) -> NodeId {
        let mut node = named(Role::Alert, text);
        node.set_live(Live::Polite);
        self.add(key, node, Vec::new())
    }

    fn notices(&mut self) -> Vec<NodeId> {
        let app = self.app;
        let lost = notices::lost_notice(app.lost().count(), 0);
        let shown = [app.notice.get(), app.config_notice.get(), notices::link_notice(app), lost];
        let present = shown.into_iter().enumerate().filter_map(|(index, one)| Some((index, one?)));
        let alert = |(index, notice): (usize, crate::app::Notice)| {
            self.alert(("notice", index), format!("{}. {}", notice.message, notice.hint))
        };
        present.map(alert).collect()
    }

    fn palette(&mut self, mode: &Mode) -> NodeId {
        let (app, palette) = (self.app, &self.app.palette);
        let field =
            self.field("query", named(Role::SearchInput, mode.title(app)), palette.field.text());
        let (results, current) = (palette.results.get(), palette.current.get());
        let mut list = named(Role::ListBox, "Results");
        list.set_size_of_set(results.len());
        let mut options = Vec::new();
        // A thousand files would be sent again with every key.
        for (index, entry) in
            results.into_iter().enumerate().skip(current.saturating_sub(50)).take(100)
        {
            let mut node = named(Role::ListBoxOption, &entry.title[..]);
            let changes = entry.changes.map(|changes| changes.to_string()).unwrap_or_default();
            let parts = [entry.detail, changes, entry.note, entry.shortcut];
            node.set_description(crate::text::joined(parts, ", "));
            node.set_selected(index == current);
            node.set_position_in_set(index);
            let option = self.clickable(("option", index, entry.title), node, move || {
                palette.choose(app, index)
            });
            self.focus = if index == current { Some(option) } else { self.focus };
            options.push(option);
        }
        let list = self.add("results", list, options);
        let mut node =
            named(Role::Dialog, if *mode == Mode::Overview { "Overview" } else { "Palette" });
        node.set_modal();
        self.add("palette", node, vec![field, list])
    }

    fn dialog(&mut self, dialog: &Dialog) -> NodeId {
        let content = &dialog.content;
        let accept = self.clickable("accept", named(Role::Button, content.accept), dialog::accept);
        self.focus = Some(accept);
        let field = dialog.field.map(|field| {
            self.field("answer", named(Role::TextInput, &content.title[..]), field.text())
        });
        let problem =
            dialog.problem.as_ref().map(|problem| self.alert("problem", problem.message.clone()));
        let cancel = self.clickable("cancel", named(Role::Button, "Cancel"), dialog::cancel);
        let mut node = named(Role::AlertDialog, &content.title[..]);
        node.set_description(&content.body[..]);
        node.set_modal();
        self.add("dialog", node, field.into_iter().chain(problem).chain([cancel, accept]).collect())
    }
}

/// In characters. AccessKit counts them in a byte, so a word past that joins the one before.
fn word_starts(line: &str) -> Vec<u8> {
    let before = std::iter::once(' ').chain(line.chars());
    (before.zip(line.chars()).zip(0..=u8::MAX))
        .filter(|((before, character), _)| before.is_whitespace() && !character.is_whitespace())
        .map(|(_, index)| index)
        .collect()
}
