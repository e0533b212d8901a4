//! Keeper frames, in both directions: the same however they are cut, and unchanged by a round trip.
//!
//! Step `f` is a frame's contents, which are given their length. Any other is bytes on the socket.

use std::fmt::Debug;

use bytes::{BufMut, BytesMut};
use lumbridge_keeper::protocol::{FromKeeper, ToKeeper, decode, encode};
use prost::Message;

use crate::input;

pub fn check(input: &[u8]) {
    let mut stream = Vec::new();
    for (letter, body) in input::steps(input) {
        if letter == b'f' {
            stream.put_u32(body.len() as u32);
        }
        stream.extend_from_slice(body);
    }
    check_as::<ToKeeper>(&stream);
    check_as::<FromKeeper>(&stream);
}

fn check_as<T: Message + Default + PartialEq + Debug>(stream: &[u8]) {
    let whole = read::<T>([stream].into_iter());
    assert_eq!(read(stream.chunks(1)), whole);
    assert_eq!(read(input::pieces(stream, 8)), whole);
    let mut again = BytesMut::new();
    whole.0.iter().for_each(|message| encode(message, &mut again));
    assert_eq!(read([&again[..]].into_iter()), (whole.0, Some(0)));
}

/// The messages, and how many bytes still wait unless the connection had to be dropped.
fn read<'a, T: Message + Default>(
    pieces: impl Iterator<Item = &'a [u8]>,
) -> (Vec<T>, Option<usize>) {
    let (mut buffer, mut messages) = (BytesMut::new(), Vec::new());
    for piece in pieces {
        buffer.extend_from_slice(piece);
        while let Some(decoded) = decode(&mut buffer).transpose() {
            match decoded {
                Ok(message) => messages.push(message),
                Err(_) => return (messages, None),
            }
        }
    }
    (messages, Some(buffer.len()))
}
