//! Runs the real runtime under strace, and works out from the order of its writes, renames and syncs
//! what a power cut at any moment would have left. Each sync is slowed, so that one which nobody
//! waits for ends after the command that it belongs to.

mod trace;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use trace::{Act, Call, Time, Trace};

use crate::support::{TestHome, finish, on_change};

const SLOWED: &str = "inject=fsync,fdatasync:delay_enter=15000";

fn now() -> Time {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

struct Traced {
    home: TestHome,
    folder: PathBuf,
    strace: Child,
    mutations: Vec<Mutation>,
}

struct Mutation {
    words: String,
    request_id: String,
    asked: Time,
    acknowledged: Time,
}

impl Traced {
    fn start(home: TestHome) -> Self {
        let folder = home.user.with_file_name("trace");
        std::fs::create_dir(&folder).unwrap();
        let mut strace = Command::new("strace");
        strace.args(["-ff", "--seccomp-bpf", "-qq", "-ttt", "-T", "-y", "-s", "4096"]);
        strace.args(["-e", "signal=none", "-e", trace::CALLS, "-e", SLOWED, "-o"]);
        // The runtime lets go of its standard error when it is ready, and strace has its own.
        strace.arg(folder.join("t")).args([
            "sh",
            "-c",
            r#"said=$("$0" --detach 2>&1); echo "$said""#,
        ]);
        strace.arg(home.bin.join("lumbridge-runtime")).env_clear().envs(home.environment());
        strace.stdin(Stdio::null()).stdout(Stdio::piped());
        let mut strace = strace.spawn().expect("strace is among the test packages");
        let said = BufReader::new(strace.stdout.take().unwrap()).lines().next();
        assert_eq!(said.expect("strace could not trace").unwrap(), "");
        Self { home, folder, strace, mutations: Vec::new() }
    }

    #[track_caller]
    fn mutate(&mut self, words: &[&str]) {
        let (request_id, asked) = (format!("power-loss-{:03}", self.mutations.len()), now());
        let words_and_id = [&["--request-id", &request_id], words].concat();
        let mut command = self.home.command(&words_and_id);
        let value = std::fs::File::open(self.home.write("value", "a value to keep")).unwrap();
        finish(command.current_dir(self.home.shop()).stdin(value).spawn().unwrap()).ok();
        self.mutations.push(Mutation {
            words: words.join(" "),
            request_id,
            asked,
            acknowledged: now(),
        });
    }

    fn read(&self) -> Trace {
        Trace::read(&self.folder, &self.home.shop())
    }

    fn stop(mut self) -> (TestHome, Vec<Mutation>, Trace) {
        self.home.ok(&["runtime", "stop", "--kill-sessions"]);
        self.home.reboot();
        self.strace.wait().unwrap();
        let trace = self.read();
        (self.home, self.mutations, trace)
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

/// What a mutation must have on the disk when it is acknowledged, besides its rows.
fn is_promised(home: &TestHome, mutation: &Mutation, call: &Call) -> bool {
    let name = call.path.file_name().unwrap_or_default().to_string_lossy();
    let is_passing = [".tmp", "tmp_", ".lumbridge-"].iter().any(|it| name.starts_with(it))
        || ["lock", "new", "sealing"].iter().any(|it| has_extension(&call.path, it));
    let stores = ["secrets.enc", "halted", "attachments", "recovery", "sessions"];
    let in_store = stores.iter().any(|it| call.path.starts_with(home.data.join(it)));
    let in_git =
        [".git/objects", ".git/refs"].iter().any(|it| call.path.starts_with(home.shop().join(it)));
    let is_output = has_extension(&call.path, "journal") || name.starts_with("errors-");
    let keeps_work = ["commit", "discard", "land"].iter().any(|it| mutation.words.contains(it));
    let is_change = !matches!(call.act, Act::Sync | Act::SyncAll)
        && (call.act != Act::Remove || name == "halted");
    is_change && !is_passing && ((in_store && !is_output) || (in_git && keeps_work))
}

/// Each change that was acknowledged before it was durable, and the paths of all that were checked.
fn broken_promises(
    home: &TestHome,
    mutations: &[Mutation],
    trace: &Trace,
) -> (Vec<String>, String) {
    let (mut broken, mut checked, log) =
        (Vec::new(), String::new(), home.data.join("state.db-wal"));
    for mutation in mutations {
        let Mutation { words, request_id, asked, acknowledged } = mutation;
        let meanwhile = trace.0.iter().filter(|it| (*asked..*acknowledged).contains(&it.began));
        let has_its_id = |call: &&Call| {
            call.path == log && matches!(&call.act, Act::Write(data) if data.contains(request_id))
        };
        let receipt = meanwhile.clone().find(has_its_id);
        broken.extend(receipt.is_none().then(|| format!("{words}: no receipt was written")));
        for call in meanwhile.filter(|call| is_promised(home, mutation, call)).chain(receipt) {
            checked.push_str(&format!("{}\n", call.path.display()));
            if trace.durable(call) > *acknowledged {
                broken.push(format!("{words}: {} is not synced", call.path.display()));
            }
        }
    }
    (broken, checked)
}

#[test]
fn mutations_are_on_the_disk_before_they_are_acknowledged() {
    let home = TestHome::with_shop(
        "SHOP; echo .env > .gitignore; echo \"preserve = ['.env']\" > .lumbridge.toml
         git add .; git commit -qm More; echo A=1 > .env; find .git -exec touch -d yesterday {} +",
    );
    home.keep_secrets_in_a_file();
    let picture = home.write("picture.txt", "to attach");
    let mut traced = Traced::start(home);
    traced.mutate(&["run", "--name", "s", "--", "cat"]);
    traced.mutate(&["rename", "s", "t"]);
    traced.mutate(&["secret", "set", "key"]);
    traced.mutate(&["token", "new", "reader", "--capability", "observe"]);
    traced.home.start_chat("chat", &[]);
    traced.mutate(&["prompt", "send", "chat", "hello", "--file", picture.to_str().unwrap()]);
    traced.mutate(&["task", "new", "work"]);
    traced.mutate(&["job", "add", "later", "--prompt", "x"]);
    let task = traced.home.task_path("work");
    traced.home.sh(&task, "echo new > new.txt");
    traced.mutate(&["task", "commit", "work", "-m", "New"]);
    traced.mutate(&["task", "land", "work"]);
    traced.home.sh(&task, "echo unwanted > list.txt");
    traced.mutate(&["task", "discard", "work", "list.txt"]);
    traced.home.sh(&task, "echo unsaved > unsaved.txt; echo A=2 > .env");
    traced.mutate(&["task", "rm", "work", "--discard"]);
    traced.mutate(&["stop"]);
    traced.mutate(&["stop", "--clear"]);
    let (home, mutations, trace) = traced.stop();

    let (broken, checked) = broken_promises(&home, &mutations, &trace);
    assert_eq!(broken, Vec::<String>::new());
    let kinds =
        "secrets.enc halted picture.txt /.env /sessions/ refs/heads/main refs/lumbridge /objects/";
    assert!(kinds.split(' ').all(|kind| checked.contains(kind)), "{checked}");

    // What a home starts with is there before the first answer.
    for name in ["sessions", "run/token", "host-id", "state.db", "state.db-wal"] {
        let made = trace.0.iter().find(|call| call.path == home.data.join(name)).unwrap();
        assert!(trace.durable(made) < mutations[0].asked, "{name}");
    }
    // Work is saved for good before its folder goes.
    let removal = trace.0.iter().find(|call| call.act == Act::Name(task.clone())).unwrap();
    let removing = mutations.iter().find(|it| it.words.starts_with("task rm")).unwrap();
    let before = trace.0.iter().filter(|it| (removing.asked..removal.began).contains(&it.began));
    for call in before.filter(|call| is_promised(&home, removing, call)) {
        assert!(trace.durable(call) < removal.began, "{}", call.path.display());
    }

    // The check sees each sync that is taken away.
    for path in
        [home.data.join("state.db-wal"), home.data.clone(), home.shop().join(".git/refs/heads")]
    {
        let mut planted = trace.clone();
        planted.0.retain(|call| call.act != Act::Sync || call.path != path);
        assert!(!broken_promises(&home, &mutations, &planted).0.is_empty(), "{}", path.display());
    }
}

/// When the sync begins that puts this write, or this new journal's name, on the disk.
fn taken_up(trace: &Trace, call: &Call) -> Option<Time> {
    let own = if call.act == Act::Create { call.path.parent().unwrap() } else { &call.path };
    let sealing = trace.sync(&call.path.with_extension("sealing"), call.ended);
    let syncs = trace.sync(own, call.ended).into_iter().chain(sealing);
    syncs.map(|sync| sync.began).min_by(Time::total_cmp)
}

fn output(trace: &Trace) -> impl Iterator<Item = &Call> {
    let is_output = |call: &&Call| matches!(call.act, Act::Write(_) | Act::Create);
    trace.0.iter().filter(|call| has_extension(&call.path, "journal")).filter(is_output)
}

#[test]
fn output_is_synced_within_a_second_and_a_journal_outlasts_its_chunk() {
    let traced = Traced::start(TestHome::new());
    let home = &traced.home;
    // In few writes, since strace stops each.
    home.sh(&home.user, "head -c 2700000 /dev/urandom | base64 > flood");
    home.script("flood", "cat flood; echo over; exec cat");
    home.wait_for_text("flood", "^over$");
    home.script("trickle", "for i in {1..25}; do echo $i; sleep 0.1; done; echo over; exec cat");
    home.wait_for_text("trickle", "^over$");
    // Nothing more is asked of the runtime, and both sessions are silent.
    let trace = on_change(&traced.folder, "the last sync", || {
        let trace = traced.read();
        let is_synced = output(&trace).all(|call| taken_up(&trace, call).is_some());
        is_synced.then_some(trace)
    });

    // The longest wait for each sync. A busy machine may hold up a few, so the median is judged.
    let mut waits: Vec<(Time, Time)> = Vec::new();
    for call in output(&trace) {
        let began = taken_up(&trace, call).unwrap();
        if waits.iter().all(|(other, _)| *other != began) {
            waits.push((began, began - call.ended));
        }
    }
    waits.sort_by(|one, other| one.1.total_cmp(&other.1));
    assert!(waits.len() >= 5 && waits[waits.len() / 2].1 < 1.0, "{waits:?}");

    let is_removal = |call: &&Call| call.act == Act::Remove && has_extension(&call.path, "journal");
    // A stop does not wait for sealing.
    on_change(&traced.folder, "two chunks", || {
        let trace = traced.read();
        let removed = trace.0.iter().filter(is_removal).count();
        (removed >= 2).then_some(())
    });
    let (_home, _, trace) = traced.stop();
    let removals: Vec<&Call> = trace.0.iter().filter(is_removal).collect();
    assert!(removals.len() >= 2);
    for removal in removals {
        let sealed = Act::Name(removal.path.with_extension("sealing"));
        let chunk = trace.0.iter().find(|call| call.act == sealed).unwrap();
        assert!(trace.durable(chunk) < removal.began, "{}", chunk.path.display());
    }
}
