//! `lumbridge waiting` and `answer`.

use futures_util::StreamExt;
use lumbridge_api::v1::answer_waiting_request::Answer as Given;
use lumbridge_api::v1::{self, AgentChoiceKind, WaitingKind};
use lumbridge_client::watch;
use lumbridge_core::{Problem, ProblemKind};
use serde_json::{Value, json};

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone, present};

#[derive(clap::Args)]
pub struct Waiting {
    /// Print only how many there are
    #[arg(long)]
    count: bool,
    /// Print the list, or the count, again whenever it changes
    #[arg(long, short)]
    follow: bool,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer").required(true))]
pub struct Answer {
    /// An item's id or id prefix, from `lumbridge waiting`
    id: String,
    /// Allow it this once
    #[arg(long, group = "answer")]
    allow: bool,
    /// Deny it this once
    #[arg(long, group = "answer")]
    deny: bool,
    /// One of the item's options, by id or label
    #[arg(long, group = "answer", value_name = "O")]
    option: Option<String>,
    /// The answer in words, for a question that takes them
    #[arg(group = "answer")]
    text: Option<String>,
}

pub fn option_json(option: &v1::AgentChoice) -> Value {
    let kind = match option.kind() {
        AgentChoiceKind::Allow => "allow",
        AgentChoiceKind::AllowAlways => "allow_always",
        AgentChoiceKind::Deny => "deny",
        AgentChoiceKind::DenyAlways => "deny_always",
        AgentChoiceKind::Other => "other",
    };
    json!({ "id": option.id, "label": option.label, "kind": kind })
}

/// The flags that answer it, or where else it is answered.
fn how(item: &v1::WaitingItem) -> String {
    let mut ways: Vec<String> = Vec::new();
    for option in &item.options {
        let short = match option.kind() {
            AgentChoiceKind::Allow => Some("--allow".to_owned()),
            AgentChoiceKind::Deny => Some("--deny".to_owned()),
            _ => None,
        };
        let long = || format!("--option {}", shell_words::quote(&option.id));
        ways.push(short.filter(|flag| !ways.contains(flag)).unwrap_or_else(long));
    }
    ways.extend(item.takes_text.then(|| "TEXT".to_owned()));
    if ways.is_empty() {
        format!("in `lumbridge attach {}`", item.session_id)
    } else {
        ways.join(" | ")
    }
}

/// A title is one short line, and nobody should approve or choose what they have not read.
fn particulars(item: &v1::WaitingItem) -> Vec<String> {
    use WaitingKind::{Approval, Delivery, Question};
    if !matches!(item.kind(), Approval | Question | Delivery) {
        return Vec::new();
    }
    let detail = item.detail.lines().filter(|_| !item.title.contains(item.detail.trim()));
    let is_plain = |option: &v1::AgentChoice| {
        matches!(option.kind(), AgentChoiceKind::Allow | AgentChoiceKind::Deny)
            || option.label.eq_ignore_ascii_case(&option.id)
    };
    let options = item.options.iter().filter(|option| !is_plain(option));
    let options =
        options.map(|it| format!("--option {}: {}", shell_words::quote(&it.id), it.label));
    detail.map(str::to_owned).chain(options).collect()
}

fn to_json(item: &v1::WaitingItem) -> Value {
    json!({
        "id": item.id,
        "kind": item.kind().word(),
        "title": item.title,
        "host": item.host,
        "conversation": present(&item.conversation_id),
        "at": item.at / 1000,
        "options": item.options.iter().map(option_json).collect::<Value>(),
        "takes_text": item.takes_text,
        "answer": how(item),
        "detail": item.detail,
        "source": item.source,
        "session": present(&item.session_id),
        "task": present(&item.task_id),
        "project": present(&item.project_id),
        "host_id": item.host_id,
    })
}

pub async fn list(context: &Context) -> Result<v1::WaitingList, Problem> {
    context
        .client
        .call(v1::ListWaitingRequest {}, async |api, it| api.waiting().list(it).await)
        .await
}

impl Waiting {
    async fn print(&self, context: &Context, list: &v1::WaitingList) -> Outcome {
        list.unreadable.iter().for_each(|source| output::remark("warning", source));
        if self.count {
            return output::line(&list.items.len().to_string());
        } else if context.json {
            return super::elsewhere::json(context, list.items.iter().map(to_json)).await;
        } else if list.items.is_empty() {
            return output::line("Nothing is waiting on you.");
        }
        let hosts: Vec<&str> = list.items.iter().map(|item| item.host.as_str()).collect();
        super::elsewhere::away(context, &hosts).await?;
        let row = |item: &v1::WaitingItem| {
            let is_calm = item.kind() == WaitingKind::Finished;
            vec![
                (item.id.clone(), Tone::Quiet),
                (item.kind().word().to_owned(), if is_calm { Tone::Plain } else { Tone::Doubtful }),
                (
                    if item.host == lumbridge_api::LOCAL_HOST || item.host == item.source {
                        item.source.clone()
                    } else {
                        format!("{} on {}", item.source, item.host)
                    },
                    Tone::Plain,
                ),
                (item.title.clone(), Tone::Plain),
                (how(item), Tone::Quiet),
            ]
        };
        output::table(
            &["ID", "KIND", "FROM", "WHAT", "ANSWER"],
            list.items.iter().map(row).collect(),
        )?;
        for item in &list.items {
            let more: String = particulars(item).iter().map(|it| format!("\n    {it}")).collect();
            if !more.is_empty() {
                output::line(&format!("\n{}{more}", output::tint(&item.id, Tone::Quiet)))?;
            }
        }
        Ok(())
    }

    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        if !self.follow {
            return self.print(context, &list(context).await?).await;
        }
        let lists = watch::follow(client.clone(), |api| async move {
            api.waiting().watch(v1::ListWaitingRequest {}).await
        });
        let (mut lists, mut last) = (std::pin::pin!(lists), None::<v1::WaitingList>);
        while let Some(list) = lists.next().await {
            let list = match list {
                Ok(list) => list,
                Err(problem) if problem.kind == ProblemKind::Unreachable => continue,
                Err(problem) => return Err(problem.into()),
            };
            let is_same = |last: &v1::WaitingList| {
                *last == list || self.count && last.items.len() == list.items.len()
            };
            if !last.as_ref().is_some_and(is_same) {
                if last.is_some() && !(self.count || context.json) {
                    output::line("")?;
                }
                self.print(context, &list).await?;
            }
            last = Some(list);
        }
        Ok(())
    }
}

impl Answer {
    pub async fn run(self, context: &Context) -> Outcome {
        let answer = self.option.map(Given::Option).or(self.text.map(Given::Text));
        let answer = Some(answer.unwrap_or(Given::Allow(self.allow && !self.deny)));
        let request =
            v1::AnswerWaitingRequest { request_id: context.request_id(), item: self.id, answer };
        context
            .connect()
            .await?
            .call(request, async |api, it| api.waiting().answer(it).await)
            .await?;
        context.done()
    }
}
