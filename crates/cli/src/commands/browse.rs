//! `lumbridge project browse`.

use lumbridge_api::{LOCAL_HOST, v1};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{self, Tone};

#[derive(clap::Args)]
pub struct Browse {
    /// [default: your home folder on the host]
    #[arg(value_hint = clap::ValueHint::DirPath)]
    path: Option<String>,
}

impl Browse {
    pub async fn run(self, context: &Context) -> Outcome {
        let is_local = context.client.host().is_none_or(|host| host == LOCAL_HOST);
        let folder = match self.path {
            None => String::new(),
            Some(path) if path.starts_with(['/', '~']) => path,
            Some(path) if is_local => super::run::folder(Some(path.as_ref()))?,
            Some(path) => format!("~/{path}"),
        };
        let request = v1::ListFoldersRequest { folder, query: String::new() };
        let list = context
            .client
            .call(request, async |api, request| api.files().list_folders(request).await);
        let list = list.await?;
        if list.truncated {
            output::remark("warning", &format!("only {} folders are listed", list.folders.len()));
        }
        let path = |one: &v1::Folder| format!("{}/{}", list.folder.trim_end_matches('/'), one.name);
        if context.json {
            let row =
                |one: &v1::Folder| json!({ "path": path(one), "repository": one.is_repository });
            return output::json(&list.folders.iter().map(row).collect());
        } else if list.folders.is_empty() {
            return output::table(
                &[],
                vec![vec![(format!("No folders in {}", list.folder), Tone::Plain)]],
            );
        }
        let row = |one: &v1::Folder| {
            let kind = if one.is_repository { "repository" } else { "" };
            vec![(path(one), Tone::Plain), (kind.to_owned(), Tone::Good)]
        };
        output::table(&[], list.folders.iter().map(row).collect())
    }
}
