//! Tells the user of each new item once: on the desktop, and through their own command.

use std::collections::HashSet;
use std::process::Stdio;
use std::time::Duration;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use tokio::process::Command;
use tokio::sync::mpsc;

use crate::conversations::Conversations;
use crate::sessions::Variables;
use crate::store::{Store, problem};

/// With more waiting to be announced, the rest are offered again at the list's next change.
const BACKLOG_ITEMS: usize = 256;
/// A notifier or command that takes longer is ended.
const PATIENCE: Duration = Duration::from_secs(30);
/// At most this many run at once.
const PARALLEL: usize = 8;

pub struct Announcer {
    /// Those in the list that have been passed on. The database knows those of earlier runtimes.
    offered: HashSet<String>,
    /// Each with whether it is in focus.
    items: mpsc::Sender<(v1::WaitingItem, bool)>,
}

impl Announcer {
    pub fn start(store: Store, conversations: Conversations) -> Self {
        use futures_util::StreamExt;
        let (items, received) = mpsc::channel::<(v1::WaitingItem, bool)>(BACKLOG_ITEMS);
        let each = move |(item, in_focus): (v1::WaitingItem, bool)| {
            let (store, conversations) = (store.clone(), conversations.clone());
            async move {
                match is_first_time(&store, &item.id).await {
                    Ok(true) if !in_focus => announce(&conversations, &item).await,
                    Ok(_) => {}
                    Err(problem) => tracing::warn!("not announcing {}: {problem}", item.id),
                }
            }
        };
        tokio::spawn(
            tokio_stream::wrappers::ReceiverStream::new(received)
                .for_each_concurrent(PARALLEL, each),
        );
        Self { offered: HashSet::new(), items }
    }

    pub fn offer(
        &mut self,
        items: &[v1::WaitingItem],
        in_focus: impl Fn(&v1::WaitingItem) -> bool,
    ) {
        self.offered.retain(|id| items.iter().any(|item| item.id == *id));
        for item in items {
            if !self.offered.contains(&item.id)
                && self.items.try_send((item.clone(), in_focus(item))).is_ok()
            {
                self.offered.insert(item.id.clone());
            }
        }
    }
}

/// Committed before anything is shown, so that a crash repeats nothing. An item that was answered
/// meanwhile has a row too.
async fn is_first_time(store: &Store, id: &str) -> Result<bool, Problem> {
    let query = sqlx::query("INSERT OR IGNORE INTO waiting_items (id) VALUES (?)").bind(id);
    Ok(query.execute(store.pool()).await.map_err(problem)?.rows_affected() == 1)
}

async fn announce(conversations: &Conversations, item: &v1::WaitingItem) {
    let (sessions, settings) = (&conversations.sessions, conversations.settings.load());
    let (config, desktop) = (&settings.config.waiting, sessions.desktop());
    let has_desktop = cfg!(target_os = "macos") || !desktop.is_empty();
    let notifier = (config.notifications && has_desktop).then(|| notifier(item));
    let own = config
        .command
        .as_deref()
        .filter(|text| !text.is_empty())
        .map(|text| own_command(text, item));
    if notifier.is_some() || own.is_some() {
        let variables = sessions.user_environment(&desktop, |_| false).await;
        futures_util::future::join_all(
            [notifier, own].into_iter().flatten().map(|it| run(it, &variables)),
        )
        .await;
    }
}

fn notifier(item: &v1::WaitingItem) -> Command {
    if cfg!(target_os = "macos") {
        const SCRIPT: &str = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        let mut command = Command::new("osascript");
        command.args(["-e", SCRIPT, "--", &item.source, &item.title]);
        return command;
    }
    // The body is read as markup, and notify-send expands backslashes in it.
    let body = item.title.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut command = Command::new("notify-send");
    command.args(["--app-name=Lumbridge", "--", &item.source, &body.replace('\\', "\\\\")]);
    command
}

/// The item reaches it only as variables, so nothing that an agent wrote is read by the shell.
fn own_command(text: &str, item: &v1::WaitingItem) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", text]).envs([
        ("LUMBRIDGE_WAITING_ID", item.id.as_str()),
        ("LUMBRIDGE_WAITING_KIND", item.kind().word()),
        ("LUMBRIDGE_WAITING_TITLE", &item.title),
        ("LUMBRIDGE_WAITING_SOURCE", &item.source),
        ("LUMBRIDGE_WAITING_CONVERSATION", &item.conversation_id),
    ]);
    command
}

async fn run(mut command: Command, variables: &Variables) {
    let name = command.as_std().get_program().display().to_string();
    command.envs(variables).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    match tokio::time::timeout(PATIENCE, command.kill_on_drop(true).status()).await {
        Ok(Ok(status)) if status.success() => {}
        Ok(Ok(status)) => tracing::warn!("{name} failed to announce a waiting item: {status}"),
        Ok(Err(error)) => tracing::warn!("cannot run {name} to announce a waiting item: {error}"),
        Err(_) => tracing::warn!("{name} took too long to announce a waiting item"),
    }
}
