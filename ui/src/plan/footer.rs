//! Under the rows: the chosen one in full, and what can be done with it.

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::style::FlexWrap;
use floem::views::{Decorators, Stack, h_stack_from_iter};

use super::{Plan, PlanAction};
use crate::actions::Action;
use crate::widgets::{ButtonKind, Themed, column, label, paragraph, shown_if, titled_button};

/// What can be done with a row, the likeliest first.
const STEPS: [PlanAction; 8] = {
    use PlanAction::*;
    [Accept, Requeue, Land, Remove, Link, Conversation, Diff, Evidence]
};

impl Plan {
    /// For a screen reader.
    pub fn buttons(&self) -> Vec<(&'static str, PlanAction)> {
        use PlanAction::{AcceptAll, Add, Back, Run};
        let all = [Back, Add, Run, AcceptAll].into_iter().chain(STEPS);
        all.filter_map(|action| Some((self.offer(action).filter(|it| !it.is_empty())?, action)))
            .collect()
    }
}

/// It is there while the action has anything to do, and teaches its key.
pub fn step(plan: &Plan, action: PlanAction, kind: ButtonKind) -> Stack {
    let (own, offering, app) = (plan.clone(), plan.clone(), plan.app);
    let title = create_memo(move |_| offering.offer(action).unwrap_or_default());
    let key = move || app.shortcut(Action::InPlan(action));
    titled_button(move || title.get().into(), key, kind, move || own.perform(action))
        .style(move |style| shown_if(style, !title.get().is_empty()))
}

pub fn view(plan: &Plan) -> impl IntoView + use<> {
    let (own, pages) = (plan.clone(), plan.pages);
    let is_short = plan.is_short;
    let is_roomy = move || !is_short.try_get().unwrap_or_default();
    let details = create_memo(move |_| own.details());
    let part = move |index: usize| details.with(|all| all[index].clone());
    let button = |action| {
        let is_wanted = matches!(action, PlanAction::Accept | PlanAction::Requeue);
        step(plan, action, if is_wanted { ButtonKind::Primary } else { ButtonKind::Plain })
    };
    let steps = h_stack_from_iter(STEPS.into_iter().map(button)).themed(move |style, theme| {
        shown_if(style, is_roomy())
            .flex_wrap(FlexWrap::Wrap)
            .gap(theme.spacing.small)
            .margin_top(theme.spacing.small)
    });
    column((
        label(move || part(0)).style(move |style| shown_if(style, is_roomy())),
        paragraph(move || part(1))
            .style(move |style| shown_if(style, is_roomy() || part(2).is_empty())),
        paragraph(move || part(2)).style(move |style| shown_if(style, !part(2).is_empty())),
        steps,
    ))
    .themed(move |style, theme| {
        shown_if(style, !part(0).is_empty() && pages.title().is_none())
            .width_full()
            .flex_shrink(0.0)
            .padding(theme.spacing.terminal_padding)
            .gap(theme.spacing.tiny)
            .background(theme.colors.chrome)
            .border_top(theme.spacing.hairline)
            .border_color(theme.colors.border)
    })
}
