//! Notices when the wall clock jumps, since no rate may be worked out across a jump.

use lumbridge_usage::{MINUTE, Millis};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// It runs on while the machine sleeps, and nobody can set it.
#[cfg(target_os = "linux")]
const STEADY: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const STEADY: ClockId = ClockId::Monotonic;

pub fn steady_now() -> Millis {
    let time = clock_gettime(STEADY);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Era {
    /// How many jumps there have been.
    pub number: u32,
    pub jumped_at: Millis,
    last_wall: Millis,
    /// A new runtime has nothing to compare with, and so notices only a clock that went back.
    #[serde(skip)]
    last_steady: Option<Millis>,
}

impl Era {
    pub fn look(&mut self, wall: Millis, steady: Millis) {
        let passed = wall - self.last_wall;
        let jump = self.last_steady.map_or(passed.min(0), |last| passed - (steady - last));
        if jump.abs() > MINUTE {
            (self.number, self.jumped_at) = (self.number + 1, wall);
        }
        (self.last_wall, self.last_steady) = (wall, Some(steady));
    }
}

#[test]
fn a_jump_either_way_begins_an_era_and_the_passing_of_time_does_not() {
    let mut era = Era::default();
    let numbers =
        [(1000, 0), (1500, 500), (1600, 510), (1400, 520), (1410, 530)].map(|(wall, steady)| {
            era.look(wall * MINUTE, steady * MINUTE);
            era.number
        });
    assert_eq!(numbers, [0, 0, 1, 2, 2]);
}
