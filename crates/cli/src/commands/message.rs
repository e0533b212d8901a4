//! `lumbridge message`.

use std::io::IsTerminal;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::{count, one_line};
use serde_json::{Value, json};

use super::elsewhere::ProjectFlag;
use crate::context::Context;
use crate::failure::Outcome;
use crate::input;
use crate::output::{self, Tone};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Message {
    /// Leave a message for an agent to read, and print its id
    Send {
        /// A task or its agent, `planner`, or `all`
        to: String,
        /// [default: standard input]
        #[arg(allow_hyphen_values = true)]
        text: Option<String>,
        #[command(flatten)]
        project: ProjectFlag,
    },
    /// Print the unread messages to you, which are then read
    Read(ProjectFlag),
    /// Print a project's latest messages, whoever they are to
    #[command(alias = "list")]
    Ls(ProjectFlag),
}

pub fn to_json(it: &v1::TeamMessage) -> Value {
    json!({ "id": it.id, "from": it.from, "to": it.to, "text": it.text, "at": it.at / 1000, "read": it.read })
}

/// The argument, or else standard input.
pub fn text_or_input(given: Option<String>) -> Result<String, Problem> {
    if let Some(text) = given {
        return Ok(text);
    } else if std::io::stdin().is_terminal() {
        return Err(Problem::invalid("there is no text").hint("give it, or pipe it in"));
    }
    input::text()
}

/// A heading, and under it text that cannot pass for one.
pub fn print_passage(heading: &str, aside: &str, text: &str) -> Outcome {
    let (heading, aside) = (one_line(heading), one_line(aside));
    let heading =
        format!("{}  {}", output::tint(&heading, Tone::Strong), output::tint(&aside, Tone::Quiet));
    output::line(heading.trim_end())?;
    text.lines().try_for_each(|line| output::line(format!("  {}", one_line(line)).trim_end()))
}

fn print(context: &Context, list: &v1::TeamMessageList, if_none: &str) -> Outcome {
    if context.json {
        return output::json(&list.messages.iter().map(to_json).collect());
    } else if list.messages.is_empty() {
        return output::line(if_none);
    }
    list.messages.iter().try_for_each(|it| {
        let aside = if it.read || it.to == "all" { "" } else { "unread" };
        print_passage(&format!("{} to {}", it.from, it.to), aside, &it.text)
    })
}

impl Message {
    pub async fn run(self, context: &Context) -> Outcome {
        let (client, request_id) = (context.connect().await?, context.request_id());
        match self {
            Self::Send { to, text, project } => {
                let (project, text) = (project.name(context).await?, text_or_input(text)?);
                let request = v1::SendMessageRequest { request_id, project, to, text };
                let sent = client.call(request, async |api, it| api.teams().send_message(it).await);
                let sent = sent.await?;
                if context.json { output::json(&to_json(&sent)) } else { output::line(&sent.id) }
            }
            Self::Read(project) => {
                let request =
                    v1::ReadMessagesRequest { request_id, project: project.name(context).await? };
                let list =
                    client.call(request, async |api, it| api.teams().read_messages(it).await);
                let list = list.await?;
                if list.unread > 0 {
                    let more = count(list.unread as usize, "more message");
                    output::remark("hint", &format!("run it again for {more}"));
                }
                print(context, &list, "No unread messages.")
            }
            Self::Ls(project) => {
                let request = v1::ListMessagesRequest { project: project.name(context).await? };
                let list =
                    client.call(request, async |api, it| api.teams().list_messages(it).await);
                print(context, &list.await?, "No messages. `lumbridge message send` leaves one.")
            }
        }
    }
}
