//! A project's jobs, followed and laid out away from the window's thread.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use lumbridge_api::v1::{self, JobState};
use lumbridge_client::{Client, watch};
use lumbridge_core::Problem;

use super::graph::{Rails, lay_out};

/// Changes that have arrived together are laid out once.
const AT_ONCE: usize = 256;

#[derive(Default)]
pub struct Jobs {
    /// Oldest first.
    pub all: Vec<Arc<v1::Job>>,
    /// Each has an index into `all`.
    pub rows: Vec<(usize, Rails)>,
    /// How many of the gutter's columns are in use.
    pub columns: u8,
    places: HashMap<String, usize>,
}

impl Jobs {
    fn new(all: &[Arc<v1::Job>], places: &HashMap<String, usize>, hides_done: bool) -> Self {
        let is_shown = |index: &usize| !hides_done || all[*index].state() != JobState::Done;
        let shown: Vec<usize> = (0..all.len()).filter(is_shown).collect();
        let place = |id: &String| shown.binary_search(places.get(id)?).ok();
        let after = |&index: &usize| all[index].after.iter().filter_map(place).collect();
        let rows = lay_out(&shown.iter().map(after).collect::<Vec<_>>());
        Self {
            columns: rows.iter().map(|(_, rails)| rails.column + 1).max().unwrap_or(1),
            rows: rows.into_iter().map(|(job, rails)| (shown[job], rails)).collect(),
            all: all.to_vec(),
            places: places.clone(),
        }
    }

    pub fn get(&self, id: &str) -> Option<&Arc<v1::Job>> {
        self.all.get(*self.places.get(id)?)
    }

    pub fn row_of(&self, id: &str) -> Option<usize> {
        let place = self.places.get(id)?;
        self.rows.iter().position(|(index, _)| index == place)
    }

    /// The id of the only job with this title. Anything else is left for the runtime to look up.
    pub fn id_of(&self, title: &str) -> String {
        let mut same = self.all.iter().filter(|job| job.title == title);
        same.next().filter(|_| same.next().is_none()).map_or(title, |job| &job.id).to_owned()
    }
}

pub fn follow(
    client: Client,
    project_id: String,
    hides_done: bool,
) -> impl Stream<Item = Result<Arc<Jobs>, Problem>> {
    let changes =
        watch::follow(client, |api| async move { api.jobs().watch(v1::WatchJobsRequest {}).await });
    let (mut all, mut places) = (Vec::<Arc<v1::Job>>::new(), HashMap::<String, usize>::new());
    changes.ready_chunks(AT_ONCE).filter_map(move |chunk| {
        let mut news = None;
        for changes in chunk {
            let Ok(changes) = changes.map_err(|problem| news = Some(Err(problem))) else {
                continue;
            };
            if changes.snapshot || changes.removed_ids.iter().any(|id| places.contains_key(id)) {
                changes.removed_ids.iter().for_each(|id| _ = places.remove(id));
                all.retain(|job| !changes.snapshot && places.contains_key(&job.id));
                places = all.iter().enumerate().map(|(at, job)| (job.id.clone(), at)).collect();
                news = Some(Ok(()));
            }
            for job in changes.changed.into_iter().filter(|job| job.project_id == project_id) {
                match places.get(&job.id) {
                    Some(&place) => all[place] = Arc::new(job),
                    None => {
                        places.insert(job.id.clone(), all.len());
                        all.push(Arc::new(job));
                    }
                }
                news = Some(Ok(()));
            }
        }
        let lay_out = |()| Arc::new(Jobs::new(&all, &places, hides_done));
        std::future::ready(news.map(|news| news.map(lay_out)))
    })
}
