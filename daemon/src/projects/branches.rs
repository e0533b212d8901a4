//! The branches that a project's tasks can start from.

use lumbridge_api::v1::{self, list_project_branches_response::Branch};
use lumbridge_core::Problem;
use lumbridge_git::refs::{REMOTES, short_name};
use tokio::task::block_in_place;

use super::Projects;
use crate::sessions::CallerEnv;

const LISTED_BRANCHES: usize = 2000;
/// How far a branch is behind costs a run of git, so only the newest say, and the default.
const COUNTED_BRANCHES: usize = 20;

impl Projects {
    pub(super) async fn branches(
        &self,
        query: &str,
        branch_prefix: String,
    ) -> Result<v1::ListProjectBranchesResponse, Problem> {
        let root = self.repository(&self.find(query)?)?.record();
        root.require_usable()?;
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(&root.path);
        block_in_place(|| {
            let (all, checked_out) = (git.branches()?, git.checked_out()?);
            let default_base = match root.choices.base() {
                Some(chosen) => chosen,
                None => short_name(&git.default_branch(&all)?.unwrap_or_default()).to_owned(),
            };
            let (mut branches, mut counted) = (Vec::new(), 0);
            for branch in
                all.0.iter().filter(|branch| branch.target.is_empty()).take(LISTED_BRANCHES)
            {
                let name = short_name(&branch.full_ref);
                let upstream =
                    all.get(&branch.upstream).filter(|upstream| upstream.commit != branch.commit);
                let upstream =
                    upstream.filter(|_| counted < COUNTED_BRANCHES || name == default_base);
                counted += usize::from(upstream.is_some());
                let holder = checked_out.iter().find(|(full_ref, _)| *full_ref == branch.full_ref);
                branches.push(Branch {
                    name: name.into(),
                    full_ref: branch.full_ref.clone(),
                    remote: branch.full_ref.starts_with(REMOTES),
                    checked_out_at: holder.map(|(_, folder)| folder.clone()).unwrap_or_default(),
                    upstream: short_name(&branch.upstream).into(),
                    behind: upstream
                        .map(|upstream| git.divergence(&branch.commit, &upstream.commit))
                        .transpose()?
                        .unwrap_or_default()
                        .1,
                });
            }
            Ok(v1::ListProjectBranchesResponse { branches, default_base, branch_prefix })
        })
    }
}
