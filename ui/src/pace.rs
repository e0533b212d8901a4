//! Decides when new output is drawn, so that a flood in one panel leaves time for keys in another.
//!
//! Floem repaints the whole window for any change, and takes no key while it paints. So the echo of
//! a key is drawn at once, and all other output waits for one shared frame.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use floem::action::{TimerToken, exec_after};
use floem::ext_event::register_ext_trigger;
use floem::reactive::{Scope, Trigger};

use crate::clock::cpu_time;
use crate::frame_log::{self, Frame};

/// Sixty frames a second.
const FRAME: Duration = Duration::from_micros(16_667);
/// No frame starts this soon after a key, unless it shows the echo.
const AWAIT_ECHO: Duration = Duration::from_millis(30);
/// The user is typing until this long after a key.
const TYPING: Duration = Duration::from_secs(1);
/// Output is never held back for longer than this.
const LONGEST_REST: Duration = Duration::from_millis(400);

#[derive(Clone, Copy, Debug)]
struct Pace {
    frame_ended: Instant,
    /// The CPU time of the last frame. Wall time would count a GPU's wait for the display.
    frame_cost: Duration,
    frame_began: Instant,
    typed: Option<Instant>,
    /// The output that waits is in the panel that has the keys.
    is_awaited: bool,
}

impl Pace {
    /// When output that is no echo may next be drawn.
    fn due(&self, now: Instant) -> Instant {
        let typing = self.typed.filter(|&typed| now.duration_since(typed) < TYPING);
        // Painting gets at most half of the time. While the user types, other panels get so little
        // that they mostly move with the echoes, and a key seldom finds a frame under way.
        let parts = match (typing, self.is_awaited) {
            (None, _) => 1,
            (Some(_), true) => 5,
            (Some(_), false) => 12,
        };
        let rest = self.frame_cost * parts;
        let rested = (self.frame_ended + rest).max(self.frame_began + FRAME);
        let due = typing.map_or(rested, |typed| rested.max(typed + AWAIT_ECHO));
        due.min(self.frame_ended + LONGEST_REST)
    }
}

struct Pacer {
    pace: Pace,
    waiting: Vec<Box<dyn FnOnce()>>,
    timer: Option<TimerToken>,
    /// The frame being painted, and the thread's CPU time at its start.
    painting: Option<(Frame, Duration)>,
    echo_is_next: bool,
    /// Fires when Floem next turns to its events, which is when the frame is done.
    frame_done: Trigger,
}

thread_local! {
    static PACER: RefCell<Pacer> = {
        let scope = Scope::new();
        let frame_done = scope.create_trigger();
        scope.create_updater(move || frame_done.track(), |()| end_frame());
        let now = Instant::now();
        let pace = Pace { frame_ended: now, frame_cost: Duration::ZERO, frame_began: now, typed: None, is_awaited: false };
        RefCell::new(Pacer { pace, waiting: Vec::new(), timer: None, painting: None, echo_is_next: false, frame_done })
    };
}

pub fn typed(now: Instant) {
    PACER.with_borrow_mut(|pacer| pacer.pace.typed = Some(now));
}

/// The echo's frame repaints the whole window, so whatever waits goes with it.
pub fn echoed() {
    PACER.with_borrow_mut(|pacer| pacer.echo_is_next = true);
    run_waiting();
}

/// Runs `redraw` with all others that wait, when the next frame is due.
pub fn when_due(has_keys: bool, redraw: impl FnOnce() + 'static) {
    let is_sooner = PACER.with_borrow_mut(|pacer| {
        pacer.waiting.push(Box::new(redraw));
        pacer.pace.is_awaited |= has_keys;
        pacer.waiting.len() == 1 || has_keys
    });
    if is_sooner {
        run_if_due();
    }
}

fn run_waiting() {
    let waiting = PACER.with_borrow_mut(|pacer| {
        pacer.pace.is_awaited = false;
        pacer.timer.take().into_iter().for_each(TimerToken::cancel);
        std::mem::take(&mut pacer.waiting)
    });
    waiting.into_iter().for_each(|redraw| redraw());
}

fn run_if_due() {
    let now = Instant::now();
    let wait = PACER.with_borrow_mut(|pacer| {
        // A frame that has not been accounted for may have been a costly one.
        pacer.finish_frame();
        pacer.pace.due(now).duration_since(now)
    });
    if wait.is_zero() {
        run_waiting();
    } else {
        let timer = exec_after(wait, |_| run_if_due());
        PACER
            .with_borrow_mut(|pacer| pacer.timer.replace(timer))
            .into_iter()
            .for_each(TimerToken::cancel);
    }
}

/// Counts one panel's painting: when it began, the CPU time of our code, and the renderer's.
pub fn painted(began: (Instant, Duration), own: Duration, renderer: Duration, has_screen: bool) {
    PACER.with_borrow_mut(|pacer| {
        let (frame, _) = pacer.painting.get_or_insert_with(|| {
            register_ext_trigger(pacer.frame_done);
            pacer.pace.frame_began = began.0;
            (Frame { echo: std::mem::take(&mut pacer.echo_is_next), ..Frame::default() }, began.1)
        });
        frame.panels += u32::from(has_screen);
        frame.own += own;
        frame.renderer += renderer;
    });
}

fn end_frame() {
    PACER.with_borrow_mut(Pacer::finish_frame);
}

impl Pacer {
    fn finish_frame(&mut self) {
        if let Some((frame, began)) = self.painting.take() {
            let cpu = cpu_time();
            (self.pace.frame_ended, self.pace.frame_cost) =
                (Instant::now(), cpu.saturating_sub(began));
            frame_log::record(frame, cpu);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait_ms(cost_ms: u64, typed_ms_ago: Option<u64>) -> u128 {
        wait_ms_for(true, cost_ms, typed_ms_ago)
    }

    fn wait_ms_for(is_awaited: bool, cost_ms: u64, typed_ms_ago: Option<u64>) -> u128 {
        let now = Instant::now() + Duration::from_secs(60);
        let frame_cost = Duration::from_millis(cost_ms);
        let typed = typed_ms_ago.map(|ago| now - Duration::from_millis(ago));
        let pace =
            Pace { frame_ended: now, frame_cost, frame_began: now - frame_cost, typed, is_awaited };
        pace.due(now).duration_since(now).as_millis()
    }

    #[test]
    fn cheap_frames_come_sixty_a_second_and_costly_ones_rest_as_long_as_they_took() {
        assert_eq!(wait_ms(2, None), 14);
        assert_eq!(wait_ms(50, None), 50);
    }

    #[test]
    fn output_gives_way_to_typing_but_is_never_starved() {
        assert_eq!(wait_ms(2, Some(0)), 30);
        assert_eq!(wait_ms(50, Some(500)), 250);
        assert_eq!(wait_ms_for(false, 30, Some(100)), 360);
        assert_eq!(wait_ms(300, Some(0)), 400);
        assert_eq!(wait_ms(50, Some(1500)), 50);
    }
}
