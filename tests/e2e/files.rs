//! The Files service: following, listing and locating files.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use lumbridge_api::status::to_problem;
use lumbridge_api::v1::{self, file_state::State};
use lumbridge_client::{Client, Options, Start};
use lumbridge_core::{Problem, ProblemKind};
use lumbridge_home::Home;
use tonic::Streaming;

use crate::support::{TestHome, block_on};

fn started() -> TestHome {
    let home = TestHome::new();
    home.ok(&["runtime", "start"]);
    home
}

async fn watch(client: &Client, path: &Path) -> Result<Streaming<v1::FileState>, Problem> {
    let request = v1::WatchFileRequest { path: path.to_str().unwrap().into() };
    let watch = client.connection(Start::Never).await?.files().watch(request).await;
    Ok(watch.map_err(to_problem)?.into_inner())
}

/// Reads on until the file has this text, or the reason that it cannot be read ends with it.
async fn expect(states: &mut Streaming<v1::FileState>, expected: &str) {
    loop {
        match states.message().await.unwrap().unwrap().state.unwrap() {
            State::Text(text) if text == expected => return,
            State::Unreadable(why) if why.message.ends_with(expected) => {
                return assert!(!why.hint.is_empty());
            }
            _ => {}
        }
    }
}

#[test]
fn a_file_is_followed_however_it_is_saved() {
    let home = started();
    let path = home.user.join("new/folder/plan.md");
    block_on(async {
        let mut states = watch(&home.client(), &path).await.unwrap();
        expect(&mut states, "does not exist").await;
        home.write("new/folder/plan.md", "created");
        expect(&mut states, "created").await;
        std::fs::write(&path, "in place").unwrap();
        expect(&mut states, "in place").await;
        for text in ["replaced", "replaced again"] {
            std::fs::rename(home.write("new/folder/.swap", text), &path).unwrap();
            expect(&mut states, text).await;
        }
        std::fs::remove_dir_all(home.user.join("new")).unwrap();
        expect(&mut states, "does not exist").await;
        home.write("new/folder/plan.md", b"back \xff");
        expect(&mut states, "back \u{fffd}").await;
    });
}

#[test]
fn a_link_is_followed_to_its_target() {
    let home = started();
    let (target, link) = (home.write("real/a.md", "first"), home.user.join("link.md"));
    symlink("real/a.md", &link).unwrap();
    block_on(async {
        let mut states = watch(&home.client(), &link).await.unwrap();
        expect(&mut states, "first").await;
        std::fs::rename(home.write("real/.swap", "second"), target).unwrap();
        expect(&mut states, "second").await;
    });
}

#[test]
fn what_is_not_a_small_text_file_is_refused_with_a_reason() {
    let home = started();
    let pipe = home.user.join("pipe.md");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let limit = 2 * 1024 * 1024;
    block_on(async {
        for (path, reason) in [
            (pipe, "is not a regular file"),
            (home.user.clone(), "is not a regular file"),
            (home.write("binary.md", "a\0b"), "is not text"),
            (home.write("huge.md", "x".repeat(limit + 1)), "is over 2 MiB"),
            (home.write("largest.md", "x".repeat(limit)), &"x".repeat(limit)),
        ] {
            expect(&mut watch(&home.client(), &path).await.unwrap(), reason).await;
        }
        let relative = watch(&home.client(), Path::new("plan.md")).await.unwrap_err();
        assert_eq!(relative.kind, ProblemKind::Invalid);
    });
}

#[test]
fn a_token_that_cannot_run_commands_cannot_read_files() {
    let home = started();
    let token = Some(home.ok(&["token", "new", "arranger", "--capability", "configure"]));
    let client = Client::new(Options { token, ..Options::new(Home::at(home.data.clone())) });
    let refused = block_on(watch(&client, &home.write("a.md", "text"))).unwrap_err();
    assert_eq!(refused.kind, ProblemKind::Denied);
}

/// A repository in `shop`, and a plain folder in `notes`.
fn with_files() -> TestHome {
    let home = started();
    for name in [
        "shop/README.md",
        "shop/src/main.rs",
        "shop/src/NOTES.MD",
        "shop/docs/deep/guide.md",
        "shop/build/ignored.md",
        "notes/a.md",
        "notes/more/b.md",
        "notes/.hidden/c.md",
    ] {
        home.write(name, "text");
    }
    home.write("shop/.gitignore", "build\n");
    let mut git = Command::new("git");
    git.args(["init", "-q"])
        .env_clear()
        .envs(home.environment())
        .current_dir(home.user.join("shop"));
    assert!(git.status().unwrap().success());
    home
}

fn within(home: &TestHome, path: &str) -> String {
    Path::new(path).strip_prefix(&home.user).unwrap().display().to_string()
}

#[test]
fn files_are_listed_nearest_first_without_what_is_ignored() {
    let home = with_files();
    let find = |folder: &str, limit| {
        let folder = home.user.join(folder).display().to_string();
        let request = v1::FindFilesRequest {
            folder,
            extensions: vec!["md".into()],
            limit,
            ..Default::default()
        };
        let found = block_on(
            home.client().call(request, async |api, request| api.files().find(request).await),
        )?;
        let paths: Vec<_> = found.paths.iter().map(|path| within(&home, path)).collect();
        Ok::<_, Problem>((paths.join(" "), found.truncated))
    };
    let all = "shop/src/NOTES.MD shop/README.md shop/docs/deep/guide.md";
    assert_eq!(find("shop/src", 0), Ok((all.into(), false)));
    assert_eq!(find("shop", 1), Ok(("shop/README.md".into(), true)));
    assert_eq!(find("notes", 0), Ok(("notes/a.md notes/more/b.md".into(), false)));
    assert_eq!(find("missing", 0).unwrap_err().kind, ProblemKind::NotFound);
}

#[test]
fn a_printed_path_is_located_as_its_tool_meant_it() {
    let home = with_files();
    let locate = |path: &str| {
        let folder = home.user.join("shop/docs").display().to_string();
        let request = v1::LocateFileRequest { folder, path: path.into() };
        let found = block_on(
            home.client().call(request, async |api, request| api.files().locate(request).await),
        );
        found.map(|found| within(&home, &found.path)).map_err(|problem| problem.kind)
    };
    for path in ["src/main.rs", "../src/./main.rs", "b/src/main.rs", "~/shop/src/main.rs"] {
        assert_eq!(locate(path).as_deref(), Ok("shop/src/main.rs"), "{path}");
    }
    for path in ["notes/a.md", "deep", "example.org"] {
        assert_eq!(locate(path), Err(ProblemKind::NotFound), "{path}");
    }
}
