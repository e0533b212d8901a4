//! A project's settings, and the trust that lets its repository's scripts run.

use lumbridge_api::v1;
use lumbridge_api::v1::project_settings::{Scripts, Setting};
use lumbridge_core::Problem;
use lumbridge_workspace::settings::{Key, ShellText, Source};

use super::Projects;

fn scripts(text: &ShellText) -> Scripts {
    let file = text.file.to_string_lossy().into_owned();
    let setting = |(key, text): &(Key, String)| Setting {
        key: key.name(),
        values: vec![text.clone()],
        source: file.clone(),
    };
    Scripts {
        scripts: text.texts.iter().map(setting).collect(),
        digest: text.digest.clone(),
        trusted: text.trusted,
        file,
    }
}

impl Projects {
    pub(super) async fn settings(&self, query: &str) -> Result<v1::ProjectSettings, Problem> {
        let repository = self.repository(&self.find(query)?)?;
        let main = self.workspaces.settings(&repository).await?;
        let mut versions: Vec<Scripts> = main.shell_text.iter().map(scripts).collect();
        // A worktree that merely exists, with whatever branch in it, asks for no trust.
        let asks = |record: &crate::workspaces::Record| {
            record.activation.active || record.purpose.is_some()
        };
        for worktree in
            self.workspaces.worktrees_of(&repository).iter().filter(|entry| entry.read(asks))
        {
            let text = self.workspaces.settings(worktree).await?.shell_text;
            let is_new = |text: &ShellText| {
                !text.trusted && versions.iter().all(|known| known.digest != text.digest)
            };
            versions.extend(text.filter(is_new).as_ref().map(scripts));
        }
        let setting = |(key, (values, source)): (Key, (Vec<String>, Source))| {
            let source = match source {
                Source::Default => "default".into(),
                Source::Project => "project".into(),
                Source::File(path) => path.to_string_lossy().into(),
            };
            Setting { key: key.name(), values, source }
        };
        let warnings = main.faults.into_iter().map(|fault| fault.message).collect();
        Ok(v1::ProjectSettings {
            settings: main.values.into_iter().map(setting).collect(),
            scripts: versions,
            warnings,
        })
    }

    pub(super) async fn set(
        &self,
        request: v1::SetProjectSettingRequest,
    ) -> Result<v1::ProjectSettings, Problem> {
        let (project, key) = (self.find(&request.project)?, Key::parse(&request.key)?);
        if !request.unset {
            key.check(&request.values)?;
        }
        let change = |choices: &mut lumbridge_workspace::settings::Choices| match request.unset {
            true => _ = choices.values.remove(&key.name()),
            false => _ = choices.values.insert(key.name(), request.values.clone()),
        };
        let repository = self.repository(&project)?;
        self.workspaces.expects_dev_server(&repository).await?;
        self.workspaces.choose(&repository, change).await?;
        // Its sandbox default is no part of its workspace's row.
        self.publish();
        self.settings(&project.id).await
    }

    pub(super) async fn trust(
        &self,
        request: v1::TrustProjectRequest,
    ) -> Result<v1::ProjectSettings, Problem> {
        let project = self.find(&request.project)?;
        let (repository, now) =
            (self.repository(&project)?, self.settings(&project.id).await?.scripts);
        let is_known = |digest: &String| {
            now.iter().any(|version| version.digest == *digest)
                || repository.read(|record| record.choices.trusted.contains(digest))
        };
        if !request.digests.iter().all(is_known) {
            return Err(Problem::refused("the scripts have changed since they were shown")
                .hint("look at them again"));
        }
        let change = |choices: &mut lumbridge_workspace::settings::Choices| match request.revoke {
            true => choices.trusted.clear(),
            false => choices.trusted.extend(request.digests.iter().cloned()),
        };
        self.workspaces.expects_dev_server(&repository).await?;
        self.workspaces.choose(&repository, change).await?;
        if !request.revoke {
            self.workspaces.run_new_scripts(&repository).await?;
        }
        self.settings(&project.id).await
    }
}
