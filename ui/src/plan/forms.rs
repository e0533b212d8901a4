//! What the panel asks before it changes the plan.

use std::sync::Arc;

use floem::reactive::{SignalGet, SignalWith};
use lumbridge_api::v1;
use lumbridge_client::{agent_env, git_env, request_id};
use lumbridge_core::Problem;
use lumbridge_core::text::count;

use super::Plan;
use super::feed::Jobs;
use super::rows::is_under_way;
use crate::bridge::call;
use crate::dialog::{self, Confirmation, Preview};
use crate::form::{self, Content, Control, Field, Options, Typing};
use crate::palette::{absolute, current_folder};
use crate::widgets::sentence;

/// A form has no room for more. `lumbridge job link` takes any away.
const LISTED_LINKS: usize = 12;
/// The runtime's own limit, which it states.
const MAX_PLAN_BYTES: u64 = 3 << 20;

/// Suggests the jobs whose titles hold what is typed.
fn job_field(jobs: &Arc<Jobs>, placeholder: &'static str) -> Typing {
    let jobs = jobs.clone();
    Typing::new(
        move || placeholder.into(),
        move |_| jobs.all.iter().map(|it| it.title.clone()).collect(),
    )
}

fn named(jobs: &Jobs, typing: Typing) -> Vec<String> {
    Some(typing.text()).filter(|it| !it.is_empty()).iter().map(|it| jobs.id_of(it)).collect()
}

impl Plan {
    /// For after a call, by when the panel may have been closed.
    fn go_to_job_later(&self) -> impl Fn(String) + use<> {
        let own = self.clone();
        move |id| {
            if own.tab.try_get_untracked().is_some() {
                own.go_to_job(id);
            }
        }
    }

    pub(super) fn ask_for_job(&self) {
        let (own, app, jobs, host) = (self.clone(), self.app, self.jobs(), self.host());
        form::open(|_| {
            let title = Typing::plain(|| "What is to be done".into());
            let (prompt, after) =
                (Typing::lines(|| "The title".into()), job_field(&jobs, "No job"));
            let fields = [("Title", title), ("Prompt", prompt), ("After", after)];
            let fields = fields.map(|(label, typing)| Field::new(label, Control::Line(typing)));
            Content::new("Add a job", fields.into(), "Add", move |form| {
                let request = v1::AddJobRequest {
                    request_id: form.request_id(),
                    project: own.project.clone(),
                    title: title.text(),
                    prompt: prompt.text(),
                    after: named(&jobs, after),
                    caller_env: git_env(),
                    ..Default::default()
                };
                let go = own.go_to_job_later();
                app.submit(form, "Adding…", call!(host, jobs.add, request), move |job| go(job.id));
            })
        });
    }

    pub(super) fn ask_for_plan(&self) {
        let (app, project, host) = (self.app, self.project.clone(), self.host());
        let folder = current_folder(app);
        form::open(|_| {
            let file = Typing::plain(|| "A TOML file or Markdown checklist on this machine".into());
            let fields = vec![Field::new("File", Control::Line(file))];
            Content::new("Import a plan", fields, "Import", move |form| {
                let home = lumbridge_home::user::home_folder().unwrap_or("/".into());
                let path = absolute(&file.text(), &folder, &home);
                let path = path.unwrap_or_else(|| format!("{folder}/{}", file.text()));
                let (client, project) = (host.bridge.client(), project.clone());
                let request_id = form.request_id();
                let import = async move {
                    let request = v1::ImportJobsRequest {
                        request_id,
                        project,
                        plan: read_plan(path.as_ref())?.into(),
                        file_name: path,
                        caller_env: git_env(),
                        ..Default::default()
                    };
                    client.call(request, async |api, it| api.jobs().import(it).await).await
                };
                app.submit(form, "Importing…", import, move |imported| {
                    let done = format!("Imported {}", count(imported.job_ids.len(), "job"));
                    let warnings = imported.warnings.iter().map(|warning| sentence(warning));
                    app.remark(&crate::text::joined([done].into_iter().chain(warnings), ". "));
                });
            })
        });
    }

    pub(super) fn ask_which(&self) {
        let (app, jobs, go) = (self.app, self.jobs(), self.go_to_job_later());
        form::open(|_| {
            let wanted = job_field(&jobs, "Part of its title, or its id");
            Content::new(
                "Find a job",
                vec![Field::new("Job", Control::Line(wanted))],
                "Go",
                move |form| {
                    let text = wanted.text().to_lowercase();
                    let shown = || jobs.rows.iter().map(|(index, _)| &jobs.all[*index]);
                    let exact =
                        shown().find(|job| job.id == text || job.title.to_lowercase() == text);
                    match exact
                        .or_else(|| shown().find(|job| job.title.to_lowercase().contains(&text)))
                    {
                        Some(job) => {
                            form.close();
                            go(job.id.clone());
                        }
                        None => app.refuse(
                            &form,
                            Problem::not_found("no job that is shown has such a title"),
                        ),
                    }
                },
            )
        });
    }

    pub(super) fn ask_for_links(&self, job: Arc<v1::Job>) {
        let (app, jobs, host) = (self.app, self.jobs(), self.host());
        form::open(|_| {
            let earlier =
                job.after.iter().filter_map(|id| Some((id.clone(), jobs.get(id)?.title.clone())));
            let earlier: Vec<(String, String)> = earlier.take(LISTED_LINKS).collect();
            let (after, has_any) = (job_field(&jobs, "A job to wait for"), !earlier.is_empty());
            let dropped = Options::any(move || earlier.clone(), Vec::new());
            let fields = vec![
                Field::new("After", Control::Line(after)),
                Field::new("Unlink", Control::Options(dropped)).shown_if(move || has_any),
            ];
            Content::new(&format!("Link “{}”", job.title), fields, "Save", move |form| {
                // The new link first, so that the job is never ready in between.
                let changes = [(named(&jobs, after), false), (dropped.chosen.get(), true)];
                let changes = changes.into_iter().filter(|(after, _)| !after.is_empty());
                let link = |(after, remove)| {
                    let request_id = format!("{}#{remove}", form.request_id());
                    let job = job.id.clone();
                    call!(host, jobs.link, v1::LinkJobRequest { request_id, job, after, remove })
                };
                let calls: Vec<_> = changes.map(link).collect();
                let each = async move {
                    for call in calls {
                        call.await?;
                    }
                    Ok(())
                };
                app.submit(form, "Linking…", each, drop);
            })
        });
    }

    pub(super) fn ask_to_requeue(&self, job: Arc<v1::Job>) {
        let (app, host) = (self.app, self.host());
        form::open(|_| {
            let note = Typing::lines(|| "Anything that its agent should know".into());
            let (title, body) = (format!("Requeue “{}”", job.title), sentence(&job.reason));
            let requeue = move |form: std::rc::Rc<form::Form>| {
                let (request_id, job, note) = (form.request_id(), job.id.clone(), note.text());
                let request = v1::RequeueJobRequest { request_id, job, note };
                app.submit(form, "Requeueing…", call!(host, jobs.requeue, request), drop);
            };
            let fields = vec![Field::new("Note", Control::Line(note))];
            Content { body, ..Content::new(&title, fields, "Requeue", requeue) }
        });
    }

    pub(super) fn ask_to_run(&self) {
        let (app, project, host) = (self.app, self.project.clone(), self.host());
        let before = self.dispatcher.get();
        form::open(|_| {
            let usual = if before.id.is_empty() { 4 } else { before.max_lanes };
            let lanes = Typing::plain(move || usual.to_string());
            let agents = match before.agents.join(" ") {
                none if none.is_empty() => "The first that is installed".into(),
                names => names,
            };
            let agents = Typing::plain(move || agents.clone());
            let switches = [
                ("land", "Land when verified", before.land),
                ("visible", "Visible agents", before.visible),
            ];
            let on = switches.iter().filter(|it| it.2).map(|it| it.0.into()).collect();
            let all = move || switches.iter().map(|it| (it.0.into(), it.1.into())).collect();
            let switches = Options::any(all, on);
            let fields = vec![
                Field::new("Lanes", Control::Line(lanes)),
                Field::new("Agents", Control::Line(agents)),
                Field::new("Options", Control::Options(switches)),
            ];
            Content::new("Run the plan", fields, "Run", move |form| {
                let is_on =
                    |id: &str| Some(switches.chosen.with(|on| on.iter().any(|it| it == id)));
                let Ok(lanes) =
                    Some(lanes.text()).filter(|it| !it.is_empty()).map(|it| it.parse()).transpose()
                else {
                    return app.refuse(
                        &form,
                        Problem::invalid("lanes must be a number").hint("such as 4"),
                    );
                };
                let request = v1::RunJobsRequest {
                    request_id: form.request_id(),
                    project: project.clone(),
                    lanes,
                    agents: agents
                        .text()
                        .replace(',', " ")
                        .split_whitespace()
                        .map(Into::into)
                        .collect(),
                    land: is_on("land"),
                    visible: is_on("visible"),
                    caller_env: agent_env(),
                    ..Default::default()
                };
                app.submit(
                    form,
                    "Starting…",
                    call!(host, dispatchers.run, request),
                    move |started| {
                        started
                            .warnings
                            .first()
                            .into_iter()
                            .for_each(|it| app.remark(&sentence(it)));
                    },
                );
            })
        });
    }

    pub(super) fn confirm_landing(&self, job: Arc<v1::Job>) {
        let (app, host) = (self.app, self.host());
        let confirmation = Confirmation {
            title: format!("Land “{}”?", job.title),
            body: "It is merged and tested first. A conflict or a failure changes nothing.".into(),
            preview: Preview::default(),
            accept: "Land",
            dangerous: false,
        };
        dialog::confirm(confirmation, move || {
            let request = v1::LandJobRequest { request_id: request_id(), job: job.id.clone() };
            app.mutate(call!(host, jobs.land, request));
        });
    }

    pub(super) fn confirm_removal(&self, job: Arc<v1::Job>) {
        let (app, host, jobs) = (self.app, self.host(), self.jobs());
        let followers = jobs.all.iter().filter(|other| other.after.contains(&job.id));
        let body = [
            if is_under_way(&job) { "Its run is ended." } else { "" },
            if job.branch.is_empty() { "" } else { "Its branch stays." },
            if followers.clone().next().is_some() { "These no longer wait for it:" } else { "" },
        ];
        let confirmation = Confirmation {
            title: format!("Remove “{}”?", job.title),
            body: crate::text::joined(body, " "),
            preview: Preview::of(followers.map(|other| &*other.title)),
            accept: "Remove",
            dangerous: true,
        };
        dialog::confirm(confirmation, move || {
            let (request_id, job) = (request_id(), job.id.clone());
            app.mutate(call!(
                host,
                jobs.remove,
                v1::RemoveJobRequest { request_id, job, force: true }
            ));
        });
    }
}

fn read_plan(path: &std::path::Path) -> Result<Vec<u8>, Problem> {
    let failed = |error| Problem::io(format!("read {}", path.display()), &error);
    let found = path.metadata().map_err(failed)?;
    if !found.is_file() || found.len() > MAX_PLAN_BYTES {
        let message = format!("{} is not a file of at most 3 MiB", path.display());
        return Err(Problem::invalid(message).hint("name a plan, or split it"));
    }
    std::fs::read(path).map_err(failed)
}
