//! The Files service: a host's files, for clients that may be on another host. It stores nothing,
//! and knows no other capability.

mod folders;
mod search;
mod watch;

use std::path::PathBuf;

use lumbridge_api::v1;
use lumbridge_core::Problem;
use tonic::Request;

use crate::rpc::{Replies, Reply, blocking, replies, reply};

const MAX_PATH_BYTES: usize = 4096;

pub struct FileService;

fn absolute(path: &str) -> Result<PathBuf, Problem> {
    if path.len() > MAX_PATH_BYTES {
        return Err(Problem::invalid(format!("a path has at most {MAX_PATH_BYTES} bytes"))
            .hint("give a shorter one"));
    } else if !path.starts_with('/') || path.contains('\0') {
        return Err(Problem::invalid(format!("{path:?} is not an absolute path"))
            .hint("give the whole path, from /"));
    }
    Ok(path.into())
}

#[tonic::async_trait]
impl v1::files_server::Files for FileService {
    type WatchStream = Replies<v1::FileState>;

    async fn watch(&self, request: Request<v1::WatchFileRequest>) -> Reply<Self::WatchStream> {
        replies(absolute(&request.get_ref().path).map(watch::states))
    }

    async fn find(&self, request: Request<v1::FindFilesRequest>) -> Reply<v1::FindFilesResponse> {
        let request = request.into_inner();
        let find = move || search::find(&absolute(&request.folder)?, &request);
        reply(blocking(find).await.flatten())
    }

    async fn list_folders(
        &self,
        request: Request<v1::ListFoldersRequest>,
    ) -> Reply<v1::ListFoldersResponse> {
        let request = request.into_inner();
        reply(blocking(move || folders::list(&request)).await.flatten())
    }

    async fn locate(
        &self,
        request: Request<v1::LocateFileRequest>,
    ) -> Reply<v1::LocateFileResponse> {
        let request = request.into_inner();
        let locate = move || search::locate(&absolute(&request.folder)?, &request.path);
        reply(blocking(locate).await.flatten().map(|path| v1::LocateFileResponse { path }))
    }
}
