//! The API and the keeper's protocol only grow.

use prost::Message;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{DescriptorProto, FileDescriptorProto, FileDescriptorSet};
use prost_reflect::{DescriptorPool, FieldDescriptor, MethodDescriptor};

use super::{Release, assert_found};

const SETS: [(&str, &[u8]); 2] = [
    ("api.binpb", lumbridge_api::DESCRIPTORS),
    ("keeper.binpb", lumbridge_keeper::protocol::DESCRIPTORS),
];

fn decode(set: &[u8]) -> FileDescriptorSet {
    FileDescriptorSet::decode(set).unwrap()
}

pub fn record(release: &Release) {
    for (name, set) in SETS {
        let mut set = decode(set);
        // The comments.
        set.file.iter_mut().for_each(|file| file.source_code_info = None);
        release.write(name, set.encode_to_vec());
    }
}

fn field(it: &FieldDescriptor) -> String {
    let declared = it.field_descriptor_proto();
    let oneof = it.containing_oneof().map(|oneof| format!(" in {}", oneof.name()));
    let (label, kind, named) = (declared.label(), declared.r#type(), declared.type_name());
    let (name, number) = (it.full_name(), it.number());
    format!("field {name} = {number}: {label:?} {kind:?}{named}{}", oneof.unwrap_or_default())
}

fn method(it: &MethodDescriptor) -> String {
    let stream = |is_stream| if is_stream { "stream " } else { "" };
    let (takes, gives) = (stream(it.is_client_streaming()), stream(it.is_server_streaming()));
    let (input, output) = (it.input(), it.output());
    format!("rpc {}({takes}{}) {gives}{}", it.full_name(), input.full_name(), output.full_name())
}

/// A line for each thing that a client may depend on.
fn promises(set: FileDescriptorSet) -> std::collections::BTreeSet<String> {
    let pool = DescriptorPool::from_file_descriptor_set(set).unwrap();
    let mut lines = std::collections::BTreeSet::new();
    for message in pool.all_messages() {
        lines.insert(format!("message {}", message.full_name()));
        lines.extend(message.fields().map(|it| field(&it)));
    }
    for kind in pool.all_enums() {
        let name = kind.full_name();
        lines
            .extend(kind.values().map(|it| format!("enum {name}.{} = {}", it.name(), it.number())));
    }
    for service in pool.services() {
        lines.extend(service.methods().map(|it| method(&it)));
    }
    lines
}

fn breaks(old: FileDescriptorSet, new: FileDescriptorSet) -> Vec<String> {
    promises(old).difference(&promises(new)).map(|it| format!("gone or changed: {it}")).collect()
}

#[test]
fn every_released_rpc_field_and_value_is_as_it_was() {
    Release::check_each(|release| {
        SETS.iter()
            .flat_map(|(name, set)| breaks(decode(&release.read(name)), decode(set)))
            .collect()
    });
}

#[test]
fn a_planted_break_is_seen_and_an_addition_is_not() {
    fn session(file: &mut FileDescriptorProto) -> &mut DescriptorProto {
        file.message_type.iter_mut().find(|it| it.name() == "Session").unwrap()
    }
    let old = decode(&Release::any().read(SETS[0].0));
    let after = |change: fn(&mut FileDescriptorProto)| {
        let mut new = old.clone();
        change(new.file.iter_mut().find(|it| it.name().ends_with("/sessions.proto")).unwrap());
        breaks(old.clone(), new)
    };
    let to_the_id: [fn(&mut FileDescriptorProto); 5] = [
        |file| drop(session(file).field.remove(0)),
        |file| session(file).field[0].name = Some("key".into()),
        |file| session(file).field[0].number = Some(999),
        |file| session(file).field[0].set_type(Type::Bytes),
        |file| session(file).field[0].set_label(Label::Repeated),
    ];
    to_the_id.into_iter().for_each(|change| assert_found(&after(change), &["Session.id = 1"]));
    let to_an_rpc: [fn(&mut FileDescriptorProto); 4] = [
        |file| drop(file.service[0].method.remove(0)),
        |file| file.service[0].method[0].name = Some("Other".into()),
        |file| file.service[0].method[0].input_type = Some(".lumbridge.v1.Session".into()),
        |file| file.service[0].method[0].client_streaming = Some(true),
    ];
    to_an_rpc.into_iter().for_each(|change| assert_found(&after(change), &["rpc lumbridge.v1."]));
    assert_found(&after(|file| file.enum_type[0].value[1].number = Some(99)), &["enum lumbridge"]);

    let additions = |file: &mut FileDescriptorProto| {
        let (mut field, mut rpc) =
            (session(file).field[0].clone(), file.service[0].method[0].clone());
        (field.name, field.json_name, field.number) = (Some("added".into()), None, Some(999));
        rpc.name = Some("Added".into());
        session(file).field.push(field);
        file.service[0].method.push(rpc);
    };
    assert_found(&after(additions), &[]);
}
