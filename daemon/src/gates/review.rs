//! The review gates: an unattended agent in the throw-away checkout, whose last message is its verdict.

use std::time::Duration;

use lumbridge_api::v1::{self, transcript_entry::Content};
use lumbridge_conversation::AttemptState;
use lumbridge_core::access::Role;
use lumbridge_core::{AttemptId, ConversationId, Problem, text};
use lumbridge_gates::review::{self, Candidate, MAX_DIFF_BYTES, Subject, Verdict};
use lumbridge_gates::shorten;
use lumbridge_harness::Manifest;

use super::Gates;
use super::record::{Judgement, Run, Verify};
use super::worker::{Ended, Trial};
use crate::clock;
use crate::conversations::{Agent, Commission};
use crate::rpc::blocking;

/// A new runtime has yet to read what the reviewer said while none ran.
const CATCHING_UP: Duration = Duration::from_secs(2);
/// Of the end of its transcript, which is kept as evidence.
const KEPT_ENTRIES: u32 = 200;
const KEPT_ENTRY_BYTES: usize = 8 << 10;

fn candidate(manifest: &Manifest) -> Candidate {
    let provider = if manifest.provider.is_empty() { &manifest.name } else { &manifest.provider };
    Candidate { harness: manifest.name.clone(), provider: provider.clone() }
}

fn plain(entries: &[v1::TranscriptEntry]) -> String {
    let line = |entry: &v1::TranscriptEntry| match entry.content.as_ref()? {
        Content::Agent(message) => Some(message.text.clone()),
        Content::ToolCall(call) => Some(format!("[{}]", call.title)),
        Content::Notice(notice) => Some(format!("[{notice}]")),
        _ => None,
    };
    let all =
        entries.iter().filter_map(line).map(|it| shorten(it.trim(), KEPT_ENTRY_BYTES) + "\n\n");
    all.collect::<String>().chars().filter(|&it| it == '\n' || !text::is_unsafe(it)).collect()
}

impl Gates {
    /// When every one that could be asked has been, the first one's trouble is the gate's.
    async fn reviewer(&self, trial: &Trial<'_>) -> Result<String, Problem> {
        let (subject, unable) = (&trial.subject, trial.live.record.borrow().unable.clone());
        let is_untried = |name: &String| unable.iter().all(|(tried, _)| tried != name);
        let chosen = match self.choices(&subject.project_id)?.reviewer() {
            Some(chosen) => Some(chosen).filter(is_untried),
            None => self.best_reviewer(subject, is_untried).await,
        };
        chosen.ok_or_else(|| match unable.into_iter().next() {
            Some((_, problem)) => problem,
            None => Problem::not_found("no agent is installed that could review it")
                .hint("`lumbridge agent harnesses` says how to install one"),
        })
    }

    async fn best_reviewer(
        &self,
        subject: &Verify,
        is_untried: impl Fn(&String) -> bool,
    ) -> Option<String> {
        let (mut able, mut author) = (Vec::new(), candidate(&Manifest::bare(&subject.author)));
        for manifest in self.harnesses.all().await {
            if manifest.name == subject.author {
                author = candidate(&manifest);
            }
            if is_untried(&manifest.name)
                && self.harnesses.unattended_form(&manifest, &subject.caller_env).await.is_some()
            {
                able.push(candidate(&manifest));
            }
        }
        let mut fresh = able.clone();
        fresh.retain(|it| self.usage.spent_until(&it.harness).is_none());
        review::choose(&author, &fresh).or(able.first()).map(|it| it.harness.clone())
    }

    async fn briefing(&self, subject: &Verify, focus: &str) -> Result<String, Problem> {
        let diff = ["diff-tree", "-r", "--patch-with-stat", "--find-renames"];
        let diff = self.git(&subject.project_id).await?.call(diff).args(subject.range());
        let diff = blocking(move || diff.take(MAX_DIFF_BYTES).output()).await??;
        let diff = if diff.truncated { diff.stdout } else { diff.checked()?.stdout };
        let Verify { title, prompt, summary, base_commit: base, commit, .. } = subject;
        let diff = &String::from_utf8_lossy(&diff);
        Ok(review::prompt(focus, &Subject { title, prompt, summary, base, commit, diff }))
    }

    pub(super) async fn review(
        &self,
        trial: &mut Trial<'_>,
        focus: &str,
    ) -> Result<Ended, Problem> {
        let Trial { subject, gate, run, .. } = &*trial;
        let prepare = async {
            Ok::<_, Problem>((self.reviewer(trial).await?, self.briefing(subject, focus).await?))
        };
        let Some((harness, prompt)) = self.unless_cut(trial.live, prepare).await.transpose()?
        else {
            return Ok(Ended::CutShort);
        };
        let request = v1::StartAgentRequest {
            request_id: format!("review in {}", run.checkout()),
            harness,
            cwd: trial.folder.to_string_lossy().into(),
            name: format!("{}: {}", shorten(&subject.title, 50), gate.name),
            prompt,
            sandbox: Some(true),
            resend_after_limit: Some(false),
            caller_env: subject.caller_env.clone(),
            ..Default::default()
        };
        let id = ConversationId::stored(run.id.as_str());
        let commission = Commission { id, role: Some(Role::Reviewer), unattended: true };
        // This is not cut short, or the agent could start after a halt had looked for it.
        let started = self.conversations.start_for(request, commission).await?;
        let Some(agent) = self.conversations.get(&started.conversation_id) else {
            return Ok(Ended::Lost);
        };

        let spent = clock::now_millis() - run.started_at.unwrap_or_default();
        let (limit, spent) = (gate.timeout(), Duration::from_millis(spent.max(0).unsigned_abs()));
        let left = limit.saturating_sub(spent).max(CATCHING_UP);
        let attempt = AttemptId::stored(started.attempt_id);
        let ended = tokio::time::timeout(left, self.conversations.attempt_ended(&agent, &attempt));
        let Some(ended) = self.unless_cut(trial.live, ended).await else {
            return Ok(Ended::CutShort);
        };

        let (entries, described) =
            (self.conversations.latest(&agent, KEPT_ENTRIES).await?, agent.describe());
        let (who, said) = (&described.harness, plain(&entries));
        trial.evidence.extend((!said.is_empty()).then(|| ("transcript.txt".into(), said.into())));
        let Ok(attempt) = ended else {
            let summary = format!("{who} gave no verdict within {} s", limit.as_secs());
            return Ok(Judgement::Failed(summary, String::new()).into());
        };
        match attempt? {
            it if it.state == AttemptState::Completed => Ok(judge(who, &entries, trial).into()),
            it if matches!(it.state, AttemptState::Failed | AttemptState::Queued) => {
                Ok(Ended::Unable(who.clone(), trouble(&agent, &described, &it.evidence.detail)))
            }
            _ => Ok(Ended::Lost),
        }
    }

    /// Its transcript is among the evidence by now.
    pub(super) async fn dismiss_reviewer(&self, run: &Run) {
        if let Some(agent) = self.conversations.get(run.id.as_str())
            && let Err(problem) = self.conversations.dispose_of(agent).await
        {
            tracing::warn!(conversation = %run.id, "cannot remove a reviewer: {problem}");
        }
    }
}

/// An agent that is logged out, out of quota or broken says nothing of the commit.
fn trouble(agent: &Agent, described: &v1::Conversation, detail: &str) -> Problem {
    let known = agent.read(|record| record.conversation.trouble.clone());
    let reasons = [known.as_ref().map_or("", |it| &it.message), detail];
    let reason = reasons.into_iter().find(|it| !it.is_empty()).unwrap_or("it ended at once");
    let other = "`lumbridge project set P reviewer HARNESS` chooses another";
    let hint = known.as_ref().and_then(|it| it.hint.as_ref());
    Problem::refused(format!("{} could not review it: {}", described.harness, shorten(reason, 300)))
        .hint(hint.map_or(other.to_owned(), |hint| format!("{hint}; or {other}")))
}

fn judge(who: &str, entries: &[v1::TranscriptEntry], trial: &mut Trial<'_>) -> Judgement {
    let last = entries.iter().rev().find_map(|entry| match &entry.content {
        Some(Content::Agent(message)) if !message.text.trim().is_empty() => Some(&*message.text),
        _ => None,
    });
    let verdict = match Verdict::find(last.unwrap_or_default()) {
        Ok(verdict) => verdict,
        Err(fault) => {
            let advice =
                "This says nothing of your work. Look it over, and report it complete again.";
            return Judgement::Failed(format!("{who} reviewed it, but {fault}"), advice.into());
        }
    };
    trial
        .evidence
        .extend(serde_json::to_vec_pretty(&verdict).map(|json| ("verdict.json".into(), json)));
    let unable: Vec<String> =
        trial.live.record.borrow().unable.iter().map(|it| it.0.clone()).collect();
    let who = if unable.is_empty() {
        who.to_owned()
    } else {
        format!("{who} ({} could not)", unable.join(", "))
    };
    let summary = match verdict.summary.trim() {
        "" => format!("{who} gave no reason"),
        summary => format!("{who}: {summary}"),
    };
    if verdict.passes() {
        Judgement::Passed(summary)
    } else {
        Judgement::Failed(summary, verdict.findings())
    }
}
