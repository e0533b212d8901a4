//! A message's weight: about how much memory it takes once it is decoded. Two bytes on the wire can
//! be one more element of a list, and so a struct of hundreds.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use prost_reflect::{DescriptorPool, FieldDescriptor, Kind, MessageDescriptor};

/// Of a string, a list or a map, less its contents.
const HANDLE_BYTES: usize = 24;
const NUMBER_BYTES: usize = 8;

/// The decoder refuses anything deeper.
const MAX_DEPTH: usize = 100;

/// A message that holds itself does so through a pointer, so its size is not followed for ever.
const INLINE_DEPTH: usize = 4;

/// Read when it is first needed, which on one machine with small requests is never.
pub static API: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(lumbridge_api::DESCRIPTORS).unwrap_or_default());

/// A field that can cost more than its bytes.
struct Part {
    /// For each time that it occurs. 0 unless it is a list or a map.
    each: usize,
    /// Numbers, which come many to a field.
    is_packable: bool,
    /// The index of its message.
    inner: Option<usize>,
}

struct Shapes {
    /// By each message's full name, with the size of its struct.
    indexes: HashMap<String, (usize, usize)>,
    /// By field number.
    parts: Vec<BTreeMap<u32, Part>>,
}

static SHAPES: LazyLock<Shapes> = LazyLock::new(|| {
    let messages: Vec<MessageDescriptor> = API.all_messages().collect();
    let index =
        |(at, it): (usize, &MessageDescriptor)| (it.full_name().to_owned(), (at, size(it, 0)));
    let indexes: HashMap<String, (usize, usize)> = messages.iter().enumerate().map(index).collect();
    let part = |field: FieldDescriptor| {
        let (kind, repeats) = (field.kind(), field.is_list() || field.is_map());
        let inner = kind.as_message().and_then(|it| indexes.get(it.full_name())).map(|it| it.0);
        let is_packable = !matches!(kind, Kind::Message(_) | Kind::String | Kind::Bytes);
        let each = if repeats { element_size(&kind, 0) } else { 0 };
        (repeats || inner.is_some()).then_some((field.number(), Part { each, is_packable, inner }))
    };
    let parts = messages.iter().map(|it| it.fields().filter_map(part).collect()).collect();
    Shapes { indexes, parts }
});

fn element_size(kind: &Kind, depth: usize) -> usize {
    match kind {
        Kind::Message(inner) if depth < INLINE_DEPTH => size(inner, depth + 1),
        Kind::Message(_) | Kind::String | Kind::Bytes => HANDLE_BYTES,
        _ => NUMBER_BYTES,
    }
}

fn size(message: &MessageDescriptor, depth: usize) -> usize {
    let of_field = |field: FieldDescriptor| match field.is_list() || field.is_map() {
        true => HANDLE_BYTES,
        false => element_size(&field.kind(), depth),
    };
    message.fields().map(of_field).sum::<usize>().max(NUMBER_BYTES)
}

/// Stops once `total` has passed `limit`, and at a fault, past which no decoder goes either.
fn add(
    shape: usize,
    mut message: &[u8],
    depth: usize,
    (total, limit): (&mut usize, usize),
) -> Option<()> {
    while *total <= limit && !message.is_empty() && depth <= MAX_DEPTH {
        let (number, wire_type) = decode_key(&mut message).ok()?;
        let part = SHAPES.parts[shape].get(&number);
        *total += part.map_or(0, |part| part.each);
        match part.filter(|_| wire_type == WireType::LengthDelimited) {
            Some(part) => {
                let length = usize::try_from(decode_varint(&mut message).ok()?).ok()?;
                let contents;
                (contents, message) = message.split_at_checked(length)?;
                if let Some(inner) = part.inner {
                    // The mirror leaves out a row that it cannot read, and goes on to the next.
                    let _ = add(inner, contents, depth + 1, (&mut *total, limit));
                } else if part.is_packable {
                    *total += part.each * length;
                }
            }
            None => skip_field(wire_type, number, &mut message, DecodeContext::default()).ok()?,
        }
    }
    Some(())
}

fn weigh(name: &str, message: &[u8], limit: usize) -> usize {
    let mut total = message.len();
    if let Some(&(shape, size)) = SHAPES.indexes.get(name) {
        total += size;
        let _ = add(shape, message, 0, (&mut total, limit));
    }
    total
}

pub fn weight_of<T: prost::Name>(message: &T) -> usize {
    weigh(&T::full_name(), &message.encode_to_vec(), usize::MAX)
}

/// `call` is a path such as `/lumbridge.v1.Tasks/List`.
pub(super) fn is_over(call: &str, is_request: bool, message: &[u8], limit: usize) -> bool {
    let method = call.trim_start_matches('/').split_once('/').and_then(|(service, method)| {
        API.get_service_by_name(service)?.methods().find(|it| it.name() == method)
    });
    let kind = method.map(|it| if is_request { it.input() } else { it.output() });
    kind.is_some_and(|kind| weigh(kind.full_name(), message, limit) > limit)
}

#[cfg(test)]
mod tests {
    use lumbridge_api::v1;

    use super::*;

    #[test]
    fn a_weight_is_near_the_memory_that_is_taken() {
        let list = v1::ListConversationsResponse { conversations: vec![Default::default(); 1000] };
        let taken = 1000 * size_of::<v1::Conversation>();
        assert!((taken * 3 / 4..taken * 2).contains(&weight_of(&list)), "{}", weight_of(&list));
    }

    #[test]
    fn a_message_that_is_not_weighed_cannot_be_too_heavy() {
        let largest = SHAPES.indexes.values().map(|it| it.1).max().unwrap();
        assert!(super::super::UNWEIGHED_BYTES / 2 * largest < super::super::MAX_REQUEST_WEIGHT);
    }
}
