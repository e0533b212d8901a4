//! A host's details: how it stands and why, its facts, and what can be done to it.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::time::Duration;

use floem::reactive::{
    Memo, RwSignal, Scope, SignalGet, SignalUpdate, SignalWith, create_effect, create_memo, untrack,
};
use futures_util::stream;
use lumbridge_api::v1;
use lumbridge_core::Problem;

use super::{HostAction, cause, looks, open_following};
use crate::app::State;
use crate::form::{self, Content, Control, Field, Form, Options};
use crate::text::joined;
use crate::widgets::{Text, Tone, explain, sentence};

/// Facts are measured only while they are on screen.
const REFRESH: Duration = Duration::from_secs(3);

/// The last lines of what ssh said are the ones that explain.
const SAID_LINES: usize = 4;

type Facts = RwSignal<Option<Result<v1::HostFacts, Problem>>>;

thread_local! {
    /// The details that were opened last, and whose they are.
    static SHOWN: RefCell<(String, Weak<Form>)> = RefCell::default();
}

/// A row that is left out while it has nothing to say.
fn fact(label: &'static str, text: impl Fn() -> Text + 'static) -> Field {
    let text = create_memo(move |_| text());
    Field::fact(label, move || text.get()).shown_if(move || !text.with(Text::is_empty))
}

impl State {
    /// Its watch may not have told of it yet.
    pub(super) fn show_new_host(&'static self, host: v1::Host) {
        let id = host.id.clone();
        if self.lists.hosts.find(&id).is_none() {
            self.lists.hosts.all.update(|all| Rc::make_mut(all).push(host));
        }
        self.show_host(id);
    }

    /// A question takes the keys only from here, and so never from someone typing elsewhere.
    pub(super) fn show_host(&'static self, id: String) {
        let hosts = self.lists.hosts;
        let Some(first) = untrack(|| hosts.find(&id)) else { return };
        if let Some(question) = first.question.clone() {
            return self.ask_question(&first, question);
        }
        let (own, followed) = (id.clone(), id.clone());
        let follow = move || {
            let (host, id) = (hosts.find(&followed), followed.clone());
            host.as_ref().is_none_or(|host| host.question.is_some()).then_some(move || {
                form::cancel();
                self.show_host(id);
            })
        };
        let build =
            |scope| self.details(scope, create_memo(move |_| hosts.find(&own).unwrap_or_default()));
        open_following(build, follow);
        SHOWN.set((id, untrack(form::current).as_ref().map(Rc::downgrade).unwrap_or_default()));
    }

    /// In the host's details while they are open, where it stays to be read.
    pub(super) fn report_of_host(&'static self, id: &str, problem: Problem) {
        match SHOWN.with_borrow(|(own, form)| form.upgrade().filter(|_| own == id)) {
            Some(form) => self.refuse(&form, problem),
            None => self.report(&problem),
        }
    }

    fn follow_facts(&'static self, scope: Scope, host: Memo<v1::Host>) -> Facts {
        let facts = RwSignal::new(None);
        let ready =
            create_memo(move |_| host.with(|host| host.is_ready().then(|| host.host_id.clone())));
        create_effect(move |before: Option<Scope>| {
            before.into_iter().for_each(|asking| asking.dispose());
            let (ready, asking) = (ready.get(), scope.create_child());
            facts.set(None);
            let Some(host_id) = ready else { return asking };
            // The first round leaves out the agents' versions, which can take seconds.
            let rounds = stream::unfold(
                (self.on(&host_id).bridge.client(), 0_u32),
                async |(client, round)| {
                    tokio::time::sleep(if round < 2 { Duration::ZERO } else { REFRESH }).await;
                    let request = v1::GetHostFactsRequest { agent_versions: round > 0 };
                    let got = client
                        .call(request, async |api, request| api.machine().get_facts(request).await)
                        .await;
                    Some((got, (client, round.saturating_add(1))))
                },
            );
            untrack(|| self.bridge.follow(asking, rounds, move |got| facts.set(Some(got))));
            asking
        });
        facts
    }

    fn standing(&self, host: &v1::Host) -> Text {
        let ((_, tone), word) = looks(host);
        let seen = match host.reached_at {
            at if at == 0 || host.is_ready() => String::new(),
            at => format!("last seen {} ago", self.lists.age(at)),
        };
        let text = Text::new(joined([word.into(), seen, sentence(&host.progress)], " · "));
        text.tone(if tone == Tone::Muted { Tone::Plain } else { tone })
    }

    fn details(&'static self, scope: Scope, host: Memo<v1::Host>) -> Content {
        let facts = self.follow_facts(scope, host);
        let plain =
            |label, read: fn(&v1::Host) -> String| fact(label, move || Text::new(host.with(read)));
        let mut fields = vec![
            fact("State", move || host.with(|host| self.standing(host))),
            plain("Cause", cause),
        ];
        let said = create_memo(move |_| {
            let said = host.with(|host| host.error.as_ref().map(|error| error.said.clone()));
            let lines =
                said.iter().flat_map(|said| said.lines()).filter(|line| !line.trim().is_empty());
            let lines: Vec<_> = lines.map(|line| Text::new(line).mono().muted()).collect();
            lines[lines.len().saturating_sub(SAID_LINES)..].to_vec()
        });
        let lines = Field::new("It said", Control::Fact(Rc::new(move || said.get())));
        fields.extend([
            lines.shown_if(move || !said.with(Vec::is_empty)),
            fact("Warning", move || {
                let all = host.get().warnings.into_iter().map(|warning| sentence(&warning) + ".");
                Text::new(joined(all, " ")).tone(Tone::Warning)
            }),
            plain("Route", v1::Host::way),
            plain("Latency", v1::Host::latency),
            plain("Lumbridge", |host| host.version.clone()),
        ]);
        for (index, (label, _)) in v1::HostFacts::default().lines().into_iter().enumerate() {
            fields.push(fact(label, move || match facts.get() {
                _ if !host.with(v1::Host::is_ready) => Text::default(),
                None => Text::new("…").muted(),
                Some(Ok(facts)) => Text::new(&facts.lines()[index].1),
                Some(Err(problem)) if index == 0 => {
                    Text::new(explain(&problem)).tone(Tone::Warning)
                }
                Some(Err(_)) => Text::default(),
            }));
        }
        let main = create_memo(move |_| {
            host.with(|host| {
                HostAction::remedy(host)
                    .or(host.is_ready().then_some((HostAction::Terminal, "New terminal")))
            })
        });
        let others = move || {
            let (host, main) = (host.get(), main.get().map(|main| main.0));
            // Install is here when it is the thing to do, and otherwise only in the menu.
            let listed = HostAction::LISTED
                .into_iter()
                .filter(|one| !matches!(one.0, HostAction::Show | HostAction::Install));
            let apt = listed.filter(|one| one.0.suits(&host) && Some(one.0) != main);
            apt.map(|(_, _, title, _)| (title.to_owned(), title.to_owned())).collect()
        };
        let perform = move |action: HostAction| {
            if action == HostAction::Terminal {
                form::cancel();
            }
            self.perform_on_host(action, &host.get_untracked().id);
        };
        let press = move |title: &str| {
            HostAction::LISTED.iter().filter(|one| one.2 == title).for_each(|one| perform(one.0));
        };
        fields.push(Field::new("", Control::Buttons(Options::one(others, ""), Rc::new(press))));
        let content = Content::new(&host.get_untracked().name, fields, "OK", move |form| {
            main.get().map_or_else(|| form.close(), |(action, _)| perform(action));
        });
        Content {
            accept: Box::new(move || main.get().map_or("OK", |main| main.1)),
            dismiss: "Close",
            ..content
        }
    }
}
