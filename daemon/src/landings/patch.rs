//! The changes between two commits, for work whose task has moved on or gone.

use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_core::text::one_line;

use super::Landings;
use crate::rpc::blocking;
use crate::sessions::CallerEnv;

const MAX_BYTES: usize = 2 << 20;

impl Landings {
    pub(super) async fn patch(&self, request: v1::ReadPatchRequest) -> Result<v1::Patch, Problem> {
        let root = self.projects.repository(&self.projects.find(&request.project)?)?.record();
        root.require_usable()?;
        let git = self.workspaces.git(&CallerEnv::new()).await?.at(&root.path);
        let read = move || {
            let commit = |name: &str| {
                let found = if name.contains('\0') { None } else { git.commit_of(name)? };
                found.ok_or_else(|| {
                    Problem::not_found(format!(
                        "the repository has no commit \"{}\"",
                        one_line(name)
                    ))
                    .hint("its branch may have been deleted")
                })
            };
            let (from, to) = (commit(&request.from)?, commit(&request.to)?);
            let from = git.merge_base(&from, &to)?.unwrap_or(from);
            let diff =
                git.quietly(["-c", "core.quotePath=false", "diff-tree", "-p", "-M", &from, &to]);
            let output = diff.take(MAX_BYTES).output()?.checked()?;
            Ok(v1::Patch { patch: output.stdout.into(), truncated: output.truncated })
        };
        blocking(read).await?
    }
}
