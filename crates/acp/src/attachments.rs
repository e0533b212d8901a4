//! A prompt as content blocks: attachments go inside it where the agent takes that, or else as links.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lumbridge_conversation::{Attachment, Prompt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Of one prompt. With its encoding it still fits one frame of a keeper's input.
const MAX_INLINE_BYTES: u64 = 16 * 1024 * 1024;

/// Longer text would crowd the model's context, so the agent is left to read what it needs.
const MAX_INLINE_TEXT_BYTES: u64 = 64 * 1024;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Accepts {
    pub images: bool,
    pub text: bool,
}

impl Accepts {
    pub fn blocks(self, prompt: &Prompt, read: impl Fn(&Attachment) -> Option<Vec<u8>>) -> Value {
        let mut room = MAX_INLINE_BYTES;
        let attached = prompt.attachments.iter().map(|file| {
            let uri = format!("file://{}", utf8_percent_encode(&file.path, ESCAPED));
            let inline = (file.bytes <= room).then(|| self.inline(file, &uri, &read)).flatten();
            inline.inspect(|_| room -= file.bytes).unwrap_or_else(|| {
                json!({ "type": "resource_link", "uri": uri, "name": file.name,
                        "mimeType": file.media_type, "size": file.bytes })
            })
        });
        let mut attached: Vec<Value> = attached.collect();
        // Gemini drops a prompt's images if it has a link or a resource too.
        if attached.iter().any(|block| block["type"] == "image") {
            let others = attached
                .iter_mut()
                .zip(&prompt.attachments)
                .filter(|(it, _)| it["type"] != "image");
            for (block, file) in others {
                let contents = block["resource"]["text"].as_str().unwrap_or_default();
                *block = json!({ "type": "text", "text": format!("\n\nAttached: {}\n{contents}", file.path) });
            }
        }
        // First, which is where agents look for a slash command.
        let text =
            (!prompt.text.is_empty()).then(|| json!({ "type": "text", "text": prompt.text }));
        text.into_iter().chain(attached).collect()
    }

    fn inline(
        self,
        file: &Attachment,
        uri: &str,
        read: impl Fn(&Attachment) -> Option<Vec<u8>>,
    ) -> Option<Value> {
        let kind = &file.media_type;
        let read = || read(file).filter(|bytes| bytes.len() as u64 == file.bytes);
        if kind.starts_with("image/") && kind != "image/svg+xml" {
            let data = STANDARD.encode(self.images.then(read)??);
            return Some(json!({ "type": "image", "mimeType": kind, "data": data }));
        }
        let bytes = (self.text && file.bytes <= MAX_INLINE_TEXT_BYTES).then(read)??;
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
        Some(
            json!({ "type": "resource", "resource": { "uri": uri, "mimeType": kind, "text": text } }),
        )
    }
}
