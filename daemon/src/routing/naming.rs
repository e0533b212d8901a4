//! Puts a host's name in its responses without decoding them, which would take many times their size.

use prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field,
};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use crate::hosts::Link;

/// No row lies deeper in a response than this.
pub const MAX_DEPTH: usize = 4;

fn put(number: u32, contents: &[u8], into: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, into);
    encode_varint(contents.len() as u64, into);
    into.extend_from_slice(contents);
}

/// Every message in it that has a `host` and a `host_id` gets the link's. Nothing if it is damaged.
pub fn named(
    kind: &MessageDescriptor,
    mut message: &[u8],
    link: &Link,
    depth: usize,
) -> Option<Vec<u8>> {
    let text = |name| kind.get_field_by_name(name).filter(|it| it.kind() == Kind::String);
    let own = text("host").zip(text("host_id")).map(|(host, id)| [host.number(), id.number()]);
    let mut result = Vec::with_capacity(message.len());
    while !message.is_empty() {
        let from = message;
        let (number, wire_type) = decode_key(&mut message).ok()?;
        match kind.get_field(number).as_ref().map(FieldDescriptor::kind) {
            Some(Kind::Message(inner))
                if wire_type == WireType::LengthDelimited && depth < MAX_DEPTH =>
            {
                let length = usize::try_from(decode_varint(&mut message).ok()?).ok()?;
                let contents;
                (contents, message) = message.split_at_checked(length)?;
                put(number, &named(&inner, contents, link, depth + 1)?, &mut result);
            }
            _ => {
                skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?;
                if own.is_none_or(|own| !own.contains(&number)) {
                    result.extend_from_slice(&from[..from.len() - message.len()]);
                }
            }
        }
    }
    if let Some([host, id]) = own {
        put(host, link.name.as_bytes(), &mut result);
        put(id, link.host_id.as_bytes(), &mut result);
    }
    Some(result)
}
