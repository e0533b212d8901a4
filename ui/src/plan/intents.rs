//! What the panel's keys and actions do, and when each has anything to do.

use std::io::Write;

use floem::event::Event;
use floem::reactive::{SignalGet, SignalUpdate, SignalWith, untrack};
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use lumbridge_api::v1::{self, JobState};
use lumbridge_client::{request_id, watch};
use lumbridge_core::{ConversationId, Problem, SessionId};
use lumbridge_layout::Panel;
use lumbridge_screen::keys::{Key, Modifiers};

use super::pages::{self, Link};
use super::rows::needs_user;
use super::{Plan, PlanAction, Tab};
use crate::bridge::call;
use crate::palette::Mode;
use crate::{keyboard, open};

impl Plan {
    pub fn input(&self, event: &Event) {
        let Event::KeyDown(event) = event else { return };
        let Some(chord) = keyboard::chord(event) else { return };
        let (page, is_repeat) = (self.fitting.get() as isize, event.key.repeat);
        untrack(|| match chord.key {
            Key::Up | Key::Character('k') => self.step(-1),
            Key::Down | Key::Character('j') => self.step(1),
            Key::PageUp => self.step(-page),
            Key::PageDown | Key::Character(' ') => self.step(page),
            Key::Home => self.step(isize::MIN),
            Key::End => self.step(isize::MAX),
            _ if is_repeat => {}
            Key::Tab => {
                let by = if chord.modifiers == Modifiers::SHIFT { 2 } else { 1 };
                self.perform(PlanAction::Show(Tab::ALL[(self.tab() as usize + by) % 3]));
            }
            Key::Escape | Key::Left | Key::Backspace => self.perform(PlanAction::Back),
            Key::Enter | Key::Right => self.enter(),
            Key::Character('/') => self.show_commands(),
            _ => PlanAction::for_key(chord).into_iter().for_each(|action| self.perform(action)),
        });
    }

    fn step(&self, by: isize) {
        match (self.pages.cursor(), self.cursor()) {
            (Some(at), _) => self.pages.go_to(at.saturating_add_signed(by)),
            (None, Some(at)) => self.go_to(at.saturating_add_signed(by)),
            (None, None) => {}
        }
    }

    /// Opens what the cursor is on.
    pub(super) fn enter(&self) {
        let Some(at) = self.pages.cursor() else {
            let is_lane = self.tab() == Tab::Lanes;
            return self.perform(if is_lane {
                PlanAction::Conversation
            } else {
                PlanAction::Evidence
            });
        };
        match self.pages.lines.with(|all| all[at].link.clone()) {
            Some(Link::Evidence { verification, file }) => self.open_file(verification, file),
            Some(Link::Landing(id)) => self.open_landing(id),
            Some(Link::Conversation(id)) => self.open_conversation(&id),
            Some(Link::Session(id)) => self.app.show(Panel::Terminal(SessionId::stored(id))),
            None => {}
        }
    }

    pub(super) fn show_commands(&self) {
        self.app.palette.open(self.app, Mode::Everything, ">plan ");
    }

    /// The title of the action's button, while there is that to do. Tracked.
    pub fn offer(&self, action: PlanAction) -> Option<&'static str> {
        use PlanAction::*;
        let (job, landing) = (self.job(), self.landing());
        let is = |test: fn(&v1::Job) -> bool| {
            self.tab() == Tab::Jobs && job.as_deref().is_some_and(test)
        };
        let any = |test: fn(&v1::Job) -> bool| self.jobs().all.iter().any(|job| test(job));
        let (title, is_offered) = match action {
            Show(_) | Import | HideDone => ("", true),
            Add => ("Add a job", true),
            Run => (if self.dispatcher.with(|it| it.running) { "Pause" } else { "Run" }, true),
            Find => ("", any(|_| true)),
            Next => ("", any(needs_user)),
            AcceptAll => ("Accept all", any(|job| !job.accepted)),
            Accept => ("Accept", is(|job| !job.accepted)),
            Requeue => {
                ("Requeue", is(|job| matches!(job.state(), JobState::Blocked | JobState::Failed)))
            }
            Link => (
                "Link",
                is(|job| {
                    needs_user(job) || matches!(job.state(), JobState::Proposed | JobState::Ready)
                }),
            ),
            Land => (
                "Land",
                is(|job| {
                    job.state() == JobState::Done
                        && job.landed.is_empty()
                        && job.landing_id.is_empty()
                }),
            ),
            Remove if landing.is_some() => ("Cancel", landing.is_some_and(|it| !it.has_ended())),
            Remove => ("", is(|_| true)),
            Conversation => ("Conversation", self.conversation().is_some()),
            Diff => {
                ("Diff", landing.is_some() || job.is_some_and(|job| !job.base_commit.is_empty()))
            }
            Evidence => ("Evidence", landing.is_some() || job.is_some()),
            Back => ("Back", self.pages.title().is_some()),
        };
        is_offered.then_some(title)
    }

    pub fn perform(&self, action: PlanAction) {
        use PlanAction::*;
        if untrack(|| self.offer(action)).is_none() {
            return;
        }
        let (app, job) = (self.app, untrack(|| self.job()).unwrap_or_default());
        let (host, request_id, project) =
            (untrack(|| self.host()), request_id(), self.project.clone());
        untrack(|| match action {
            Show(tab) => {
                self.pages.close_all();
                self.tab.set(tab);
            }
            Back => self.pages.close(),
            HideDone => {
                self.hides_done.update(|hides| *hides = !*hides);
                self.watch(true);
            }
            Next => {
                let (jobs, at) = (self.jobs(), self.cursor().filter(|_| self.tab() == Tab::Jobs));
                let (before, after) = jobs.rows.split_at(at.map_or(0, |at| at + 1));
                let mut round = after.iter().chain(before).map(|(index, _)| &jobs.all[*index]);
                round.find(|job| needs_user(job)).inspect(|job| self.go_to_job(job.id.clone()));
            }
            Accept | AcceptAll => {
                let job = if action == Accept { job.id.clone() } else { String::new() };
                app.mutate(call!(
                    host,
                    jobs.accept,
                    v1::AcceptJobsRequest { request_id, job, project }
                ));
            }
            Run if self.dispatcher.with(|it| it.running) => {
                app.mutate(call!(
                    host,
                    dispatchers.pause,
                    v1::PauseJobsRequest { request_id, project }
                ));
            }
            Run => self.ask_to_run(),
            Add => self.ask_for_job(),
            Import => self.ask_for_plan(),
            Find => self.ask_which(),
            Link => self.ask_for_links(job),
            Requeue => self.ask_to_requeue(job),
            Land => self.confirm_landing(job),
            Remove => match self.landing() {
                Some(landing) => app.confirm_cancel(landing),
                None => self.confirm_removal(job),
            },
            Conversation => self.conversation().iter().for_each(|id| self.open_conversation(id)),
            Diff => self.open_diff(&job),
            Evidence => {
                self.pages.close_all();
                match self.landing() {
                    Some(landing) => self.open_landing(landing.id),
                    None => self.open_evidence(&job),
                }
            }
        });
    }

    fn conversation(&self) -> Option<String> {
        let ids = [
            self.lane().map(|lane| lane.conversation_id),
            self.landing().map(|landing| landing.returned_to),
            self.job().map(|job| job.conversation_id.clone()),
        ];
        ids.into_iter().flatten().find(|id| !id.is_empty())
    }

    fn open_conversation(&self, id: &str) {
        let summaries = self.app.summaries.get_untracked();
        let shown =
            summaries.iter().find(|it| it.agent.as_ref().is_some_and(|agent| agent.id == id));
        self.app.show(shown.map_or(Panel::Chat(ConversationId::stored(id)), |it| it.panel.clone()));
    }

    /// While a lane is at work its files are the diff. Afterwards the lane moves on, and commits are.
    fn open_diff(&self, job: &v1::Job) {
        let landing = self.landing();
        if landing.is_none() && matches!(job.state(), JobState::Claimed | JobState::Running) {
            return self.app.show(Panel::Review { task: job.task_id.clone() });
        }
        let (title, request) = match landing {
            Some(landing) => (self.details()[0].as_str().to_owned(), Some(landing.patch_request())),
            None => (job.title.clone(), self.landings.with(|all| job.patch_request(all))),
        };
        let Some(request) = request else { return };
        let read =
            call!(self.host(), landings.read_patch, request).map_ok(|it| pages::of_patch(&it));
        self.pages.close_all();
        self.pages.open(&self.app.bridge, format!("Diff: {title}"), stream::once(read));
    }

    fn open_evidence(&self, job: &v1::Job) {
        let (client, id) = (self.host().bridge.client(), job.id.clone());
        let request = v1::ListVerificationsRequest { job: id.clone(), task: String::new() };
        let verifications = watch::follow(client.clone(), move |api| {
            let request = request.clone();
            async move { api.gates().watch(request).await }
        });
        let versions = verifications.and_then(move |list| {
            let (client, request) = (client.clone(), v1::GetJobRequest { job: id.clone() });
            async move {
                let job = client.call(request, async |api, it| api.jobs().get(it).await).await?;
                let all = v1::ListLandingsRequest {};
                let all = client.call(all, async |api, it| api.landings().list(it).await).await?;
                Ok(pages::of_job(&job, &list.verifications, &all.landings))
            }
        });
        self.pages.open(&self.app.bridge, format!("Evidence: {}", job.title), versions);
    }

    fn open_landing(&self, landing: String) {
        let request = v1::GetLandingRequest { landing, task: String::new() };
        let changes = watch::follow(self.host().bridge.client(), move |api| {
            let request = request.clone();
            async move { api.landings().follow(request).await }
        });
        // Its stream ends when it does, and must not be opened again.
        let versions = stream::unfold(Some(changes.boxed()), async |changes| {
            let mut changes = changes?;
            let landing = changes.next().await?;
            let goes_on = !landing.as_ref().is_ok_and(v1::Landing::has_ended);
            Some((landing.map(|it| pages::of_landing(&it)), goes_on.then_some(changes)))
        });
        self.pages.open(&self.app.bridge, "Landing".into(), versions);
    }

    /// Text is shown here, and a picture by the desktop's viewer.
    fn open_file(&self, verification: String, file: v1::EvidenceFile) {
        let (app, job) = (self.app, self.job().unwrap_or_default().id.clone());
        let request = v1::ReadEvidenceRequest {
            job,
            verification,
            name: file.name.clone(),
            ..Default::default()
        };
        let read = call!(self.host(), gates.read_evidence, request);
        if file.media_type != "image/png" {
            let lines = read.map_ok(|it| pages::of_text(&String::from_utf8_lossy(&it.data)));
            return self.pages.open(&app.bridge, file.name, stream::once(lines));
        }
        // One file, since the viewer outlives any moment at which it could be removed.
        let path = app.bridge.client().home().run().join("evidence.png");
        let saved = read.and_then(async move |it| {
            let write = lumbridge_home::private_file(&path)
                .and_then(|mut file| file.set_len(0).and_then(|()| file.write_all(&it.data)));
            write.map_err(|error| Problem::io(format!("write {}", path.display()), &error))?;
            Ok(path.to_string_lossy().into_owned())
        });
        app.request(saved, move |path| {
            if let Err(why) = open::url(&app.bridge, &path) {
                app.report(&Problem::refused(why));
            }
        });
    }
}
