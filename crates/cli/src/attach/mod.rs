//! `lumbridge attach`: one session at a time in the user's own terminal.

mod actions;
mod agents;
mod events;
mod keyboard;
mod overlay;
mod painter;
mod scroller;
mod tty;
mod viewer;

use lumbridge_api::v1::{self, InputClaim, Session};
use lumbridge_client::attachment::View;
use lumbridge_core::{Problem, environment};
use lumbridge_screen::Size;
pub use painter::undo_modes;
pub use tty::{is_possible, terminal_size};
use viewer::{Leave, Viewer};

use crate::commands::{agent, run, screen};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "While attached, Ctrl-\\ then d detaches, and Ctrl-\\ then ? lists the other keys."
)]
pub struct Attach {
    /// [default: the newest running session, or a new shell if there is none]
    #[arg(value_name = "S")]
    session: Option<String>,
    /// Watch without typing or changing the size
    #[arg(long, conflicts_with = "take_over")]
    read_only: bool,
    /// Take the input from whoever holds it
    #[arg(long)]
    take_over: bool,
}

/// Showing a session inside itself would feed its screen back into it without end.
fn is_enclosing(session: &Session) -> bool {
    std::env::var(environment::SESSION).is_ok_and(|id| id == session.id)
}

fn can_attach(session: &Session) -> bool {
    session.is_running() && !is_enclosing(session)
}

impl Attach {
    pub async fn run(self, context: &Context) -> Outcome {
        context.connect().await?;
        let session = match &self.session {
            Some(name) => Some(context.session(name).await?),
            None => agents::terminals(context).await?.into_iter().rfind(can_attach),
        };
        if let Some(session) = &session
            && let Some(chat) = agents::chat_in(context, session).await
        {
            let hint = format!(
                "a chat has no terminal, so this follows it; `lumbridge prompt send {}` talks to it",
                chat.id
            );
            output::remark("hint", &hint);
            return agent::transcript::follow(context, &chat.id).await;
        }
        if !is_possible() {
            let hint = "scripts can use `lumbridge send`, `screen` and `output --follow`; over SSH, add -t";
            return Err(Problem::refused("attach needs a terminal").hint(hint).into());
        }
        let id = match session {
            Some(session) if is_enclosing(&session) => {
                let problem = Problem::refused(format!(
                    "this terminal is inside session \"{}\"",
                    session.name
                ));
                return Err(problem.hint("attach to it from another terminal").into());
            }
            Some(session) => session.id,
            None if self.read_only => {
                return Err(Problem::not_found("no session is running")
                    .hint("`lumbridge run` starts one")
                    .into());
            }
            None => {
                let (request_id, size) = (context.request_id(), Some(terminal_size().into()));
                let request = v1::CreateSessionRequest {
                    request_id,
                    cwd: crate::commands::elsewhere::folder(context, None).await?,
                    size,
                    ..Default::default()
                };
                run::create(&context.client, request).await?
            }
        };
        let claim = match (self.read_only, self.take_over) {
            (true, _) => InputClaim::None,
            (_, true) => InputClaim::Take,
            _ => InputClaim::Request,
        };
        to_session(context, id, claim, None).await.map(drop)
    }
}

/// Returns the exit code, if the session ended.
pub async fn to_session(
    context: &Context,
    id: String,
    claim: InputClaim,
    size: Option<Size>,
) -> Result<Option<i32>, Failure> {
    let mut viewer = Viewer::new(context, id, claim, size)
        .map_err(|error| Problem::io("use this terminal", &error))?;
    let leave = viewer.run().await;
    let (view, abandoned) = (viewer.view.clone(), viewer.abandoned_bytes);
    // Gives the terminal back.
    drop(viewer);
    if abandoned > 0 {
        output::remark(
            "warning",
            &format!("the last {abandoned} bytes that you typed or pasted may not have arrived"),
        );
    }
    match (leave, &view.session) {
        (Leave::Failed(problem), _) => Err(problem.into()),
        (Leave::Quit(status), _) => Err(Failure::Status(status)),
        (Leave::Ended, Some(session)) => report_end(session, &view).map(|()| session.exit_code),
        (_, Some(session)) => output::line(&format!(
            "Detached from \"{}\". `lumbridge attach {}` returns to it.",
            session.name, session.id
        ))
        .map(|()| None),
        (_, None) => Ok(None),
    }
}

/// The last screen is left in the terminal, or a short command's output would flash and be gone.
fn report_end(session: &Session, view: &View) -> Outcome {
    let rows = view.screen.as_ref().map_or(&[][..], |screen| &screen.rows);
    let used = rows.iter().rposition(|row| !row.text().is_empty()).map_or(0, |last| last + 1);
    rows[..used].iter().try_for_each(|row| output::line(&screen::styled(row)))?;
    let code = session.exit_code.ok_or_else(|| run::lost(session))?;
    output::line(&output::tint(
        &format!("Session \"{}\" exited with status {code}.", session.name),
        output::Tone::Quiet,
    ))
}
