//! Opens what a link leads to: a URL in the desktop's handler, or a file in the user's editor.

use std::fmt;
use std::path::Path;
use std::process::Stdio;
use std::rc::Rc;

use lumbridge_api::v1;
use lumbridge_client::Client;
use lumbridge_core::Problem;
use lumbridge_core::text::is_unsafe;
use lumbridge_home::config;
use percent_encoding::percent_decode_str;

use crate::bridge::Bridge;
use crate::settings;

/// Any other scheme may start a program of the link's choosing.
const SAFE_SCHEMES: [&str; 3] = ["http", "https", "mailto"];
const MAX_URL_BYTES: usize = 8 * 1024;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

const PLUS_LINE: &[&str] = &["+{line}", "{path}"];
const WITH_COLONS: &[&str] = &["{path}:{line}:{column}"];
const LINE_OPTION: &[&str] = &["--line", "{line}", "{path}"];

/// Editors, whether they need a terminal, and how they take a place. Others are taken to be like vi.
const EDITORS: &[(&[&str], bool, &[&str])] = &[
    (&["code", "code-insiders", "codium", "cursor"], false, &["--goto", "{path}:{line}:{column}"]),
    (&["zed", "zeditor", "subl", "lapce"], false, WITH_COLONS),
    (&["idea", "rustrover", "pycharm", "goland", "clion", "webstorm", "kate"], false, LINE_OPTION),
    (&["gvim", "mvim", "neovide", "gedit", "gnome-text-editor", "geany"], false, PLUS_LINE),
    (&["hx", "helix"], true, WITH_COLONS),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Url(String),
    File(Place),
    /// Shown, and never opened.
    Unsafe(String),
}

impl Target {
    /// From a link in Markdown: a URL, or a path.
    pub fn from_link(link: &str) -> Self {
        match link.split_once(':') {
            // `main.rs:12` and `Makefile:12` are places.
            Some((scheme, rest))
                if !scheme.contains(['/', '.', '#']) && rest.parse::<u32>().is_err() =>
            {
                Self::from_url(link)
            }
            _ => Self::File(Place::from_url_path(link)),
        }
    }

    pub fn from_url(url: &str) -> Self {
        let (scheme, rest) = url.split_once(':').unwrap_or_default();
        let is = |known: &str| scheme.eq_ignore_ascii_case(known);
        let plain = url.len() <= MAX_URL_BYTES && !url.contains(is_unsafe);
        // The host is dropped: programs name their own, and the runtime looks there.
        let file = rest.strip_prefix("//").and_then(|rest| rest.find('/').map(|at| &rest[at..]));
        match file {
            _ if plain && SAFE_SCHEMES.into_iter().any(is) => Self::Url(url.to_owned()),
            Some(path) if plain && is("file") => Self::File(Place::from_url_path(path)),
            _ => Self::Unsafe(url.to_owned()),
        }
    }
}

impl Place {
    /// From a percent-encoded path, which may end in `#12`, `#L12` or `:12`.
    pub fn from_url_path(path: &str) -> Self {
        let numbered = path.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
        let (path, fragment) = path.split_once('#').or(numbered).unwrap_or((path, ""));
        let line = fragment.trim_start_matches('L').parse().ok();
        Self { path: percent_decode_str(path).decode_utf8_lossy().into_owned(), line, column: None }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) | Self::Unsafe(url) => formatter.write_str(url),
            Self::File(place) => {
                formatter.write_str(&place.path)?;
                let mut numbers = place.line.iter().chain(&place.column);
                numbers.try_for_each(|number| write!(formatter, ":{number}"))
            }
        }
    }
}

pub const UNSAFE_LINK: &str = "Not opened: it is not a web, mail or file link of up to 8 KiB";

#[derive(Clone, Debug, PartialEq, Eq)]
struct EditorCommand {
    argv: Vec<String>,
    in_panel: bool,
}

/// `$VISUAL`, or else `$EDITOR`.
fn editor_from_environment() -> Option<String> {
    let set = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    set("VISUAL").or_else(|| set("EDITOR"))
}

/// The place's path must be absolute, so that no editor reads it as an option.
fn editor_command(
    settings: &config::Terminal,
    from_environment: Option<&str>,
    place: &Place,
) -> EditorCommand {
    let mut words: Vec<&str> = settings.editor.iter().map(String::as_str).collect();
    if words.is_empty() {
        words.extend(from_environment.unwrap_or("vi").split_whitespace());
    }
    let program = words.first().and_then(|word| Path::new(word).file_name()?.to_str());
    let known = EDITORS.iter().find(|(names, ..)| names.contains(&program.unwrap_or_default()));
    let (in_panel, arguments) = known.map_or((true, PLUS_LINE), |editor| (editor.1, editor.2));
    if !words.iter().any(|word| word.contains("{path}")) {
        words.extend(arguments);
    }
    let number = |number: Option<u32>| number.unwrap_or(1).to_string();
    // The path goes in last: it may itself contain `{line}`.
    let fill = |word: &&str| {
        word.replace("{line}", &number(place.line))
            .replace("{column}", &number(place.column))
            .replace("{path}", &place.path)
    };
    EditorCommand {
        argv: words.iter().map(fill).collect(),
        in_panel: settings.editor_in_panel.unwrap_or(in_panel),
    }
}

/// Opens a panel with a command and its folder.
pub type RunInPanel = Rc<dyn Fn(Vec<String>, String)>;

/// Asks the runtime which file a path means, as seen from a folder.
pub async fn locate(client: &Client, folder: &str, place: Place) -> Result<Place, Problem> {
    let request = v1::LocateFileRequest { folder: folder.to_owned(), path: place.path.clone() };
    let found = client.call(request, async |api, request| api.files().locate(request).await);
    Ok(Place { path: found.await?.path, ..place })
}

/// Opens a place that `locate` gave.
pub fn edit(
    bridge: &Bridge,
    place: &Place,
    folder: String,
    run: Option<RunInPanel>,
) -> Result<(), String> {
    let from_environment = editor_from_environment();
    let editor = editor_command(&settings::current().terminal, from_environment.as_deref(), place);
    if !editor.in_panel {
        return launch(bridge, &editor.argv);
    }
    run.ok_or("Not opened: the editor needs a terminal panel")?(editor.argv, folder);
    Ok(())
}

pub fn url(bridge: &Bridge, url: &str) -> Result<(), String> {
    launch(bridge, &[OPENER.to_owned(), url.to_owned()])
}

/// Starts a desktop program that outlives the window. The error is for the user.
fn launch(bridge: &Bridge, argv: &[String]) -> Result<(), String> {
    let (program, arguments) = argv.split_first().ok_or("Not opened: no program is set")?;
    let _runtime = bridge.enter();
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).process_group(0);
    let mut child = command.spawn().map_err(|error| format!("Cannot run {program}: {error}"))?;
    bridge.spawn(async move {
        // Waiting only keeps it from becoming a zombie.
        let _ = child.wait().await;
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_web_and_mail_links_reach_the_desktop() {
        for url in ["https://example.org/?a=1", "HTTP://example.org", "mailto:a@example.org"] {
            assert_eq!(Target::from_url(url), Target::Url(url.into()));
        }
        for url in ["javascript:a()", "ssh://host", "--help", "https://a\n.org", "file:relative"] {
            assert_eq!(Target::from_url(url), Target::Unsafe(url.into()));
        }
        assert_eq!(
            Target::from_url("file://box/a%20b/run.desktop#L7").to_string(),
            "/a b/run.desktop:7"
        );
    }

    fn command(configured: &[&str], from_environment: Option<&str>) -> (String, bool) {
        let editor = configured.iter().map(|word| word.to_string()).collect();
        let settings = config::Terminal { editor, ..Default::default() };
        let place = Place { path: "/a b/{line};$x".into(), line: Some(7), column: None };
        let command = editor_command(&settings, from_environment, &place);
        (command.argv.join("|"), command.in_panel)
    }

    #[test]
    fn each_editor_gets_the_place_in_its_own_form() {
        assert_eq!(command(&[], None), ("vi|+7|/a b/{line};$x".into(), true));
        assert_eq!(
            command(&[], Some("/usr/bin/code -r")),
            ("/usr/bin/code|-r|--goto|/a b/{line};$x:7:1".into(), false)
        );
        assert_eq!(
            command(&["mine", "-l{line}", "{path}"], Some("code")),
            ("mine|-l7|/a b/{line};$x".into(), true)
        );
    }

    #[test]
    fn a_long_address_is_not_opened() {
        let url = format!("{:x<MAX_URL_BYTES$}", "https://example.org/");
        assert!(matches!(Target::from_url(&url), Target::Url(_)));
        assert!(matches!(Target::from_url(&(url + "x")), Target::Unsafe(_)));
    }
}
