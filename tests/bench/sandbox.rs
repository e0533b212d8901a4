//! What the sandbox adds to a launch, in a task's worktree and a home with the usual credentials.

use std::time::Instant;

use crate::measure::Samples;
use crate::repository::run_git;
use crate::subjects::{Kind, Subject};

const LAUNCHES: usize = 31;
const FOLDERS: [&str; 8] =
    [".ssh", ".gnupg", ".aws", ".docker", ".kube", ".config/gh", ".cache", ".npm"];

pub fn launches() {
    let subject = Subject::new(Kind::Lumbridge);
    let (home, top) = (subject.folder(), subject.folder().join("small"));
    FOLDERS.iter().for_each(|name| std::fs::create_dir_all(home.join(name)).unwrap());
    std::fs::write(home.join(".gitconfig"), "[user]\nname = Bench\nemail = bench@example.org\n")
        .unwrap();
    run_git(&subject, home, &["init", "-q", "-b", "main", "small"]);
    run_git(&subject, &top, &["commit", "-q", "--allow-empty", "-m", "Start"]);
    subject.output(&["task", "new", "one", "--project", top.to_str().unwrap()]);
    let [mut plain, mut sandboxed] = <[Samples; 2]>::default();
    for _ in 0..LAUNCHES {
        for (flag, samples) in [("--no-sandbox", &mut plain), ("--sandbox", &mut sandboxed)] {
            let began = Instant::now();
            subject.output(&["run", flag, "--wait", "--workspace", "one", "--", "true"]);
            samples.0.push(began.elapsed().as_secs_f64() * 1e3);
        }
    }
    println!("| `run --wait -- true`, ms | Median (range) |\n|---|---|");
    println!("| With no sandbox | {plain:.1} |\n| In a sandbox | {sandboxed:.1} |");
    println!("| The sandbox's cost | {:.1} |", sandboxed.median() - plain.median());
}
