//! Carries ssh's questions to whoever is there to answer them.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use lumbridge_api::v1;
use lumbridge_core::{Problem, RequestId};
use lumbridge_home::executables;
use lumbridge_remote::question::{self, Kind, Question};
use lumbridge_remote::supervisor::Event;
use lumbridge_remote::{Cause, Fault};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{oneshot, watch};
use tokio_util::task::AbortOnDropHandle;

use super::Hosts;
use super::carrier::Status;
use super::entry::Entry;
use crate::sessions::Variables;

/// For each client that answers: the id or name of its one host, or nothing for all.
#[derive(Clone, Default)]
pub struct Attendants(watch::Sender<Vec<String>>);

impl Attendants {
    pub fn attends_all(&self) -> bool {
        self.0.borrow().iter().any(String::is_empty)
    }
}

/// Its client answers until this is dropped.
pub struct Attendance(Attendants, String);

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.0.send_modify(|all| {
            all.iter().position(|host| *host == self.1).map(|index| all.swap_remove(index));
        });
    }
}

/// One command's socket. It closes when this is dropped.
pub struct Questions {
    socket: PathBuf,
    _listening: AbortOnDropHandle<()>,
}

impl Drop for Questions {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.socket);
    }
}

/// Takes a question off its host, however the asking ends.
struct Shown<'a>(&'a Hosts, &'a Entry);

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.0.change(self.1, |live| live.question = None);
    }
}

enum Outcome {
    Answered(String),
    Declined,
    NobodyThere,
    /// ssh no longer wants to know.
    Withdrawn,
}

impl Hosts {
    /// `only` may name a host that is about to be added.
    pub(super) fn attend(&self, only: &str) -> Attendance {
        let host = self.find(only).map_or(only.to_owned(), |host| host.name);
        self.attendants.0.send_modify(|all| all.push(host.clone()));
        // A client for one host is about to connect it itself.
        if host.is_empty() {
            self.all().iter().for_each(|entry| drop(self.step(entry, Event::Attended)));
        }
        Attendance(self.attendants.clone(), host)
    }

    /// Listens for one command's questions, and adds the variables that send them here.
    pub(super) fn take_questions(
        &self,
        entry: &Arc<Entry>,
        status: &watch::Sender<Status>,
        variables: &mut Variables,
    ) -> io::Result<Questions> {
        let socket = self.home.question_socket(RequestId::generate().as_str())?;
        let listener = UnixListener::bind(&socket)?;
        variables.insert("SSH_ASKPASS".into(), self.home.run().join(question::PROGRAM).into());
        variables.insert("SSH_ASKPASS_REQUIRE".into(), "force".into());
        variables.insert(question::SOCKET_VARIABLE.into(), socket.clone().into());
        // Before 8.4, ssh asks this way only if there is a display.
        variables.entry("DISPLAY".into()).or_insert("none".into());
        let (hosts, entry, status) = (self.clone(), entry.clone(), status.clone());
        let listening = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let _ = hosts.relay(&entry, stream, &status).await;
            }
        });
        Ok(Questions { socket, _listening: AbortOnDropHandle::new(listening) })
    }

    /// Clears away what a killed runtime left, and gives `lumbridge` the name by which it asks.
    pub(super) fn prepare_questions(&self) {
        let files = std::fs::read_dir(self.home.run()).into_iter().flatten().flatten();
        let sockets = files
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|end| end == "ask"));
        sockets.for_each(|socket| drop(std::fs::remove_file(socket)));
        let link = self.home.run().join(question::PROGRAM);
        let program = executables::folder().unwrap_or_default().join(executables::CLI);
        if link.read_link().is_ok_and(|target| target == program) {
            return;
        }
        let _ = std::fs::remove_file(&link);
        if let Err(error) = std::os::unix::fs::symlink(program, link) {
            tracing::warn!("ssh will not be able to ask questions: {error}");
        }
    }

    async fn relay(
        &self,
        entry: &Entry,
        stream: UnixStream,
        status: &watch::Sender<Status>,
    ) -> io::Result<()> {
        let (mut stream, mut bytes) = (BufReader::new(stream), Vec::new());
        (&mut stream).take(question::MAX_QUESTION_BYTES + 1).read_until(0, &mut bytes).await?;
        bytes.pop();
        let question = Question::parse(&bytes);
        status.send_modify(|status| status.asking = true);
        let outcome = tokio::select! {
            outcome = self.ask(entry, &question) => outcome,
            _ = stream.read_u8() => Outcome::Withdrawn,
        };
        status.send_modify(|status| {
            status.asking = false;
            match (&outcome, question.is_from_server()) {
                (Outcome::NobodyThere, true) => {
                    status.given_up = Some(status.heard.needs_answer(&question))
                }
                (Outcome::NobodyThere, false) if question.kind != Kind::Notice => {
                    status.heard.unanswered = Some(question.clone());
                }
                (Outcome::Declined, true) => {
                    let message = format!("authentication was declined: {}", question.text);
                    status.given_up = Some(Fault::new(Cause::Authentication, message));
                }
                _ => {}
            }
        });
        match outcome {
            Outcome::Answered(text) => {
                stream.write_all(&[&[question::ANSWERED], text.as_bytes()].concat()).await
            }
            // ssh is kept waiting until it is ended, or it would send an empty answer.
            _ if status.borrow().given_up.is_some() => stream.read_u8().await.map(drop),
            _ => Ok(()),
        }
    }

    async fn ask(&self, entry: &Entry, question: &Question) -> Outcome {
        let name = entry.live().profile.name.clone();
        let mut attendants = self.attendants.0.subscribe();
        let nobody = async {
            let is_for_it = |host: &String| host.is_empty() || *host == name;
            drop(attendants.wait_for(|all| !all.iter().any(is_for_it)).await);
        };
        let answer = async {
            let _turn = entry.asking.lock().await;
            let kind = match question.kind {
                Kind::Secret => v1::HostQuestionKind::Secret,
                Kind::Confirm => v1::HostQuestionKind::Confirm,
                Kind::Notice => v1::HostQuestionKind::Notice,
            };
            let id = RequestId::generate().to_string();
            let shown = v1::HostQuestion { id, kind: kind.into(), text: question.text.clone() };
            let (sender, answer) = oneshot::channel();
            self.change(entry, |live| live.question = Some((shown, sender)));
            let _shown = Shown(self, entry);
            answer.await.ok().flatten().map_or(Outcome::Declined, Outcome::Answered)
        };
        tokio::select! {
            biased;
            () = nobody => Outcome::NobodyThere,
            outcome = answer => outcome,
        }
    }

    pub(super) fn answer_question(&self, request: v1::AnswerHostRequest) -> Result<(), Problem> {
        if request.text.len() > question::MAX_ANSWER_BYTES
            || request.text.contains(['\n', '\r', '\0'])
        {
            let message =
                format!("an answer is one line of at most {} bytes", question::MAX_ANSWER_BYTES);
            return Err(Problem::invalid(message).hint("answer again"));
        }
        let entry = self.entry(&request.host)?;
        let asked = self.change(&entry, |live| {
            live.question.take_if(|(asked, _)| asked.id == request.question_id)
        });
        let (_, sender) = asked.ok_or_else(|| {
            Problem::refused("ssh no longer asks that")
                .hint("`lumbridge host ls` shows how the host stands")
        })?;
        let _ = sender.send((!request.decline).then_some(request.text));
        Ok(())
    }
}
