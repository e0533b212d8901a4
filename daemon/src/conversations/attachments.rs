//! The runtime's own copies of the files that go with prompts, each in a folder named by its hash.

use std::path::{Path, PathBuf};

use lumbridge_api::v1;
use lumbridge_conversation::{Attachment, MAX_ATTACHMENT_BYTES, Prompt};
use lumbridge_core::{ConversationId, Problem, text};
use lumbridge_home::{durable, private_folder};
use ring::digest::{SHA256, digest};

use super::{Conversations, Launching};
use crate::rpc::blocking;
use crate::sessions::Sandboxed;

/// Less than any file system allows.
const NAME_BYTES: usize = 200;

fn hash(data: &[u8]) -> String {
    hex::encode(&digest(&SHA256, data).as_ref()[..12])
}

/// By its content, since a pasted image has no name to go by.
fn media_type(data: &[u8]) -> &'static str {
    match data {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        _ if !data.contains(&0) && std::str::from_utf8(data).is_ok() => "text/plain",
        _ => "application/octet-stream",
    }
}

fn write(folder: &Path, name: &str, data: &[u8]) -> std::io::Result<()> {
    private_folder(folder)?;
    durable::write(&folder.join(name), data)?;
    // A prompt that names it is about to be accepted, and must survive a power cut with it.
    // Its folder, its conversation's and `attachments` may each be new.
    folder.ancestors().take(3).try_for_each(durable::sync_entry)
}

impl Conversations {
    fn attachments_of(&self, id: &ConversationId) -> PathBuf {
        self.home.data().join("attachments").join(id.as_str())
    }

    /// One that shows the agent its attachments, also those that come later.
    pub(super) fn sandbox_for(&self, launching: &Launching) -> Result<Sandboxed, Problem> {
        let (agent, folder) = (&launching.agent, self.attachments_of(&launching.conversation));
        private_folder(&folder)
            .map_err(|error| Problem::io(format!("make {}", folder.display()), &error))?;
        Ok(Sandboxed {
            harness: if agent.command.is_some() { String::new() } else { agent.harness.clone() },
            readable: vec![folder.to_string_lossy().into_owned()],
            ..Sandboxed::default()
        })
    }

    pub(super) async fn upload(
        &self,
        id: &ConversationId,
        name: &str,
        data: bytes::Bytes,
    ) -> Result<Attachment, Problem> {
        let name = text::one_line(name.rsplit('/').next().unwrap_or_default());
        let name = match &name[name.ceil_char_boundary(name.len().saturating_sub(NAME_BYTES))..] {
            "" | "." | ".." => "file".to_owned(),
            name => name.to_owned(),
        };
        if data.len() > MAX_ATTACHMENT_BYTES {
            let limit = MAX_ATTACHMENT_BYTES >> 20;
            return Err(Problem::invalid(format!("{name} is over the limit of {limit} MiB"))
                .hint("name its path in the prompt instead"));
        }
        self.store.require_space()?;
        let folder = self.attachments_of(id);
        blocking(move || {
            let folder = folder.join(hash(&data));
            write(&folder, &name, &data)
                .map_err(|error| Problem::io(format!("keep {name}"), &error))?;
            let path = folder.join(&name).to_string_lossy().into_owned();
            let (media_type, bytes) = (media_type(&data).to_owned(), data.len() as u64);
            Ok(Attachment { name, media_type, path, bytes })
        })
        .await?
    }

    /// Refuses a file that `upload` did not keep for this conversation.
    pub(super) fn prompt(
        &self,
        id: &ConversationId,
        content: v1::PromptContent,
    ) -> Result<Prompt, Problem> {
        let folder = self.attachments_of(id);
        let check = |v1::PromptAttachment { name, media_type, path, bytes }| {
            let file = Path::new(&path);
            let is_ours = file.ancestors().nth(2) == Some(&folder)
                && file.file_name().is_some_and(|own| *own == *name)
                && file.parent().is_some_and(|parent| parent.file_name().is_some())
                && path == text::one_line(&path);
            if !is_ours {
                return Err(Problem::invalid(format!(
                    "{name:?} was not uploaded to this conversation"
                ))
                .hint("attach it again"));
            }
            Ok(Attachment { name, media_type, path, bytes })
        };
        let attachments = content.attachments.into_iter().map(check).collect::<Result<_, _>>()?;
        Ok(Prompt { text: content.text, attachments })
    }

    pub(super) async fn delete_attachments(&self, id: &ConversationId) {
        match tokio::fs::remove_dir_all(self.attachments_of(id)).await {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                tracing::warn!(conversation = %id, "cannot delete its attachments: {error}");
            }
            _ => {}
        }
    }
}

/// The prompt, or why its files are no longer what was accepted.
pub async fn verify(prompt: Prompt) -> Result<Result<Prompt, String>, Problem> {
    if prompt.attachments.is_empty() {
        return Ok(Ok(prompt));
    }
    blocking(move || {
        for Attachment { name, path, .. } in &prompt.attachments {
            let data = lumbridge_home::shortage::read(path)
                .map_err(|error| format!("cannot read {name}: {error}"))?;
            if !Path::new(path).parent().is_some_and(|folder| folder.ends_with(hash(&data))) {
                return Err(format!("the copy of {name} has changed"));
            }
        }
        Ok(prompt)
    })
    .await
}
