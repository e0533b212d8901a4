//! `lumbridge stop`.

use lumbridge_client::halt;
use lumbridge_core::Problem;
use lumbridge_core::text::{count, one_line};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output;

#[derive(clap::Args)]
pub struct Stop {
    /// Lift the halt
    #[arg(long)]
    clear: bool,
}

impl Stop {
    pub async fn run(self, context: &Context) -> Outcome {
        let client = context.connect().await?;
        let hosts = output::with_progress(
            "Telling each host",
            halt::set(client, !self.clear, context.request_id()),
        )
        .await;
        let (mut reached, mut missed, mut interrupted) = (Vec::new(), Vec::new(), 0);
        for (host, outcome) in &hosts {
            let response = match outcome {
                Ok(response) => response,
                Err(problem) => {
                    output::remark("warning", &format!("{host}: {problem}"));
                    missed.push(host.as_str());
                    continue;
                }
            };
            response
                .warnings
                .iter()
                .for_each(|it| output::remark("warning", &format!("{host}: {it}")));
            interrupted += response.interrupted as usize;
            reached.push(json!({ "host": host, "ended": response.ended, "interrupted": response.interrupted }));
            let ended = count(response.ended as usize, "unattended run");
            let said = if self.clear {
                "the halt is lifted".into()
            } else {
                format!("halted, and {ended} ended")
            };
            if !context.json {
                output::line(&one_line(&format!("{host}: {said}.")))?;
            }
        }
        if context.json {
            output::json(
                &json!({ "halted": !self.clear, "reached": reached, "not_reached": missed }),
            )?;
        }
        if !self.clear && !reached.is_empty() {
            output::remark("hint", "it holds until `lumbridge stop --clear`");
        } else if interrupted > 0 {
            let jobs = count(interrupted, "job");
            output::remark(
                "hint",
                &format!(
                    "the halt blocked {jobs}; `lumbridge job requeue --all` goes on with those that are stuck"
                ),
            );
        }
        if missed.is_empty() {
            return Ok(());
        }
        let problem = Problem::refused(format!("not reached: {}", missed.join(", ")));
        Err(problem.hint("nothing is known to have changed there; run this again once `lumbridge host ls` shows it ready").into())
    }
}
