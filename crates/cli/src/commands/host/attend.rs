//! Follows one host while something is done to it, and puts ssh's questions to the user.

use std::io::{self, IsTerminal};
use std::pin::Pin;
use std::time::{Duration, Instant};

use futures_util::future::{FutureExt, LocalBoxFuture};
use futures_util::{Stream, StreamExt};
use indicatif::ProgressBar;
use lumbridge_api::v1;
use lumbridge_client::{Client, watch};
use lumbridge_core::text::one_line;
use lumbridge_core::{Problem, ProblemKind};

use super::prompt;
use crate::failure::Failure;

const PROGRESS_AFTER: Duration = Duration::from_secs(1);
const RESTART_PATIENCE: Duration = Duration::from_secs(10);
const SPIN_EVERY: Duration = Duration::from_millis(100);

/// The id of a question, and the reading of its answer.
type Asking = (String, LocalBoxFuture<'static, Result<Option<String>, Failure>>);

pub struct Attendant {
    client: Client,
    name: String,
    changes: Pin<Box<dyn Stream<Item = Result<v1::HostChanges, Problem>>>>,
    /// Nothing until it has been added.
    host: Option<v1::Host>,
    /// Since when the runtime has not answered, and why.
    away: Option<(Instant, Problem)>,
    asking: Option<Asking>,
    last_asked: String,
    spinner: Option<ProgressBar>,
    quiet_until: Instant,
}

impl Attendant {
    /// Returns once the runtime knows that someone is here.
    pub async fn new(client: &Client, name: &str) -> Result<Self, Failure> {
        let request = v1::WatchHostsRequest {
            answers_questions: io::stdin().is_terminal(),
            answers_only_for: name.into(),
        };
        let changes = watch::follow(client.clone(), move |api| {
            let request = request.clone();
            async move { api.hosts().watch(request).await }
        });
        let mut attendant = Self {
            client: client.clone(),
            name: name.into(),
            changes: Box::pin(changes),
            host: None,
            away: None,
            asking: None,
            last_asked: String::new(),
            spinner: None,
            quiet_until: Instant::now() + PROGRESS_AFTER,
        };
        if let Some(snapshot) = attendant.changes.next().await {
            attendant.hear(snapshot)?;
        }
        Ok(attendant)
    }

    /// Waits for the outcome of the try that `begun` shows under way.
    pub async fn settled(&mut self, begun: &v1::Host) -> Result<v1::Host, Failure> {
        let has_settled = |host: &v1::Host| {
            host.settled_generation >= begun.generation && host.state() != v1::HostState::Connecting
        };
        loop {
            if let Some(host) = self.host.clone().filter(has_settled) {
                (self.spinner, self.asking) = (None, None);
                return Ok(host);
            }
            if let Some(answer) = self.turn().await? {
                self.send(answer).await?;
            }
        }
    }

    pub async fn during<T>(
        &mut self,
        work: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Failure> {
        let mut work = std::pin::pin!(work);
        loop {
            let answer = tokio::select! {
                outcome = &mut work => {
                    (self.spinner, self.asking) = (None, None);
                    return Ok(outcome?);
                }
                answer = self.turn() => answer?,
            };
            if let Some(answer) = answer {
                self.send(answer).await?;
            }
        }
    }

    /// Waits for one thing to happen. Returns an answer, if that was it.
    async fn turn(&mut self) -> Result<Option<v1::AnswerHostRequest>, Failure> {
        let is_spinning = self.asking.is_none() && io::stderr().is_terminal();
        let typed = async {
            match &mut self.asking {
                Some((_, typed)) => typed.await,
                None => std::future::pending().await,
            }
        };
        let gone = async {
            let Some((since, problem)) = &self.away else { return std::future::pending().await };
            tokio::time::sleep_until((*since + RESTART_PATIENCE).into()).await;
            problem.clone()
        };
        tokio::select! {
            problem = gone => return Err(problem.into()),
            Some(changes) = self.changes.next() => self.hear(changes)?,
            () = tokio::time::sleep(SPIN_EVERY), if is_spinning => self.spin(),
            typed = typed => {
                let (question_id, _) = self.asking.take().unzip();
                self.quiet_until = Instant::now() + PROGRESS_AFTER;
                let (host, question_id, typed) = (self.name.clone(), question_id.unwrap_or_default(), typed?);
                let (decline, text) = (typed.is_none(), typed.unwrap_or_default());
                return Ok(Some(v1::AnswerHostRequest { host, question_id, text, decline }));
            }
        }
        Ok(None)
    }

    async fn send(&self, answer: v1::AnswerHostRequest) -> Result<(), Problem> {
        match self.client.call(answer, async |api, answer| api.hosts().answer(answer).await).await {
            // It was answered in the window, or ssh has given up. The host's state will say.
            Err(problem) if problem.kind == ProblemKind::Refused => Ok(()),
            sent => sent.map(drop),
        }
    }

    fn hear(&mut self, changes: Result<v1::HostChanges, Problem>) -> Result<(), Problem> {
        let changes = match changes {
            Err(problem) if problem.kind == ProblemKind::Unreachable => {
                let since = self.away.take().map_or_else(Instant::now, |(since, _)| since);
                self.away = Some((since, problem));
                return Ok(());
            }
            changes => changes?,
        };
        self.away = None;
        if self.host.as_ref().is_some_and(|host| changes.removed_ids.contains(&host.id)) {
            return Err(Problem::not_found(format!("\"{}\" has been forgotten", self.name))
                .hint("`lumbridge host ls` lists the rest"));
        }
        let Some(host) = changes.changed.into_iter().find(|host| host.name == self.name) else {
            return Ok(());
        };
        let question = host.question.clone().filter(|_| io::stdin().is_terminal());
        self.host = Some(host);
        self.asking.take_if(|(id, _)| question.as_ref().is_none_or(|question| question.id != *id));
        if let Some(question) = question.filter(|question| question.id != self.last_asked) {
            (self.last_asked, self.spinner) = (question.id.clone(), None);
            self.asking = Some((question.id.clone(), ask(question).boxed_local()));
        }
        self.spin();
        Ok(())
    }

    fn spin(&mut self) {
        if self.asking.is_some() || !io::stderr().is_terminal() || Instant::now() < self.quiet_until
        {
            return;
        }
        let spinner = self.spinner.get_or_insert_with(|| {
            ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear)
        });
        spinner.set_message(match &self.host {
            Some(host) if host.installing => one_line(&host.progress),
            host => {
                let said = host.as_ref().map(|host| one_line(&host.progress)).unwrap_or_default();
                format!("Connecting to {}  {said}", self.name)
            }
        });
        spinner.tick();
    }
}

/// Nothing declines.
async fn ask(question: v1::HostQuestion) -> Result<Option<String>, Failure> {
    let text = question.text.lines().map(one_line).collect::<Vec<_>>().join("\n");
    match question.kind() {
        v1::HostQuestionKind::Notice => {
            crate::output::remark("ssh", &text);
            std::future::pending().await
        }
        v1::HostQuestionKind::Confirm => prompt::line(&text, false).await,
        v1::HostQuestionKind::Secret | v1::HostQuestionKind::Unspecified => {
            prompt::line(&text, true).await
        }
    }
}
