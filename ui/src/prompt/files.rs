//! Files that are dropped on the editor or pasted into it.

use std::io::Read;
use std::path::{Path, PathBuf};

use floem::reactive::SignalUpdate;
use lumbridge_api::v1;
use lumbridge_conversation::{MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, MAX_PROMPT_BYTES};
use lumbridge_core::Problem;

use super::Composer;
use crate::clipboard::{self, Pasted};

/// The files that a file manager's copy names, if that is all that the text is.
fn copied_files(text: &str) -> Option<Vec<PathBuf>> {
    use std::os::unix::ffi::OsStringExt;
    let path = |line: &str| {
        let encoded = line.strip_prefix("file://").filter(|path| path.starts_with('/'))?;
        let bytes = percent_encoding::percent_decode_str(encoded).collect();
        Some(PathBuf::from(std::ffi::OsString::from_vec(bytes)))
    };
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(path).collect::<Option<Vec<_>>>().filter(|paths| !paths.is_empty())
}

fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    let failed = |error| Problem::io(format!("attach {}", path.display()), &error);
    // Opening a pipe would wait for ever.
    if !path.metadata().map_err(failed)?.is_file() {
        return Err(Problem::invalid(format!("{} is not a file", path.display()))
            .hint("name it in the prompt instead"));
    }
    let (file, mut data) = (std::fs::File::open(path).map_err(failed)?, Vec::new());
    file.take(MAX_ATTACHMENT_BYTES as u64 + 1).read_to_end(&mut data).map_err(failed)?;
    Ok(data)
}

impl Composer {
    fn upload(
        self,
        name: String,
        data: impl FnOnce() -> Result<Vec<u8>, Problem> + Send + 'static,
    ) {
        let (client, conversation) = (self.app.bridge.client(), self.id.clone());
        let upload = async move {
            let mut data = tokio::task::spawn_blocking(data).await.map_err(Problem::internal)??;
            // Enough for the runtime to say that it is too large.
            data.truncate(MAX_ATTACHMENT_BYTES + 1);
            let request = v1::UploadAttachmentRequest { conversation, name, data: data.into() };
            client.call(request, async |api, request| api.prompts().upload(request).await).await
        };
        self.uploading.update(|count| *count += 1);
        self.in_turn(upload, move |uploaded| {
            self.uploading.update(|count| *count -= 1);
            match uploaded {
                Ok(file) => self.attachments.update(|all| {
                    all.retain(|other| *other != file);
                    all.push(file);
                }),
                Err(problem) => self.app.report(&problem),
            }
        });
    }

    pub fn attach(self, path: PathBuf) {
        use floem::reactive::{SignalGet, SignalWith};
        if self.attachments.with_untracked(Vec::len) + self.uploading.get_untracked()
            >= MAX_ATTACHMENTS
        {
            return self.app.remark(&format!("A prompt takes {MAX_ATTACHMENTS} files at most"));
        }
        self.take_keys();
        self.upload(path.to_string_lossy().into_owned(), move || read(&path));
    }

    pub fn detach(self, file: &v1::PromptAttachment) {
        self.attachments.update(|all| all.retain(|other| other != file));
    }

    /// Copied files and images are attached, and so is text that is too long for a prompt.
    pub(super) fn paste(self) {
        clipboard::read_anything(move |pasted| match pasted {
            Pasted::Image(data) => self.upload("pasted.png".into(), || Ok(data)),
            Pasted::Text(text) if text.len() > MAX_PROMPT_BYTES => {
                self.app.remark("That is too long for a prompt, so it is attached as a file");
                self.upload("pasted.txt".into(), || Ok(text.into_bytes()));
            }
            Pasted::Text(text) => match copied_files(&text) {
                Some(paths) => paths.into_iter().for_each(|path| self.attach(path)),
                None => self.field.insert(&text),
            },
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_of_local_files_is_taken_for_one() {
        let files = copied_files("file:///a%20b.png\r\nfile:///c\r\n");
        assert_eq!(files, Some(vec!["/a b.png".into(), "/c".into()]));
        for text in ["", "/etc/hosts", "file:///a\nand words", "file://elsewhere/a"] {
            assert_eq!(copied_files(text), None, "{text}");
        }
    }
}
