//! A real repository called `shop` in a test's home, and the tasks in it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use futures_util::StreamExt;
use lumbridge_api::v1;
use serde_json::Value;

use super::home::Ran;
use super::{TestHome, block_on, finish};

/// `list.txt` holds the numbers from 1 to 60.
const SHOP: &str =
    "git init -q shop && cd shop && seq 60 > list.txt && git add . && git commit -qm Start";

impl TestHome {
    /// A home with `shop` as `script` leaves it. `SHOP` in the script stands for the usual start.
    #[track_caller]
    pub fn with_shop(script: &str) -> Self {
        let home = Self::new();
        home.make_shop(script);
        home
    }

    #[track_caller]
    pub fn make_shop(&self, script: &str) {
        self.write(
            ".gitconfig",
            "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n",
        );
        self.sh(&self.user, &script.replace("SHOP", SHOP));
    }

    pub fn shop(&self) -> PathBuf {
        self.user.join("shop")
    }

    /// What a bash script printed, less its last line end. It stops at the first failure.
    #[track_caller]
    pub fn sh(&self, folder: &Path, script: &str) -> String {
        let mut command = Command::new("bash");
        command.args(["-ec", script]).env_clear().envs(self.environment()).current_dir(folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        finish(command.spawn().unwrap()).ok().trim_end().into()
    }

    /// `lumbridge`, run in `shop`.
    #[track_caller]
    pub fn in_shop(&self, arguments: &[&str]) -> Ran {
        finish(self.command(arguments).current_dir(self.shop()).spawn().unwrap())
    }

    /// Makes a task in `shop`, and gives its folder.
    #[track_caller]
    pub fn new_task(&self, arguments: &[&str]) -> PathBuf {
        let id = self.in_shop(&[&["task", "new"], arguments].concat()).ok();
        self.task_path(id.trim())
    }

    #[track_caller]
    pub fn task_path(&self, task: &str) -> PathBuf {
        self.ok(&["task", "path", "--", task]).trim_end_matches('\n').into()
    }

    /// The rows of a list, such as `task ls`.
    #[track_caller]
    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        self.json(arguments).as_array().unwrap().clone()
    }

    /// Follows the registry until `probe` has an answer.
    #[track_caller]
    pub fn until_registry<T>(&self, mut probe: impl FnMut(&[v1::Workspace]) -> Option<T>) -> T {
        block_on(async {
            let mut lists = std::pin::pin!(lumbridge_client::watch::workspaces(self.client()));
            loop {
                if let Some(answer) = lists.next().await.unwrap().ok().and_then(|list| probe(&list))
                {
                    return answer;
                }
            }
        })
    }

    /// Waits for the workspace with this name to be as `holds` says.
    #[track_caller]
    pub fn until_workspace(
        &self,
        name: &str,
        holds: impl Fn(&v1::Workspace) -> bool,
    ) -> v1::Workspace {
        self.until_registry(|all| {
            all.iter().find(|workspace| workspace.name == name && holds(workspace)).cloned()
        })
    }
}
