//! The task that turns what is new in every source into one commit, and rolls the ledger up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use lumbridge_core::Problem;
use lumbridge_core::access::Principal;
use lumbridge_usage::{Book, Millis, Observation, Provenance, Thread, count_once, roll_up};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::agents::{Counted, Places};
use super::files::{Files, Round};
use super::ledger::{self, Batch, Kind};
use super::steady_clock::{Era, steady_now};
use super::survey::Survey;
use super::{Usage, lock};
use crate::clock;
use crate::rpc::blocking;

/// A busy agent's changes are gathered for this long.
const PAUSE: Duration = Duration::from_millis(250);
/// Between tries of a write that failed, as on a full disk.
const STORAGE_PAUSE: Duration = Duration::from_secs(2);
/// The ledger is rolled up once it has grown by this many rows. The latest stay as they are.
const ROLL_UP_AFTER: usize = 20_000;
const KEPT_WHOLE: usize = 2000;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LedgerNote {
    pub era: Era,
    /// Rows since the last roll-up.
    grown: usize,
    /// Responses up to this time are no longer remembered, so none is counted.
    horizon: Millis,
}

pub(super) struct Collector {
    pub usage: Usage,
    pub survey: Survey,
    pub note: LedgerNote,
    /// Away while it reads on another thread.
    pub files: Option<Files>,
    counted: HashMap<String, Counted>,
    /// The revision of the profiles that were surveyed.
    surveyed: Option<u64>,
    /// The last request that made it look everywhere.
    looked: u64,
}

/// One round's findings. Memory takes them once they are committed.
#[derive(Default)]
struct Findings {
    batch: Batch,
    threads: BTreeMap<String, Thread>,
    counted: Vec<(String, Option<Counted>)>,
}

pub async fn run(usage: Usage) {
    let mut last = None;
    // Whatever failed, the ledger says where to go on from.
    loop {
        let Err(problem) = collect(&usage).await;
        if last.as_ref() != Some(&problem) {
            tracing::error!("usage is not being recorded: {}", last.insert(problem));
        }
        sleep(STORAGE_PAUSE).await;
        usage.bell.notified().await;
    }
}

async fn collect(usage: &Usage) -> Result<std::convert::Infallible, Problem> {
    let pool = usage.store.pool();
    let mut collector = Collector {
        usage: usage.clone(),
        survey: Survey::default(),
        note: ledger::notes(pool, Kind::Ledger).await?.remove("").unwrap_or_default(),
        files: Some(Files::new(ledger::notes(pool, Kind::File).await?, usage.bell.clone())),
        counted: ledger::notes(pool, Kind::Conversation).await?,
        surveyed: None,
        looked: 0,
    };
    collector.open_book().await?;
    loop {
        let asked = lock(&usage.asked).number;
        let is_needed = asked > 0 || !usage.conversations.visible(&Principal::OWNER).is_empty();
        if (is_needed || collector.surveyed.is_some()) && collector.round(asked).await? {
            continue;
        }
        usage.answered.send_replace(asked);
        usage.bell.notified().await;
        if lock(&usage.asked).number == asked {
            sleep(PAUSE).await;
        }
    }
}

impl Collector {
    async fn open_book(&mut self) -> Result<(), Problem> {
        let pool = self.usage.store.pool();
        let threads: HashMap<String, Thread> = ledger::notes(pool, Kind::Thread).await?;
        let observations = ledger::observations(pool, i64::MAX).await?;
        let summed = blocking(move || {
            let mut book = Book::default();
            threads.into_values().for_each(|thread| book.attribute(thread));
            observations.iter().for_each(|(_, observation)| book.add(observation));
            book
        });
        let book = summed.await?;
        *lock(&self.usage.book) = book;
        self.survey.manifests = Survey::manifests(&self.usage.profiles).await;
        self.publish(true);
        Ok(())
    }

    /// Returns whether there is more to read.
    async fn round(&mut self, asked: u64) -> Result<bool, Problem> {
        let mut files =
            self.files.take().ok_or_else(|| Problem::internal("a round was cut short"))?;
        self.survey_if_due(&mut files).await;
        if std::mem::replace(&mut self.looked, asked) != asked {
            files.look_everywhere();
        }
        self.note.era.look(clock::now_millis(), steady_now());
        let (mut found, places) = (Findings::default(), Places::of(&self.usage.tasks));
        self.read_conversations(&places, &mut files, &mut found);
        let (mut round, mut files) = blocking(move || (files.read(), files)).await?;
        self.count_readings(&mut round, &places, &mut found).await?;
        let probed = std::mem::take(&mut lock(&self.usage.asked).probed);
        found.batch.observations.extend(probed.into_values().flatten());
        self.commit(found).await?;
        files.accept(round.notes);
        let is_behind = !self.files.insert(files).behind().is_empty();
        if self.note.grown >= ROLL_UP_AFTER {
            self.roll_up().await?;
        }
        self.publish(false);
        self.park_the_spent().await;
        Ok(is_behind)
    }

    async fn survey_if_due(&mut self, files: &mut Files) {
        let profiles = &self.usage.profiles;
        let mut survey = lock(&self.usage.asked).survey.take();
        if survey.is_none() && self.surveyed != Some(profiles.watch().revision()) {
            survey = Some(Survey::take(profiles, &Default::default()).await.0);
        }
        if let Some(mut survey) = survey {
            // An earlier caller's PATH may have led to agents that this one's does not.
            let is_own = |(harness, name): &&(String, String)| {
                harness == name && survey.manifests.contains_key(name)
            };
            let found: Vec<_> = self.survey.listed.iter().filter(is_own).cloned().collect();
            survey.listed.extend(found);
            survey
                .roots
                .iter()
                .for_each(|(path, root)| files.want(path.clone(), root.clone(), true));
            (self.survey, self.surveyed) = (survey, Some(profiles.watch().revision()));
        }
    }

    fn read_conversations(&self, places: &Places, files: &mut Files, found: &mut Findings) {
        let (book, now) = (lock(&self.usage.book), clock::now_millis());
        let mut removed: HashSet<&str> = self.counted.keys().map(String::as_str).collect();
        // Oldest first, so a thread that was resumed by a newer conversation becomes that one's.
        for agent in self.usage.conversations.visible(&Principal::OWNER) {
            let id = agent.id.as_str();
            removed.remove(id);
            agent.read(|record| {
                let owner = self.survey.owner(&record.agent.harness, record.agent.profile());
                let folder = record.agent.account_folder.as_ref();
                if let Some((path, root)) = folder.and_then(|it| self.survey.root(&owner, it)) {
                    files.want(path, root, false);
                }
                let thread = places.thread_of(id, record, &owner, |id| book.thread(id));
                found.threads.insert(thread.id.clone(), thread);
                let mut counted = self.counted.get(id).cloned().unwrap_or_default();
                found.batch.observations.extend(counted.catch_up(id, record, &owner, now));
                if self.counted.get(id) != Some(&counted) {
                    found.counted.push((id.to_owned(), Some(counted)));
                }
            });
        }
        // One whose record is damaged may come back.
        let unreadable = self.usage.conversations.unreadable();
        removed.retain(|id| unreadable.iter().all(|(damaged, _)| damaged != id));
        found.counted.extend(removed.into_iter().map(|id| (id.to_owned(), None)));
        found.threads.retain(|id, thread| book.thread(id) != Some(thread));
    }

    async fn count_readings(
        &self,
        round: &mut Round,
        places: &Places,
        found: &mut Findings,
    ) -> Result<(), Problem> {
        let keys: Vec<i64> = round.readings.iter().map(|(_, reading)| reading.key).collect();
        let mut seen = ledger::seen(self.usage.store.pool(), &keys).await?;
        let book = lock(&self.usage.book);
        for (root, reading) in round.readings.drain(..) {
            let Some(at) = reading.at.filter(|&at| at > self.note.horizon) else { continue };
            let Some(reading) = count_once(reading, &mut seen) else { continue };
            found.batch.seen.push((
                reading.key,
                at,
                seen.get(&reading.key).copied().unwrap_or_default(),
            ));
            let id = reading.thread;
            let thread = match book.thread(&id).filter(|_| !found.threads.contains_key(&id)) {
                Some(thread) => thread,
                None => found
                    .threads
                    .entry(id.clone())
                    .or_insert_with(|| places.thread_in(&id, &reading.cwd, &root.owner)),
            };
            let owner = self.survey.owner(&thread.harness, &thread.profile);
            let observation = owner.observes(reading.amount, root.format.provenance(), at);
            found.batch.observations.push(Observation {
                model: reading.model,
                thread: id,
                ..observation
            });
        }
        round
            .notes
            .iter()
            .for_each(|(name, note)| found.batch.note(Kind::File, name, note.as_ref()));
        Ok(())
    }

    async fn commit(
        &mut self,
        Findings { mut batch, threads, counted }: Findings,
    ) -> Result<(), Problem> {
        threads.iter().for_each(|(id, thread)| batch.note(Kind::Thread, id, Some(thread)));
        counted.iter().for_each(|(id, it)| batch.note(Kind::Conversation, id, it.as_ref()));
        if batch.is_empty() {
            return Ok(());
        }
        batch.observations.iter_mut().for_each(|it| it.era = self.note.era.number);
        self.note.grown += batch.observations.len();
        batch.note(Kind::Ledger, "", Some(&self.note));
        batch.append(self.usage.store.pool()).await?;
        for (id, counted) in counted {
            match counted {
                Some(counted) => self.counted.insert(id, counted),
                None => self.counted.remove(&id),
            };
        }
        let mut book = lock(&self.usage.book);
        threads.into_values().for_each(|thread| book.attribute(thread));
        batch.observations.iter().for_each(|observation| book.add(observation));
        Ok(())
    }

    async fn roll_up(&mut self) -> Result<(), Problem> {
        let (pool, host) = (self.usage.store.pool(), self.usage.store.host_id().to_string());
        let mut old = ledger::observations(pool, i64::MAX).await?;
        let whole = old.split_off(old.len().saturating_sub(KEPT_WHOLE));
        let last = old.last().map_or(0, |(row, _)| *row);
        let threads: HashMap<String, Thread> =
            lock(&self.usage.book).threads().map(|it| (it.id.clone(), it.clone())).collect();
        let live: HashSet<String> = self.counted.keys().cloned().collect();
        let rolled = blocking(move || {
            let (mut batch, mut folded) = (Batch::default(), HashMap::new());
            let fold = |it: &Observation| {
                let Thread { harness, profile, project_id, project_name, .. } =
                    threads.get(&it.thread).cloned().unwrap_or_default();
                // Tokens that an agent told of do not count beside a transcript's, so they stay apart.
                let id = format!(
                    "older/{host}/{harness}/{profile}/{project_id}/{}",
                    it.provenance == Provenance::Agent
                );
                let thread = Thread {
                    id: id.clone(),
                    harness,
                    profile,
                    project_id,
                    project_name,
                    ..Thread::default()
                };
                folded.insert(id.clone(), thread);
                id
            };
            let old = old.into_iter().map(|(_, observation)| observation).collect();
            let sums = roll_up(old, clock::now_millis(), &jiff::tz::TimeZone::system(), fold);
            let kept: HashSet<&String> =
                sums.iter().chain(whole.iter().map(|(_, it)| it)).map(|it| &it.thread).collect();
            folded.iter().for_each(|(id, thread)| batch.note(Kind::Thread, id, Some(thread)));
            for thread in threads
                .values()
                .filter(|it| !kept.contains(&it.id) && !live.contains(&it.conversation))
            {
                batch.note(Kind::Thread, &thread.id, None::<&Thread>);
            }
            serde_json::to_string(&sums).map(|sums| (batch, sums)).map_err(Problem::internal)
        });
        let (mut batch, sums) = rolled.await??;
        self.note.horizon = ledger::horizon(pool).await?.unwrap_or(0).max(self.note.horizon);
        self.note.grown = 0;
        batch.note(Kind::Ledger, "", Some(&self.note));
        batch.replace(pool, last, sums, self.note.horizon).await?;
        self.open_book().await
    }
}
