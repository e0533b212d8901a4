//! Applies `config.toml` whenever it is saved.

use std::path::Path;
use std::time::Duration;

use floem::reactive::{SignalGet, create_effect};
use futures_util::{Stream, stream};
use lumbridge_core::Problem;
use lumbridge_home::Home;
use lumbridge_home::config::{Appearance, ColorScheme, Config, Density, Loaded};
use lumbridge_home::user::short_path;
use notify::{RecursiveMode, Watcher};

use super::{Launch, Notice, State};
use crate::actions::Action;
use crate::signal::set_if_changed;
use crate::theme::{self, Colors, Spacing, Theme, Typography};
use crate::widgets::Tone;
use crate::{settings, text};

/// An editor may empty the file before it writes it.
const SAVE_SETTLES: Duration = Duration::from_millis(60);

/// The shell finds the editor, since a session has the user's login environment and this may not.
/// Only some editors take a line as `+N`.
const EDIT: &str = r#"editor=${VISUAL:-${EDITOR:-vi}}
case ${editor%% *} in *vi | *vim | *nano | *emacs | *micro | *kak) exec $editor "+$2" "$1" ;; esac
exec $editor "$1""#;

/// The command that opens a file in the editor of whichever host runs it.
pub fn editor_in_shell(path: &str, line: u32) -> Vec<String> {
    ["sh", "-c", EDIT, "sh", path, &line.to_string()].map(Into::into).into()
}

impl State {
    pub(super) fn follow_config(&'static self) {
        let home = self.bridge.client().home().clone();
        let saves = saves(&home);
        let loaded = Config::load(&home);
        settings::set(loaded.config.clone());
        self.apply_config(loaded);
        match saves {
            // Read on this thread, so that it cannot be older than the window's own last save.
            Ok(saves) => self
                .bridge
                .follow(self.scope, saves, move |()| self.apply_config(Config::load(&home))),
            Err(error) => self.report(
                &Problem::refused(format!("cannot watch config.toml: {error}"))
                    .hint("changes to it apply when the window next opens"),
            ),
        }
        create_effect(move |_| {
            let (zoom, is_dark) = (self.font_zoom.get(), self.desktop_is_dark.get());
            theme::set(theme_for(&settings::current().appearance, zoom, is_dark));
        });
    }

    pub(super) fn apply_config(&self, loaded: Loaded) {
        let path = self.bridge.client().home().config_file().display().to_string();
        let notice = match &loaded.problem {
            Some(problem) => Some(Notice::new(problem, Tone::Danger)),
            None => warning(&loaded, &path).map(|problem| Notice::new(&problem, Tone::Warning)),
        };
        let shortened = |notice: Notice| Notice {
            message: notice.message.replace(&path, &short_path(&path)),
            ..notice
        };
        set_if_changed(self.config_notice, notice.map(shortened));
        if loaded.problem.is_none() {
            settings::set(loaded.config);
        }
    }

    pub fn edit_config(&'static self) {
        let path = self.bridge.client().home().config_file().display().to_string();
        let taken = |name: &str| self.sessions.get_untracked().iter().any(|one| one.name == name);
        let line = self.config_notice.get_untracked().and_then(|notice| {
            notice.message.strip_prefix(&short_path(&path))?.split(':').nth(1)?.parse().ok()
        });
        self.launch(Launch {
            is_editor: true,
            name: lumbridge_core::text::free_name("settings", taken),
            command: editor_in_shell(&path, line.unwrap_or(1)),
            host: Some(String::new()),
            ..Launch::default()
        });
    }
}

/// The first setting that was read and could not be used.
fn warning(loaded: &Loaded, path: &str) -> Option<Problem> {
    let place = |word: &str| match loaded.text.lines().position(|line| line.contains(word)) {
        Some(index) => format!("{path}:{}", index + 1),
        None => path.to_owned(),
    };
    let Config { keys, appearance, .. } = &loaded.config;
    let fonts = [&appearance.interface_font, &appearance.terminal_font];
    if let Some(warning) = loaded.warnings.first() {
        Some(Problem::invalid(warning).hint("it is ignored; the other settings apply"))
    } else if let Some(name) = keys.keys().find(|name| Action::named(name).is_none()) {
        let problem = Problem::invalid(format!("{}: no action is called {name}", place(name)));
        Some(problem.hint("docs/window.md lists the actions"))
    } else {
        let font = fonts.into_iter().flatten().find(|font| !text::installed(font))?;
        let problem =
            Problem::invalid(format!("{}: the font {font} is not installed", place(font)));
        Some(problem.hint("install it or name another; the bundled font is used meanwhile"))
    }
}

fn theme_for(appearance: &Appearance, zoom: i32, desktop_is_dark: bool) -> Theme {
    let is_dark = match appearance.color_scheme {
        ColorScheme::System => desktop_is_dark,
        scheme => scheme == ColorScheme::Dark,
    };
    let (smallest, largest) = Appearance::TERMINAL_FONT_SIZES.into_inner();
    Theme {
        colors: if is_dark { Colors::DARK } else { Colors::LIGHT },
        spacing: match appearance.density {
            Density::Comfortable => Spacing::COMFORTABLE,
            Density::Compact => Spacing::COMPACT,
        },
        typography: Typography {
            interface_family: appearance.interface_font.clone(),
            interface_size: appearance.interface_font_size,
            terminal_family: appearance.terminal_font.clone(),
            terminal_size: (appearance.terminal_font_size + zoom as f32).clamp(smallest, largest),
            terminal_line_height: appearance.terminal_line_height,
        },
    }
}

/// Each save of the configuration. Folders are watched, since editors replace the file.
fn saves(home: &Home) -> notify::Result<impl Stream<Item = ()> + use<>> {
    let path = home.config_file().to_owned();
    let linked = path.canonicalize().unwrap_or_else(|_| path.clone());
    let names = [&path, &linked].map(|path| path.file_name().map(ToOwned::to_owned));
    let (saved, saves) = tokio::sync::watch::channel(());
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        let is_ours = |path: &Path| names.iter().any(|name| name.as_deref() == path.file_name());
        // Reading the file is an event too.
        if event.is_ok_and(|event| {
            !event.kind.is_access() && event.paths.iter().any(|path| is_ours(path))
        }) {
            saved.send_replace(());
        }
    })?;
    for folder in [&path, &linked].into_iter().filter_map(|path| path.parent()) {
        lumbridge_home::private_folder(folder)?;
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(stream::unfold((watcher, saves), async |(watcher, mut saves)| {
        saves.changed().await.ok()?;
        tokio::time::sleep(SAVE_SETTLES).await;
        saves.mark_unchanged();
        Some(((), (watcher, saves)))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scheme_follows_the_desktop_only_when_asked() {
        let is_dark = |color_scheme, desktop| {
            let appearance = Appearance { color_scheme, ..Appearance::default() };
            theme_for(&appearance, 0, desktop).colors.is_dark
        };
        assert!(is_dark(ColorScheme::System, true) && !is_dark(ColorScheme::System, false));
        assert!(is_dark(ColorScheme::Dark, false) && !is_dark(ColorScheme::Light, true));
    }
}
