//! `lumbridge prompt`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lumbridge_api::v1::{self, PromptChange, PromptState};
use lumbridge_conversation::{MAX_ATTACHMENT_BYTES, MAX_PROMPT_BYTES, NewAttempt};
use lumbridge_core::{AttemptId, Problem};
use serde_json::{Value, json};

use super::agent::{self, Target};
use super::wait;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::input;
use crate::output::{self, Tone, present};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Prompt {
    /// Queue a prompt, and print its attempt's id
    Send(Send),
    /// List a conversation's attempts, in the order that they were accepted
    #[command(alias = "list")]
    Ls(Target),
    /// Print an attempt's whole text
    Show(Attempt),
    /// Wait for an attempt's outcome; the status is 0 only if it completed
    Wait {
        #[command(flatten)]
        attempt: Attempt,
        /// Give up after this long, with status 124
        #[arg(long, value_name = "SECONDS", value_parser = wait::seconds)]
        timeout: Option<Duration>,
    },
    /// Replace a queued attempt with a new one in its place, and print its id
    Edit {
        #[command(flatten)]
        attempt: Attempt,
        #[arg(allow_hyphen_values = true, value_parser = words)]
        text: String,
    },
    /// Give a queued attempt another place
    Move {
        #[command(flatten)]
        attempt: Attempt,
        /// 1 runs next
        #[arg(long, value_name = "N")]
        to: u32,
    },
    /// Take an attempt out of the queue
    Withdraw(Attempt),
    /// Ask the agent to stop an attempt
    Cancel(Attempt),
    /// Give up on an unknown outcome, so that the queue goes on
    Abandon(Attempt),
    /// Make a new attempt of one that was dispatched, and print its id
    Resend {
        #[command(flatten)]
        attempt: Attempt,
        /// [default: the same]
        #[arg(allow_hyphen_values = true, value_parser = words)]
        text: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Attempt {
    /// The attempt's id or id prefix
    #[arg(value_name = "A")]
    id: String,
}

#[derive(clap::Args)]
pub struct Send {
    #[command(flatten)]
    target: Target,
    /// At most 128 KiB [default: standard input]
    #[arg(allow_hyphen_values = true, value_parser = words)]
    text: Option<String>,
    /// Attach a copy of a file or an image, of at most 10 MiB
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::FilePath)]
    file: Vec<PathBuf>,
    /// Wait for the outcome; the status is 0 only if it completed
    #[arg(long)]
    wait: bool,
    /// Stop waiting after this long, with status 124; the prompt stays
    #[arg(long, value_name = "SECONDS", requires = "wait", value_parser = wait::seconds)]
    timeout: Option<Duration>,
}

/// A prompt may start as a list does, but a mistyped flag must not become one.
fn words(text: &str) -> Result<String, &'static str> {
    let is_flag = text.len() > 1 && text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_flag {
        Err("there is no such flag; to send this, give it on standard input")
    } else {
        Ok(text.to_owned())
    }
}

/// What the runtime would say of it.
pub fn check(text: &str) -> Result<(), Problem> {
    let prompt = lumbridge_conversation::Prompt { text: text.to_owned(), attachments: Vec::new() };
    NewAttempt::new(AttemptId::generate(), prompt).map(drop)
}

pub fn evidence_json(evidence: &Option<v1::AgentEvidence>) -> Value {
    let v1::AgentEvidence { source, detail, inferred } = evidence.clone().unwrap_or_default();
    json!({ "source": source, "detail": detail, "inferred": inferred })
}

pub fn evidence_text(evidence: &Option<v1::AgentEvidence>) -> String {
    match evidence.clone().unwrap_or_default() {
        it if it.source == "none" && it.detail.is_empty() => "no evidence".to_owned(),
        it if it.source == "none" => it.detail,
        it => format!(
            "{} ({}{})",
            it.detail,
            if it.inferred { "inferred from the " } else { "" },
            it.source
        ),
    }
}

pub fn to_json(it: &v1::PromptAttempt) -> Value {
    json!({
        "id": it.id,
        "state": it.state().word(),
        "conversation": it.conversation_id,
        "summary": it.summary,
        "position": Some(it.position).filter(|&position| position > 0),
        "confirmed": it.confirmed,
        "delayed": it.delayed,
        "cancelling": it.cancelling,
        "evidence": evidence_json(&it.evidence),
        "replaces": present(&it.replaces),
        "accepted_at": it.accepted_at / 1000,
    })
}

fn read_input() -> Result<String, Problem> {
    if std::io::stdin().is_terminal() {
        output::remark("hint", "type the prompt, and end it with Ctrl-D on a line of its own");
    }
    let bytes = input::bounded(std::io::stdin(), MAX_PROMPT_BYTES);
    let bytes = bytes.map_err(|error| Problem::io("read standard input", &error))?;
    if bytes.len() > MAX_PROMPT_BYTES {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(|_| {
        Problem::invalid("the prompt is not UTF-8 text").hint("attach a file with --file")
    })
}

async fn upload(
    context: &Context,
    conversation: &str,
    path: &Path,
) -> Result<v1::PromptAttachment, Problem> {
    let data =
        std::fs::File::open(path).and_then(|file| input::bounded(file, MAX_ATTACHMENT_BYTES));
    let request = v1::UploadAttachmentRequest {
        conversation: conversation.to_owned(),
        name: path.to_string_lossy().into_owned(),
        data: data.map_err(|error| Problem::io(format!("read {}", path.display()), &error))?.into(),
    };
    context.client.call(request, async |api, it| api.prompts().upload(it).await).await
}

async fn get(context: &Context, attempt: &str) -> Result<v1::PromptAttempt, Problem> {
    let request = v1::GetPromptRequest { attempt: attempt.to_owned() };
    context.client.call(request, async |api, it| api.prompts().get(it).await).await
}

async fn announce(context: &Context, accepted: &v1::PromptAccepted, waits: bool) -> Outcome {
    if let Some(held) = present(&accepted.held) {
        output::remark("hint", &format!("the prompt is queued: {held}"));
    }
    match (context.json, waits) {
        (false, _) => output::line(&accepted.attempt_id),
        (true, false) => output::json(&to_json(&get(context, &accepted.attempt_id).await?)),
        (true, true) => Ok(()),
    }
}

/// The caller's time is up already, so a runtime or host that is slow to say is not waited for.
async fn obstacle(context: &Context, id: &str) -> Option<String> {
    let asking =
        async { agent::obstacle(context, &get(context, id).await.ok()?.conversation_id).await };
    tokio::time::timeout(Duration::from_secs(2), asking).await.ok()?
}

async fn wait_for_outcome(context: &Context, id: &str, timeout: Option<Duration>) -> Outcome {
    let request = v1::GetPromptRequest { attempt: id.to_owned() };
    let call = context.client.wait(request, async |api, it| api.prompts().wait(it).await);
    let waiting = async { Ok(output::with_progress("Waiting for the agent", call).await?) };
    let outcome = wait::within(timeout, "the prompt's outcome", waiting).await;
    if context.json && matches!(outcome, Ok(_) | Err(Failure::TimedOut(_))) {
        output::json(&to_json(&get(context, id).await?))?;
    }
    let mut hint = format!("the prompt stays; `lumbridge prompt cancel {id}` stops it");
    if matches!(outcome, Err(Failure::TimedOut(_)))
        && let Some(obstacle) = obstacle(context, id).await
    {
        hint = format!("{obstacle}; {hint}");
    }
    let attempt = outcome.map_err(|failure| failure.hint_at_timeout(&hint))?;
    let reason = evidence_text(&attempt.evidence);
    let (what, hint) = match attempt.state() {
        PromptState::Completed => return Ok(()),
        PromptState::Failed => {
            (format!("failed: {reason}"), format!("`lumbridge prompt resend {id}` tries again"))
        }
        PromptState::OutcomeUnknown => (
            format!("has an unknown outcome: {reason}"),
            format!("see what it did, then `lumbridge prompt abandon {id}` or `resend`"),
        ),
        PromptState::PayloadUnavailable => {
            (format!("was not sent: {reason}"), "edit it or withdraw it".to_owned())
        }
        state => (
            format!("was {}", state.word()),
            format!("`lumbridge prompt ls {}` lists the others", attempt.conversation_id),
        ),
    };
    Err(Problem::refused(format!("the prompt {what}")).hint(hint).into())
}

impl Send {
    async fn run(self, context: &Context) -> Outcome {
        let conversation = self.target.conversation;
        let text = match self.text {
            Some(text) => text,
            None if !self.file.is_empty() && std::io::stdin().is_terminal() => String::new(),
            None => read_input()?,
        };
        let mut attachments = Vec::new();
        for path in &self.file {
            attachments.push(upload(context, &conversation, path).await?);
        }
        let content = Some(v1::PromptContent { text, attachments });
        let request = v1::SendPromptRequest {
            request_id: context.request_id(),
            conversation,
            content,
            clear_draft: false,
        };
        let accepted =
            context.client.call(request, async |api, it| api.prompts().send(it).await).await?;
        announce(context, &accepted, self.wait).await?;
        if self.wait {
            wait_for_outcome(context, &accepted.attempt_id, self.timeout).await
        } else {
            Ok(())
        }
    }
}

async fn list(context: &Context, conversation: String) -> Outcome {
    let request = v1::ListPromptsRequest { conversation };
    let call = context.client.call(request, async |api, it| api.prompts().list(it).await);
    let attempts = call.await?.attempts;
    if context.json {
        return output::json(&attempts.iter().map(to_json).collect());
    } else if attempts.is_empty() {
        return output::line("No prompts. `lumbridge prompt send` queues one.");
    }
    let row = |it: &v1::PromptAttempt| {
        let tone = match it.state() {
            PromptState::Active | PromptState::Completed => Tone::Good,
            PromptState::Queued => Tone::Plain,
            PromptState::Failed => Tone::Bad,
            PromptState::OutcomeUnknown | PromptState::PayloadUnavailable => Tone::Doubtful,
            _ => Tone::Quiet,
        };
        let place = (it.position > 0).then(|| format!("place {}", it.position));
        let note = place.or(it.caveat().map(str::to_owned)).map(|note| format!(" ({note})"));
        let state = format!("{}{}", it.state().word(), note.unwrap_or_default());
        vec![(it.id.clone(), Tone::Quiet), (state, tone), (it.summary.clone(), Tone::Plain)]
    };
    output::table(&["ID", "STATE", "PROMPT"], attempts.iter().map(row).collect())?;
    if let Some(obstacle) = agent::obstacle(context, &attempts[0].conversation_id).await {
        output::remark("hint", &obstacle);
    }
    Ok(())
}

async fn show(context: &Context, id: &str) -> Outcome {
    let attempt = get(context, id).await?;
    let text = attempt.content.as_ref().map(|content| content.text.as_str());
    if context.json {
        let mut value = to_json(&attempt);
        value["text"] = text.into();
        return output::json(&value);
    }
    output::line(text.ok_or_else(|| {
        Problem::not_found(format!("the text of prompt {} is not kept", attempt.id))
            .hint("only what is queued or was sent is")
    })?)
}

impl Prompt {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let (attempt, change, text, position) = match self {
            Self::Send(command) => return command.run(context).await,
            Self::Ls(target) => return list(context, target.conversation).await,
            Self::Show(attempt) => return show(context, &attempt.id).await,
            Self::Wait { attempt, timeout } => {
                return wait_for_outcome(context, &attempt.id, timeout).await;
            }
            Self::Edit { attempt, text } => (attempt, PromptChange::Edit, Some(text), 0),
            Self::Move { attempt, to } => (attempt, PromptChange::Move, None, to),
            Self::Withdraw(attempt) => (attempt, PromptChange::Withdraw, None, 0),
            Self::Cancel(attempt) => (attempt, PromptChange::Cancel, None, 0),
            Self::Abandon(attempt) => (attempt, PromptChange::Abandon, None, 0),
            Self::Resend { attempt, text } => (attempt, PromptChange::Resend, text, 0),
        };
        let request = v1::ChangePromptRequest {
            request_id: context.request_id(),
            attempt: attempt.id,
            change: change.into(),
            content: text.map(|text| v1::PromptContent { text, attachments: Vec::new() }),
            keep_attachments: true,
            position,
        };
        let accepted = client.call(request, async |api, it| api.prompts().change(it).await).await?;
        match change {
            PromptChange::Edit | PromptChange::Resend => announce(context, &accepted, false).await,
            _ => context.done(),
        }
    }
}
