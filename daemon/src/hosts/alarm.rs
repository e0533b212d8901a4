//! A clock that runs on while the machine sleeps, so that what fell due meanwhile is done on waking.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[cfg(target_os = "linux")]
const CLOCK: ClockId = ClockId::Boottime;
#[cfg(not(target_os = "linux"))]
const CLOCK: ClockId = ClockId::Monotonic;

/// How late waking is noticed where no timer follows that clock.
const GLANCE: Duration = Duration::from_secs(1);

pub fn now() -> Duration {
    Duration::try_from(clock_gettime(CLOCK)).unwrap_or_default()
}

pub async fn until(time: Duration) {
    #[cfg(target_os = "linux")]
    if let Err(error) = timer(time).await {
        tracing::warn!("cannot set a timer: {error}");
    }
    while let Some(left) = time.checked_sub(now()).filter(|left| !left.is_zero()) {
        tokio::time::sleep(left.min(GLANCE)).await;
    }
}

#[cfg(target_os = "linux")]
async fn timer(time: Duration) -> std::io::Result<()> {
    use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
    use tokio::io::{Interest, unix::AsyncFd};

    let flags = TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK;
    let timer = rustix::time::timerfd_create(TimerfdClockId::Boottime, flags)?;
    let it_value = Timespec::try_from(time).map_err(std::io::Error::other)?;
    let once = Itimerspec { it_interval: Timespec::default(), it_value };
    rustix::time::timerfd_settime(&timer, TimerfdTimerFlags::ABSTIME, &once)?;
    // SAFETY: it owns the descriptor, which therefore stays open and the same.
    let timer = unsafe { AsyncFd::register_with_interest(timer, Interest::READABLE) }?;
    timer.readable().await.map(drop)
}
