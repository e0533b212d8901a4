//! The nodes of a Plan panel, beside its text.

use accesskit::{NodeId, Role};
use lumbridge_layout::Panel;

use super::tree::{Builder, named};
use crate::plan::{Plan, PlanAction, Tab};
use crate::text::joined;

/// On each side of the chosen row. Thousands would be sent again with every change.
const ROWS_AROUND: usize = 50;

impl Builder {
    /// Its chosen row takes the focus only if the panel `has_keys`.
    pub(super) fn plan(&mut self, panel: &Panel, plan: &Plan, has_keys: bool) -> Vec<NodeId> {
        let mut tabs = Vec::new();
        for tab in Tab::ALL {
            let (mut node, own) = (named(Role::Tab, plan.tab_title(tab)), plan.clone());
            node.set_selected(plan.tab() == tab);
            let show = move || own.perform(PlanAction::Show(tab));
            tabs.push(self.clickable(("tab", panel, tab as u8), node, show));
        }
        let mut nodes = vec![self.add(("tabs", panel), named(Role::TabList, "Views"), tabs)];
        nodes.push(self.add(
            ("standing", panel),
            named(Role::Status, plan.standing().1),
            Vec::new(),
        ));
        if !plan.is_reading() {
            nodes.push(self.plan_rows(panel, plan, has_keys));
        }
        for (title, action) in plan.buttons() {
            let (node, own) = (named(Role::Button, title), plan.clone());
            nodes.push(self.clickable(("step", panel, title), node, move || own.perform(action)));
        }
        nodes
    }

    fn plan_rows(&mut self, panel: &Panel, plan: &Plan, has_keys: bool) -> NodeId {
        let (cursor, count, mut rows) = (plan.cursor().unwrap_or(0), plan.count(), Vec::new());
        for index in cursor.saturating_sub(ROWS_AROUND)..count.min(cursor + ROWS_AROUND) {
            let (row, own) = (plan.row(index), plan.clone());
            let mut node = named(Role::ListBoxOption, row.title);
            node.set_description(joined([row.state, &row.aside], ", "));
            node.set_selected(index == cursor);
            node.set_position_in_set(index);
            rows.push(self.clickable(("row", panel, row.id), node, move || own.go_to(index)));
            if has_keys && index == cursor {
                self.focus = rows.last().copied();
            }
        }
        let mut list = named(Role::ListBox, plan.tab_title(plan.tab()));
        list.set_size_of_set(count);
        self.add(("rows", panel), list, rows)
    }
}
