//! Input on its way to the keeper: whole frames, in order, and never more than the keeper has room for.

use std::collections::{HashMap, VecDeque};

use lumbridge_journal::Recorder;
use lumbridge_keeper::protocol::{Input, InputProgress, REPLY_WRITER, Status};
use tokio::sync::oneshot;

const REPLY_FRAME_BYTES: usize = 64 * 1024;

pub struct Delivery {
    pub input: Input,
    /// Told when the keeper has the frame. If its receiver is dropped before the frame has left,
    /// it never does.
    pub done: oneshot::Sender<()>,
}

/// Bounded by its callers, each of which has a limit on what it has waiting.
#[derive(Default)]
pub struct InputFlow {
    waiting: VecDeque<Delivery>,
    /// Replies have no one to tell.
    in_flight: VecDeque<(Input, Option<oneshot::Sender<()>>)>,
    in_flight_bytes: usize,
    received: u64,
    /// Both 0 until the keeper has answered.
    capacity: usize,
    queued: usize,
    replies_sent: u64,
    /// Each writer's last number when the keeper was adopted.
    delivered: HashMap<u64, u64>,
    /// Those who asked about a writer before the keeper had answered.
    asking: Vec<(u64, oneshot::Sender<u64>)>,
    /// There is no terminal, so the emulator's replies are dropped.
    pub pipes: bool,
}

impl InputFlow {
    /// A repeat of what the keeper already has is done at once, even if there is no room.
    pub fn push(&mut self, delivery: Delivery) {
        if self
            .delivered
            .get(&delivery.input.writer)
            .is_some_and(|&last| delivery.input.number <= last)
        {
            let _ = delivery.done.send(());
            return;
        }
        if self.waiting.len().is_power_of_two() {
            self.waiting.retain(|delivery| !delivery.done.is_closed());
        }
        self.waiting.push_back(delivery);
    }

    /// What was in flight is sent again; the keeper ignores what it already has.
    pub fn disconnected(&mut self) {
        let mut waiting = std::mem::take(&mut self.waiting);
        for (input, done) in self.in_flight.drain(..).rev() {
            done.into_iter()
                .for_each(|done| waiting.push_front(Delivery { input: input.clone(), done }));
        }
        *self = Self { waiting, asking: std::mem::take(&mut self.asking), ..Self::default() };
    }

    pub fn connected(&mut self, status: &Status, recorder: &mut Recorder) {
        (self.capacity, self.queued) =
            (status.input_capacity as usize, status.input_queued as usize);
        self.delivered =
            status.writers.iter().map(|writer| (writer.writer, writer.number)).collect();
        self.replies_sent = self.delivered.get(&REPLY_WRITER).copied().unwrap_or(0);
        self.pipes = status.pipes;
        recorder.acknowledge_replies(self.replies_sent);
        for (writer, answer) in std::mem::take(&mut self.asking) {
            self.last_number(writer, answer);
        }
        std::mem::take(&mut self.waiting).into_iter().for_each(|delivery| self.push(delivery));
    }

    /// Answers, once the keeper has, with the last number that earlier runtimes gave it.
    pub fn last_number(&mut self, writer: u64, answer: oneshot::Sender<u64>) {
        if self.capacity == 0 {
            return self.asking.push((writer, answer));
        }
        let _ = answer.send(self.delivered.get(&writer).copied().unwrap_or(0));
    }

    /// Whether the keeper has answered, and has reported on all that this writer sent it.
    pub fn is_settled(&self, writer: u64) -> bool {
        self.capacity > 0 && self.in_flight.iter().all(|(input, _)| input.writer != writer)
    }

    pub fn progressed(&mut self, progress: InputProgress, recorder: &mut Recorder) {
        let arrived =
            (progress.received.saturating_sub(self.received) as usize).min(self.in_flight.len());
        (self.received, self.queued) = (progress.received, progress.queued as usize);
        for (input, done) in self.in_flight.drain(..arrived) {
            self.in_flight_bytes -= input.data.len();
            match done {
                Some(done) => _ = done.send(()),
                None => recorder.acknowledge_replies(input.number),
            }
        }
    }

    /// The next frame that fits. Replies go first, since the program may be waiting for one.
    pub fn next(&mut self, recorder: &mut Recorder) -> Option<Input> {
        if self.pipes {
            recorder.acknowledge_replies(u64::MAX);
        }
        let room = self.capacity.saturating_sub(self.queued + self.in_flight_bytes);
        let mut data = Vec::new();
        for reply in recorder.replies_after(self.replies_sent) {
            if data.len() + reply.text.len() > room.min(REPLY_FRAME_BYTES) {
                break;
            }
            data.extend(reply.text.bytes());
            self.replies_sent = reply.sequence;
        }
        let (input, done) = if data.is_empty() {
            while self.waiting.pop_front_if(|delivery| delivery.done.is_closed()).is_some() {}
            let delivery = self
                .waiting
                .pop_front_if(|delivery| room > 0 && delivery.input.data.len() <= room)?;
            (delivery.input, Some(delivery.done))
        } else {
            (Input { writer: REPLY_WRITER, number: self.replies_sent, data: data.into() }, None)
        };
        self.in_flight_bytes += input.data.len();
        self.in_flight.push_back((input.clone(), done));
        Some(input)
    }
}
