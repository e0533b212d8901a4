//! STOP in the window: its key, and the sign in the status bar for as long as a host is halted.

use std::cell::Cell;

use floem::IntoView;
use floem::reactive::{SignalGet, SignalWith, create_memo};
use floem::style::CursorStyle;
use floem::views::Decorators;
use lumbridge_client::{halt, request_id};
use lumbridge_core::text::count;

use crate::app::{App, Notice, State};
use crate::dialog::{self, Confirmation, Preview};
use crate::widgets::{Icon, Text, Themed, Tone, icon, label, row, shown_if};

thread_local! {
    /// Whether STOP came after the last lift.
    static IS_WANTED: Cell<bool> = const { Cell::new(false) };
}

impl State {
    /// What the status bar says, if any host is halted. It names those that are not.
    pub fn halt_sign(&self) -> Option<String> {
        let halts = self.lists.halts.get();
        let is_halted = |host_id: &str| halts.iter().any(|it| it.halted && it.host_id == host_id);
        let mut others: Vec<String> = self.lists.hosts.all.with(|all| {
            all.iter().filter(|it| !is_halted(&it.host_id)).map(|it| it.name.clone()).collect()
        });
        let own = halts.iter().find(|it| it.host == lumbridge_api::LOCAL_HOST && !it.halted);
        others.splice(..0, own.map(|it| it.host.clone()));
        halts.iter().any(|it| it.halted).then(|| match &others[..] {
            [] => "Halted".to_owned(),
            [one] => format!("Halted, but not on {one}"),
            several => format!("Halted, but not on {}", count(several.len(), "host")),
        })
    }

    /// It asks nothing first: the user may have only a moment.
    pub fn set_halt(&'static self, halted: bool) {
        self.remark(if halted { "Halting all unattended work…" } else { "Lifting the halt…" });
        IS_WANTED.set(halted);
        let client = self.bridge.client();
        let told = async move { halt::set(&client, halted, request_id()).await };
        self.bridge.run(self.scope, told, move |hosts| {
            // STOP waits for no lift, so the lift may have reached a host after it.
            if !halted && IS_WANTED.get() {
                self.set_halt(true);
            } else {
                self.tell(outcome(halted, &hosts));
            }
        });
    }

    pub fn ask_to_lift_halt(&'static self) {
        let confirmation = Confirmation {
            title: "Lift the halt?".into(),
            body: "Dispatch, gates and landing go on. Jobs whose runs it ended stay blocked until you requeue them.".into(),
            preview: Preview::default(),
            accept: "Lift the halt",
            dangerous: false,
        };
        dialog::confirm(confirmation, move || self.set_halt(false));
    }
}

fn outcome(halted: bool, hosts: &halt::Halted) -> Notice {
    let missed: Vec<&str> =
        hosts.iter().filter(|it| it.1.is_err()).map(|it| it.0.as_str()).collect();
    let answers = || hosts.iter().filter_map(|(host, answer)| Some((host, answer.as_ref().ok()?)));
    let warning =
        answers().find_map(|(host, it)| Some(format!("On {host}, {}.", it.warnings.first()?)));
    let ended = count(answers().map(|(_, it)| it.ended as usize).sum(), "run");
    let (message, hint, tone) = match (halted, warning) {
        _ if !missed.is_empty() => {
            let hint = "Nothing is known to have changed there. Try again once it is ready.";
            (format!("Not reached: {}", missed.join(", ")), hint.into(), Tone::Danger)
        }
        (_, Some(warning)) => ("The halt is not complete".into(), warning, Tone::Warning),
        (true, None) => {
            let hint = format!("{ended} ended. Agents that you drive go on.");
            ("All unattended work is halted".into(), hint, Tone::Muted)
        }
        (false, None) => ("The halt is lifted".into(), String::new(), Tone::Muted),
    };
    Notice { message, hint, tone }
}

pub fn sign(app: App) -> impl IntoView {
    let sign = create_memo(move |_| app.halt_sign());
    row((
        icon(|| (Icon::Stop, Tone::OnAccent)),
        label(move || {
            Text::new(sign.get().unwrap_or_default()).small().bold().tone(Tone::OnAccent)
        }),
    ))
    .on_click_stop(move |_| app.ask_to_lift_halt())
    .themed(move |style, theme| {
        shown_if(style, sign.with(Option::is_some))
            .padding_horiz(theme.spacing.small)
            .padding_vert(theme.spacing.tiny)
            .gap(theme.spacing.tiny * 2.0)
            .border_radius(theme.spacing.radius)
            .background(theme.colors.danger)
            .cursor(CursorStyle::Pointer)
    })
}
