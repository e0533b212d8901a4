//! `lumbridge note`.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use serde_json::{Value, json};

use super::elsewhere::ProjectFlag;
use super::message::{print_passage, text_or_input};
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, present};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Note {
    /// Leave a note for a project's agents, and print its id
    Add {
        /// [default: standard input]
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        about: About,
    },
    /// Print a project's latest notes, or a job's
    #[command(alias = "list")]
    Ls(About),
    /// Delete a note
    Rm {
        note: String,
        #[command(flatten)]
        project: ProjectFlag,
    },
}

#[derive(clap::Args)]
pub struct About {
    /// The job that it is about
    #[arg(long, value_name = "J", conflicts_with = "project")]
    job: Option<String>,
    #[command(flatten)]
    place: ProjectFlag,
}

impl About {
    /// The project, and the job's id or nothing.
    async fn find(self, context: &Context) -> Result<(String, String), Problem> {
        let Some(job) = self.job else {
            return Ok((self.place.name(context).await?, String::new()));
        };
        let job = context
            .client
            .call(v1::GetJobRequest { job }, async |api, it| api.jobs().get(it).await);
        job.await.map(|job| (job.project_id, job.id))
    }
}

pub fn to_json(it: &v1::Note) -> Value {
    json!({ "id": it.id, "job": present(&it.job_id), "author": it.author, "text": it.text, "at": it.at / 1000 })
}

pub fn print(note: &v1::Note) -> Outcome {
    let about = present(&note.job_id).map(|job| format!(", on job {job}")).unwrap_or_default();
    print_passage(&note.author, &format!("{}{about}", note.id), &note.text)
}

impl Note {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id) = (context.connect().await?, context.request_id());
        match self {
            Self::Add { text, about } => {
                let ((project, job), text) = (about.find(context).await?, text_or_input(text)?);
                let request = v1::AddNoteRequest { request_id, project, job, text };
                let note =
                    client.call(request, async |api, it| api.teams().add_note(it).await).await?;
                if context.json { output::json(&to_json(&note)) } else { output::line(&note.id) }
            }
            Self::Ls(about) => {
                let (project, job) = about.find(context).await?;
                let request = v1::ListNotesRequest { project, job };
                let list = client.call(request, async |api, it| api.teams().list_notes(it).await);
                match list.await?.notes {
                    notes if context.json => output::json(&notes.iter().map(to_json).collect()),
                    notes if notes.is_empty() => {
                        output::line("No notes. `lumbridge note add` leaves one.")
                    }
                    notes => notes.iter().try_for_each(print),
                }
            }
            Self::Rm { note, project } => {
                let request = v1::RemoveNoteRequest {
                    request_id,
                    project: project.name(context).await?,
                    note,
                };
                client.call(request, async |api, it| api.teams().remove_note(it).await).await?;
                context.done()
            }
        }
    }
}
