//! Tells the user that the database was set aside, until they dismiss it.

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use lumbridge_api::{LOCAL_HOST, v1};
use lumbridge_core::{HostId, Problem};
use lumbridge_home::{Home, durable};
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;

use super::swap::UNSEEN;
use crate::store::{Receipt, Store};
use crate::waiting::{Answer, Source, id_for, options};

/// Clones share everything.
#[derive(Clone)]
pub struct Notices {
    store: Store,
    /// Each with its file.
    unseen: Arc<watch::Sender<Vec<(PathBuf, v1::WaitingItem)>>>,
}

fn read(file: PathBuf, host_id: &HostId) -> Option<(PathBuf, v1::WaitingItem)> {
    let text = std::fs::read_to_string(&file).ok()?;
    let (title, detail) = text.split_once('\n')?;
    let at = file.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    let item = v1::WaitingItem {
        id: id_for('d', &format!("{host_id}{title}")),
        kind: v1::WaitingKind::Warning.into(),
        title: title.into(),
        detail: detail.trim().into(),
        host_id: host_id.to_string(),
        host: LOCAL_HOST.into(),
        source: "database".into(),
        at: at.as_millis() as i64,
        options: options(&[("dismiss", "Dismiss")]),
        ..Default::default()
    };
    Some((file, item))
}

impl Notices {
    pub fn load(home: &Home, store: Store) -> Self {
        let folders = home.set_aside().read_dir().into_iter().flatten().flatten();
        let unseen = folders.filter_map(|it| read(it.path().join(UNSEEN), store.host_id()));
        Self { unseen: Arc::new(watch::Sender::new(unseen.collect())), store }
    }

    /// Each with the way to dismiss it.
    pub fn problems(&self) -> Vec<Problem> {
        let problem = |v1::WaitingItem { id, title, detail, .. }| {
            Problem::refused(title.replacen("The", "the", 1)).hint(format!(
                "{detail}. `lumbridge answer {id} --option dismiss` ends this warning"
            ))
        };
        self.items().into_iter().map(problem).collect()
    }

    /// For every command to print.
    pub fn warnings(&self) -> Vec<String> {
        let warning = |problem: Problem| format!("{problem}; `lumbridge doctor` says more");
        self.problems().into_iter().map(warning).collect()
    }
}

#[tonic::async_trait]
impl Source for Notices {
    fn items(&self) -> Vec<v1::WaitingItem> {
        self.unseen.borrow().iter().map(|(_, item)| item.clone()).collect()
    }

    fn changes(&self) -> BoxStream<'static, ()> {
        WatchStream::new(self.unseen.subscribe()).map(drop).boxed()
    }

    async fn answer(
        &self,
        item: &v1::WaitingItem,
        _: Answer,
        receipt: &Receipt,
    ) -> Result<bool, Problem> {
        let found = self.unseen.borrow().iter().find(|(_, it)| it.id == item.id).cloned();
        let Some((file, _)) = found else { return Ok(false) };
        let rename = || {
            std::fs::rename(&file, file.with_file_name("why.txt"))?;
            durable::sync_entry(&file)
        };
        tokio::task::block_in_place(rename)
            .map_err(|error| Problem::io(format!("rename {}", file.display()), &error))?;
        self.unseen.send_modify(|unseen| unseen.retain(|(_, it)| it.id != item.id));
        self.store.record_after(receipt, v1::AnswerWaitingResponse {}).await;
        Ok(true)
    }
}
