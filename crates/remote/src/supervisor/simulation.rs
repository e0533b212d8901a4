//! Runs the supervisor through seeded histories of outages, sleep, users and late results.

use std::collections::BTreeMap;

use super::*;

const HISTORIES: u64 = 2000;
const SECOND: Duration = Duration::from_secs(1);
/// The promise to users.
const NOTICED_WITHIN: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Network {
    Up,
    Refusing,
    /// Packets vanish, on open links too.
    Silent,
    WrongKey,
    /// Each login asks a question, which the user answers slowly.
    Asking,
}

struct World {
    seed: u64,
    random: fastrand::Rng,
    now: Duration,
    machine: Supervisor,
    network: Network,
    /// News on its way. It still arrives after its try is closed.
    post: BTreeMap<(Duration, u64), (u64, News)>,
    posted: u64,
    open: Option<u64>,
    /// The generations whose handshake passed.
    greeted: Vec<u64>,
    /// Since when the open link has been dead, not counting sleep.
    dead_since: Option<Duration>,
    is_wanted: bool,
    is_blocked: bool,
    away_since: Duration,
    retries: Vec<Duration>,
    late_news: u32,
}

impl World {
    fn new(seed: u64) -> Self {
        Self {
            seed,
            random: fastrand::Rng::with_seed(seed),
            now: Duration::ZERO,
            machine: Supervisor::new(0, seed),
            network: Network::Up,
            post: BTreeMap::new(),
            posted: 0,
            open: None,
            greeted: Vec::new(),
            dead_since: None,
            is_wanted: false,
            is_blocked: false,
            away_since: Duration::ZERO,
            retries: Vec::new(),
            late_news: 0,
        }
    }

    fn send(&mut self, after: Duration, generation: u64, news: News) {
        self.posted += 1;
        let at = self.now + after + Duration::from_millis(self.random.u64(1..900));
        self.post.insert((at, self.posted), (generation, news));
    }

    fn dial(&mut self, generation: u64) {
        let failed = |cause| News::Failed(Fault::new(cause, ""));
        match self.network {
            Network::Silent => {}
            Network::Refusing => self.send(Duration::ZERO, generation, failed(Cause::Refused)),
            Network::WrongKey => {
                self.send(Duration::ZERO, generation, failed(Cause::Authentication))
            }
            Network::Up => self.send(Duration::ZERO, generation, News::Opened),
            Network::Asking => {
                self.send(Duration::ZERO, generation, News::Asking(true));
                self.send(60 * SECOND, generation, News::Asking(false));
                self.send(62 * SECOND, generation, News::Opened);
            }
        }
    }

    fn apply(&mut self, event: Event) {
        let seed = self.seed;
        let before = format!("{:?}", self.machine);
        let is_late = matches!(event, Event::News(generation, _) if Some(generation) != self.open);
        match &event {
            Event::Connect | Event::Renew => (self.is_wanted, self.is_blocked) = (true, false),
            Event::Disconnect => (self.is_wanted, self.is_blocked) = (false, false),
            Event::News(generation, News::Opened) => self.greeted.push(*generation),
            Event::News(_, News::Failed(fault)) if !is_late => {
                self.is_blocked = fault.cause.blocks()
            }
            _ => {}
        }
        let effects = self.machine.step(event.clone(), self.now);
        if is_late {
            self.late_news += 1;
            assert_eq!(
                (before, &effects[..]),
                (format!("{:?}", self.machine), &[][..]),
                "seed {seed}"
            );
        }
        for effect in effects {
            match effect {
                Effect::Open(Try { generation, by_user, .. }) => {
                    assert_eq!(self.open.replace(generation), None, "seed {seed}: two at once");
                    assert!(self.is_wanted && !self.is_blocked, "seed {seed}: tried unbidden");
                    assert_eq!(
                        by_user,
                        matches!(event, Event::Connect | Event::Renew),
                        "seed {seed}"
                    );
                    self.retries
                        .extend((event == Event::Tick).then_some(self.now - self.away_since));
                    self.dial(generation);
                }
                Effect::Close => {
                    assert!(self.open.take().is_some(), "seed {seed}");
                    (self.dead_since, self.away_since) = (None, self.now);
                }
                Effect::Check(generation) => {
                    assert_eq!(Some(generation), self.open, "seed {seed}");
                    if self.dead_since.is_none() {
                        self.send(Duration::ZERO, generation, News::Healthy);
                    }
                }
            }
        }
        self.check();
    }

    fn check(&self) {
        let (seed, state) = (self.seed, self.machine.state());
        if state == State::Ready {
            assert!(self.open.is_some_and(|open| self.greeted.contains(&open)), "seed {seed}");
            assert!(
                self.dead_since.is_none_or(|since| self.now - since < NOTICED_WITHIN),
                "seed {seed}"
            );
        }
        if self.machine.fault().is_none_or(|fault| fault.cause != Cause::Question) {
            assert_eq!(state == State::Blocked, self.is_blocked, "seed {seed}");
            let is_alive = self.is_wanted && !self.is_blocked;
            assert_eq!(self.machine.due().is_some(), is_alive, "seed {seed}: it gave up, or polls");
        }
        assert!(self.machine.retry_at().is_none_or(|at| at <= self.now + MAX_DELAY), "seed {seed}");
        assert_eq!(
            self.machine.fault().is_some(),
            matches!(state, State::Recovering | State::Blocked)
        );
    }

    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        loop {
            let news = self.post.first_key_value().map(|(key, _)| key.0);
            let next = [news, self.machine.due()].into_iter().flatten().min();
            let Some(next) = next.filter(|&next| next <= end) else { break };
            self.now = next.max(self.now);
            let news = (news == Some(next)).then(|| self.post.pop_first()).flatten();
            self.apply(
                news.map_or(Event::Tick, |(_, (generation, news))| Event::News(generation, news)),
            );
        }
        self.now = end;
        self.check();
    }

    fn sleep(&mut self) {
        self.now += self.random.u32(20..5000) * SECOND;
        self.post.clear();
        self.dead_since = self.open.map(|_| self.now);
        let was_ready = self.machine.state() == State::Ready;
        self.pass(WAKING_CHECK_LIMIT);
        assert!(!was_ready || self.dead_since.is_none(), "seed {}: slow after sleep", self.seed);
    }

    fn act(&mut self) {
        use Network::*;
        match (self.random.u8(..12), self.open) {
            (0, _) => self.apply(Event::Connect),
            (1, _) => self.apply(Event::Renew),
            (2, _) => self.apply(Event::Disconnect),
            (3, _) => self.apply(Event::Wanted),
            (4, _) => self.sleep(),
            (5, Some(open)) => {
                self.send(Duration::ZERO, open, News::Failed(Fault::new(Cause::Lost, "")))
            }
            (6, Some(_)) if self.machine.state() == State::Ready => {
                self.dead_since.get_or_insert(self.now);
            }
            // A tick that comes early changes nothing.
            (7, _) => self.apply(Event::Tick),
            _ => {
                self.network = [Up, Up, Refusing, Silent, WrongKey, Asking][self.random.usize(..6)]
            }
        }
        let longest = if self.random.bool() { 1000 } else { 90_000 };
        let time = Duration::from_millis(self.random.u64(..longest));
        self.pass(time);
    }
}

#[test]
fn every_history_keeps_the_promises_and_ends_ready() {
    let mut late_news = 0;
    for seed in 0..HISTORIES {
        let mut world = World::new(seed);
        world.apply(Event::Connect);
        (0..30).for_each(|_| world.act());
        world.network = Network::Up;
        world.pass(ANSWER_LIMIT + MAX_DELAY + NOTICED_WITHIN);
        if matches!(world.machine.state(), State::Blocked | State::Disconnected) {
            world.apply(Event::Connect);
            world.pass(SECOND);
        }
        assert_eq!(world.machine.state(), State::Ready, "seed {seed}");
        late_news += world.late_news;
    }
    assert!(late_news > 1000, "only {late_news} results came late");
}

#[test]
fn delays_grow_to_a_cap_and_differ_between_hosts() {
    let delays = |seed| {
        let mut world = World { network: Network::Refusing, ..World::new(seed) };
        world.apply(Event::Connect);
        world.pass(3600 * SECOND);
        world.retries
    };
    let (one, other) = (delays(1), delays(2));
    assert!(one[0] <= FIRST_DELAY && one.len() > 200);
    assert!(one[8..].iter().all(|delay| (MAX_DELAY / 2..=MAX_DELAY).contains(delay)));
    assert!(one.iter().zip(&other).all(|(one, other)| one != other));
}

#[test]
fn a_slow_answer_is_waited_for_and_a_missing_one_blocks_until_someone_comes() {
    let mut world = World { network: Network::Asking, ..World::new(0) };
    world.apply(Event::Connect);
    world.pass(64 * SECOND);
    assert_eq!((world.machine.state(), world.machine.generation()), (State::Ready, 1));

    world.apply(Event::Renew);
    world.pass(SECOND);
    world.post.clear();
    world.pass(10 * ANSWER_LIMIT);
    assert_eq!((world.machine.state(), world.machine.generation()), (State::Blocked, 2));
    world.apply(Event::Attended);
    assert_eq!(world.machine.state(), State::Connecting);
}
