//! Review, on real repositories: changes, staging, discards, commits, remotes and comments.

mod changes;
mod comments;
mod commits;
mod discards;
pub mod forge;
pub mod remotes;

use std::path::PathBuf;

use serde_json::Value;

use crate::support::TestHome;

/// The task `fix`, in the repository `shop` in the user's home.
pub struct Work {
    pub home: TestHome,
    pub path: PathBuf,
}

impl Work {
    #[track_caller]
    pub fn new(script: &str) -> Self {
        let home = TestHome::with_shop(script);
        Self { path: home.new_task(&["fix"]), home }
    }

    /// In the task's worktree.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.home.sh(&self.path, script)
    }

    /// `lumbridge task` with these words, apart by spaces.
    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        self.home.ok(&arguments(words))
    }

    #[track_caller]
    pub fn refused(&self, words: &str) -> String {
        self.home.refused(&arguments(words))
    }

    #[track_caller]
    pub fn json(&self, words: &str) -> Value {
        self.home.json(&arguments(words))
    }

    /// One line for each file: its path, and these of its fields.
    #[track_caller]
    pub fn files(&self, fields: &[&str]) -> Vec<String> {
        let line = |file: &Value| {
            let values = ["path"].iter().chain(fields).map(|field| file[field].to_string());
            values.collect::<Vec<_>>().join(" ").replace('"', "")
        };
        self.json("diff fix")["files"].as_array().unwrap().iter().map(line).collect()
    }

    /// The state of each hunk of the first file.
    #[track_caller]
    pub fn hunks(&self) -> Vec<String> {
        let diff = self.json("diff fix");
        let hunks = diff["files"][0]["hunks"].as_array().unwrap().iter();
        hunks.map(|hunk| hunk["state"].as_str().unwrap().to_owned()).collect()
    }

    pub fn hook(&self, name: &str, script: &str) {
        self.home
            .write_program(&format!("shop/.git/hooks/{name}"), &format!("#!/bin/sh\n{script}\n"));
    }

    /// Everything that git and the files say, to tell that nothing has changed.
    #[track_caller]
    pub fn state(&self) -> String {
        self.sh("git rev-parse HEAD; git ls-files -s; git --no-optional-locks status --porcelain -uall
                 find . -name .git -prune -o -type f -printf '%m ' -exec cksum {} ';' -o -type l -printf '%p %l\\n' | sort")
    }
}

fn arguments(words: &str) -> Vec<&str> {
    ["task"].into_iter().chain(words.split(' ')).collect()
}
