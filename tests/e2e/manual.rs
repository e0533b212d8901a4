//! Holds the manual to the product. `INSTA_UPDATE=always` writes its generated parts again.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use lumbridge_home::config::Config;

use crate::support::TestHome;

const BEGIN: &str = "<!-- Generated from the code. CONTRIBUTING.md says how. -->\n\n";

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(root().join(folder)).unwrap().map(|it| it.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

/// The rest of the page, after `BEGIN`, must be this.
fn assert_generated(page: &str, wanted: &str) {
    let text = read(page);
    let (written, generated) = text.split_once(BEGIN).unwrap();
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        return std::fs::write(root().join(page), [written, BEGIN, wanted].concat()).unwrap();
    }
    assert!(generated == wanted, "{page} is out of date: run this again with INSTA_UPDATE=always");
}

#[test]
fn the_reference_of_commands_is_the_command_tree() {
    let home = TestHome::new();
    assert_generated("docs/cli.md", &home.ok(&["reference"]));
    home.ok(&["reference", "--man", "."]);
    let page = std::fs::read_to_string(home.user.join("lumbridge-task-new.1")).unwrap();
    assert!(page.contains(r"\-\-checkout"), "{page}");
}

/// Each field of the struct: its name, its type and its comment.
fn fields<'a>(source: &'a str, name: &str) -> Option<Vec<(&'a str, &'a str, String)>> {
    let body = source.split_once(&format!("pub struct {name} {{\n"))?.1.split_once("\n}")?.0;
    let (mut fields, mut comment) = (Vec::new(), Vec::new());
    for line in body.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let Some(text) = line.strip_prefix("/// ") {
            comment.push(text);
        } else {
            let (name, kind) = line.trim_start_matches("pub ").split_once(": ")?;
            fields.push((name, kind.trim_end_matches(','), std::mem::take(&mut comment).join(" ")));
        }
    }
    Some(fields)
}

fn row(key: &str, comment: &str) -> String {
    let (means, default) =
        comment.split_once(" Default: ").unwrap_or_else(|| panic!("{key} gives no default"));
    let default = default.trim_end_matches('.');
    let literal = default.strip_prefix('`').and_then(|it| it.strip_suffix('`'));
    if let Some(value) = literal {
        let set: Config = toml::from_str(&format!("{key} = {value}")).unwrap();
        assert_eq!(set, Config::default(), "the default of {key} is not {value}");
    }
    format!("| `{key}` | {default} | {means} |\n")
}

#[test]
fn the_reference_of_settings_has_every_key_and_its_true_default() {
    let source: String = files_in("crates/home/src/config", "rs").into_iter().map(read).collect();
    let mut table = "| Key | Default | Means |\n|---|---|---|\n".to_owned();
    for (section, kind, comment) in fields(&source, "Config").unwrap() {
        let keys = fields(&source, kind).unwrap_or(vec![("ACTION", kind, comment)]);
        table.extend(keys.iter().map(|(key, _, it)| row(&format!("{section}.{key}"), it)));
    }
    assert_generated("docs/configuration.md", &table);
}

/// As GitHub makes them from headings.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let (pages, mut broken) = (files_in("docs", "md"), Vec::new());
    for page in pages.iter().chain(&files_in("", "md")) {
        for link in read(page).split("](").skip(1).filter_map(|it| it.split([')', ' ']).next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchors(&read(&target)).iter().any(|it| it == anchor);
            if !(link.contains("://") || target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    let readme = read("README.md");
    let names = pages.iter().map(|page| format!("(docs/{})", page.file_name().unwrap().display()));
    broken.extend(names.filter(|name| !readme.contains(name)));
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_commands_of_getting_started_work() {
    let home = TestHome::with_shop("true");
    home.add_harness("claude", include_str!("../agents/terminal/scripted.toml"));
    let page = read("docs/getting-started.md");
    let blocks = page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
    let script = format!("PATH={}:$PATH\n{}", home.bin.display(), blocks.collect::<String>());
    let said = home.sh(&home.user, &script);
    assert!(said.contains("+with a greeting"), "{said}");
    assert_eq!(home.sh(&home.user, "git -C hello show main:hello.txt"), "with a greeting");
    assert_eq!(home.rows(&["task", "ls"]).len(), 0);
}

#[test]
fn a_client_made_from_the_proto_files_alone_runs_a_session_once() {
    let home = TestHome::new();
    let (protos, client) = (root().join("proto"), root().join("examples/client.py"));
    let script = format!(
        "protoc -I {0} --python_out=. --grpc_python_out=. \
           --plugin=protoc-gen-grpc_python=$(command -v grpc_python_plugin) {0}/lumbridge/v1/*.proto",
        protos.display()
    );
    home.sh(&home.user, &script);
    let token = home.ok(&["token", "new", "mine", "--capability", "execute"]);
    let socket = home.json(&["runtime", "status"])["socket"].as_str().unwrap().to_owned();
    // Debian's gRPC is installed for its own Python.
    let mut python = std::process::Command::new("/usr/bin/python3");
    python.arg(client).arg(socket).env_clear().stdout(Stdio::piped()).stderr(Stdio::piped());
    python.env("PYTHONPATH", &home.user).env("LUMBRIDGE_TOKEN", token.trim());
    let said = crate::support::finish(python.spawn().unwrap()).ok();
    assert!(said.contains("got hello\n") && said.contains("refused: "), "{said}");
    assert_eq!(home.rows(&["ls"]).len(), 1);
}
