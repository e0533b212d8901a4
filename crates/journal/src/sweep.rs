//! Looks through segments on every core, and gives back what each held, in order.

use std::io;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::mpsc::sync_channel;
use std::thread;

use lumbridge_terminal::Transcript;

use crate::History;
use crate::history::Spare;
use crate::summary::{Outline, Summary};

/// These bound memory: each thread waits once it is this many segments ahead of the caller.
const MAX_THREADS: usize = 8;
const SEGMENTS_AHEAD: usize = 2;

/// A longer line is searched in parts.
pub const MAX_LINE_BYTES: usize = 4 * 1024 * 1024;

/// What is wanted from the whole lines inside each segment.
pub trait Quest: Sync {
    type Found: Default + Send;

    /// False only if `look` would find nothing.
    fn may_find(&self, summary: &Summary) -> bool;

    /// The lines start at the offset `start`.
    fn look(&self, transcript: &Transcript, start: usize) -> Self::Found;
}

impl History {
    /// `order` has segments' indexes, and one past the last stands for `screen`. The lines that
    /// cross from one segment to the next are left to `take`, which can also end the sweep.
    pub(crate) fn sweep<Q: Quest, B>(
        &self,
        order: &[usize],
        screen: &Transcript,
        quest: &Q,
        mut take: impl FnMut(Outline, Q::Found) -> ControlFlow<B>,
    ) -> io::Result<ControlFlow<B>> {
        let examine = |index: usize, spare: &mut Spare| {
            if let Some(summary) = self.summary(index).filter(|summary| !quest.may_find(summary)) {
                return Ok((summary.outline, Q::Found::default()));
            }
            let is_screen = index == self.segment_count();
            let mut transcript =
                if is_screen { screen.clone() } else { self.transcript(index, spare)? };
            let outline = Outline::cut_from(&mut transcript);
            let found = quest.look(&transcript, outline.head.text.len());
            spare.text = transcript.text;
            io::Result::Ok((outline, found))
        };
        let mut take_all = |results: &mut dyn Iterator<Item = io::Result<(Outline, Q::Found)>>| {
            for result in results {
                let (outline, found) = result?;
                if let ended @ ControlFlow::Break(_) = take(outline, found) {
                    return Ok(ended);
                }
            }
            Ok(ControlFlow::Continue(()))
        };
        // Most sessions have only their open segment and their screen.
        if order.len() <= 2 {
            return take_all(&mut order.iter().map(|&index| examine(index, &mut Spare::default())));
        }
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let (threads, examine) = (cores.min(MAX_THREADS).min(order.len()), &examine);
        thread::scope(|scope| {
            // Dropping these stops the threads.
            let mut queues = Vec::new();
            for first in 0..threads {
                let (results, queue) = sync_channel(SEGMENTS_AHEAD);
                thread::Builder::new().name("history".into()).spawn_scoped(scope, move || {
                    give_way();
                    let mut spare = Spare::default();
                    let mut share = order[first..].iter().step_by(threads);
                    share.try_for_each(|&index| results.send(examine(index, &mut spare)).ok())
                })?;
                queues.push(queue);
            }
            let turns = queues.iter().cycle().take(order.len());
            take_all(&mut turns.map(|queue| queue.recv().map_err(io::Error::other)?))
        })
    }
}

/// Lets keys and their echoes go first. Elsewhere a priority belongs to the whole process.
fn give_way() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}
