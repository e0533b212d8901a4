//! The messages between runtime and keeper, and their framing.

use std::io;

use bytes::{Buf, BufMut, BytesMut};
use prost::Message;

include!(concat!(env!("OUT_DIR"), "/lumbridge.keeper.rs"));

/// The encoded descriptors of these messages, to compare with a release's.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The writer of the emulator's replies.
pub const REPLY_WRITER: u64 = 0;

/// How much input may wait for a child on pipes. A message goes as one frame, so that a crash
/// cannot leave half of it.
pub const PIPE_INPUT_BYTES: usize = 32 * 1024 * 1024;

/// More than the largest input, and than the largest launch that a system accepts.
const MAX_FRAME_BYTES: usize = PIPE_INPUT_BYTES + 1024;
const LENGTH_BYTES: usize = 4;

pub fn encode(message: &impl Message, out: &mut BytesMut) {
    out.reserve(LENGTH_BYTES + message.encoded_len());
    out.put_u32(message.encoded_len() as u32);
    message.encode_raw(out);
}

/// Takes one message from the front of `buffer`, if all of it is there.
pub fn decode<T: Message + Default>(buffer: &mut BytesMut) -> io::Result<Option<T>> {
    let Some(length) = buffer.first_chunk().map(|bytes| u32::from_be_bytes(*bytes) as usize) else {
        return Ok(None);
    };
    if length > MAX_FRAME_BYTES {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a keeper frame is too long"));
    }
    if buffer.len() < LENGTH_BYTES + length {
        buffer.reserve(LENGTH_BYTES + length - buffer.len());
        return Ok(None);
    }
    buffer.advance(LENGTH_BYTES);
    let message = T::decode(buffer.split_to(length).freeze());
    message.map(Some).map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_read_only_when_whole() {
        let message = Output { sequence: 7, data: "hi".into() };
        let mut encoded = BytesMut::new();
        encode(&message, &mut encoded);
        let mut buffer = BytesMut::new();
        for byte in encoded {
            assert_eq!(decode::<Output>(&mut buffer).unwrap(), None);
            buffer.put_u8(byte);
        }
        assert_eq!(decode(&mut buffer).unwrap(), Some(message));
        assert!(decode::<Output>(&mut BytesMut::from(&[0xff; 4][..])).is_err());
    }
}
