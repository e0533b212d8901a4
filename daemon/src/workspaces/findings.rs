//! What `lumbridge doctor` says of git and the registry.

use lumbridge_api::v1::Finding;
use lumbridge_core::Problem;
use lumbridge_core::text::count;
use tokio::task::block_in_place;

use super::Workspaces;
use crate::sessions::CallerEnv;

impl Workspaces {
    pub async fn findings(&self) -> [Finding; 2] {
        [
            Finding::new("git", self.check_git().await),
            Finding::new("workspaces", self.check_watches()),
        ]
    }

    async fn check_git(&self) -> Result<String, Problem> {
        let git = self.git(&CallerEnv::new()).await?;
        block_in_place(|| git.version())
    }

    fn check_watches(&self) -> Result<String, Problem> {
        let all = self.all();
        let reasons: Vec<String> =
            all.iter().filter_map(|entry| entry.state.borrow().live.unwatched.clone()).collect();
        match reasons.first() {
            None => Ok(format!("{} registered", all.len())),
            Some(reason) => Err(Problem::refused(format!(
                "{} not watched: {reason}",
                count(reasons.len(), "workspace")
            ))
            .hint("raise the limit with sysctl, then run `lumbridge workspace ls --refresh`")),
        }
    }
}
