//! Shows a repository's scripts in full, and lets exactly those run.

use lumbridge_api::v1;
use lumbridge_client::git_env;
use lumbridge_home::user::short_path;

use crate::app::State;
use crate::bridge::call;
use crate::form::{self, Content, Control, Field, Listing};
use crate::widgets::{Text, Tone};

fn lines(versions: &[v1::project_settings::Scripts]) -> Vec<Text> {
    let mut lines = Vec::new();
    for version in versions {
        lines.push(Text::verbatim(&short_path(&version.file)).muted());
        for script in &version.scripts {
            lines.push(Text::verbatim(&script.key).tone(Tone::Accent));
            // Only a line feed ends a line for the shell, so any other control is spelled out.
            let text =
                script.values.iter().flat_map(|value| value.trim_end_matches('\n').split('\n'));
            lines.extend(text.map(|line| Text::verbatim(&format!("  {line}"))));
        }
    }
    lines
}

impl State {
    pub(super) fn ask_for_trust(&'static self, project: String) {
        let request = v1::GetProjectSettingsRequest { project: project.clone() };
        self.request(call!(self, projects.get_settings, request), move |settings| {
            let mut versions = settings.scripts;
            versions.retain(|version| !version.trusted);
            if versions.is_empty() {
                return self.remark("No script is waiting to be trusted");
            }
            let name = self.lists.project(&project).map(|one| one.name).unwrap_or_default();
            form::open(|_| {
                let listing = Listing::new(lines(&versions));
                let fields = vec![Field::new("Scripts", Control::Listing(listing.clone()))];
                let unread = listing.clone();
                let title = format!("Trust the scripts of “{name}”?");
                let content = Content::new(&title, fields, "Trust and run", move |form| {
                    if listing.turn_page() {
                        return;
                    }
                    let request = v1::TrustProjectRequest {
                        request_id: form.request_id(),
                        project: project.clone(),
                        digests: versions.iter().map(|version| version.digest.clone()).collect(),
                        revoke: false,
                        caller_env: git_env(),
                    };
                    self.submit(form, "Starting…", call!(self, projects.trust, request), drop);
                });
                let body = "They run as you, in each of its tasks. Any change to them asks again.";
                let accept = move || if unread.has_more() { "Next page" } else { "Trust and run" };
                Content { body: body.into(), accept: Box::new(accept), ..content }
            });
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_script_is_hidden() {
        let script = format!("make\rrm -r \u{202e}x\n{}", "y".repeat(2000));
        let setting = v1::project_settings::Setting { values: vec![script], ..Default::default() };
        let shown = lines(&[v1::project_settings::Scripts {
            scripts: vec![setting],
            ..Default::default()
        }]);
        assert_eq!(shown[2].as_str(), r"  make\u{d}rm -r \u{202e}x");
        let folded = shown[3].fold(50);
        assert_eq!(folded.iter().map(|piece| piece.as_str().trim().len()).sum::<usize>(), 2000);
    }
}
