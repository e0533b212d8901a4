//! Calls every method that the descriptors name with every kind of token, so none can be left open.

use prost::Message;
use prost::bytes::{Buf, BufMut};
use prost_reflect::{DescriptorPool, DynamicMessage, Kind, MethodDescriptor, Value};
use tonic::codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder};
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Status};

use crate::support::{DEADLINE, TestHome};

/// No message decodes from it, so a call that the guard lets in still does nothing.
const NONSENSE: &[u8] = &[0xff];

/// All that a launch token may call, beyond reading its own session. Each acts for that agent alone.
const FOR_AGENTS: &[&str] = &[
    "Jobs/Add",
    "Jobs/Assign",
    "Jobs/Block",
    "Jobs/Claim",
    "Jobs/Complete",
    "Jobs/Get",
    "Jobs/Link",
    "Jobs/List",
    "Jobs/ListLanes",
    "Jobs/Requeue",
    "Teams/AddNote",
    "Teams/Identify",
    "Teams/ListMessages",
    "Teams/ListNotes",
    "Teams/ProposeLayout",
    "Teams/ReadMessages",
    "Teams/SendMessage",
    "Teams/View",
];

/// What a token for one session may call. The git credential also needs its run's own secret.
const FOR_SESSIONS: &[&str] =
    &["Runtime/Hello", "Sessions/", "Conversations/", "Prompts/", "Secrets/GetGitCredential"];
const LAUNCHES: &[&str] = &["Sessions/Create", "Conversations/Start", "Conversations/Resume"];
const FOR_THE_OWNER: &[&str] =
    &["Backups/", "Tokens/", "Secrets/", "Projects/Set", "Projects/Trust", "Workspaces/Trust"];

struct Raw;

impl Codec for Raw {
    type Encode = Vec<u8>;
    type Decode = Vec<u8>;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, item: Vec<u8>, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&item);
        Ok(())
    }
}

impl Decoder for Raw {
    type Item = Vec<u8>;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Vec<u8>>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining()).to_vec()))
    }
}

fn name(method: &MethodDescriptor) -> String {
    format!("{}/{}", method.parent_service().name(), method.name())
}

fn is_among(method: &MethodDescriptor, names: &[&str]) -> bool {
    let name = name(method);
    names.iter().any(|it| *it == name || (it.ends_with('/') && name.starts_with(it)))
}

/// The first answer, as text.
async fn call(
    channel: &Channel,
    method: &MethodDescriptor,
    token: &str,
    body: &[u8],
) -> Result<String, Code> {
    let mut request = tonic::Request::new(futures_util::stream::iter([body.to_vec()]));
    if !token.is_empty() {
        request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    }
    let mut grpc = tonic::client::Grpc::new(channel.clone());
    grpc.ready().await.unwrap();
    let path = format!("/lumbridge.v1.{}", name(method)).parse().unwrap();
    let first = async { grpc.streaming(request, path, Raw).await?.into_inner().message().await };
    let first = tokio::time::timeout(DEADLINE, first).await;
    let first = first.unwrap_or_else(|_| panic!("{} did not answer", method.full_name()));
    let first = first.map_err(|status| status.code())?;
    Ok(String::from_utf8_lossy(&first.unwrap_or_default()).into_owned())
}

/// A request whose fields name these things, at any depth.
fn naming(message: prost_reflect::MessageDescriptor, things: &[(&str, &str)]) -> DynamicMessage {
    let mut request = DynamicMessage::new(message.clone());
    for field in message.fields().filter(|field| !field.is_list() && !field.is_map()) {
        let thing = things.iter().find(|(name, _)| *name == field.name());
        match (field.kind(), thing) {
            (Kind::String, Some((_, id))) => request.set_field(&field, Value::String((*id).into())),
            (Kind::String, _) if field.name() == "request_id" => {
                request.set_field(&field, Value::String(lumbridge_client::request_id()))
            }
            (Kind::Message(inner), _) if inner.get_field_by_name("session").is_some() => {
                request.set_field(&field, Value::Message(naming(inner, things)))
            }
            _ => {}
        }
    }
    request
}

#[test]
fn no_method_is_open_to_a_token_that_should_not_reach_it() {
    let home = TestHome::with_shop("SHOP");
    home.new_task(&["victim"]);
    let agent = env!("CARGO_BIN_EXE_scripted-chat-agent");
    let conversation =
        home.ok(&["agent", "start", "--chat", "--command", agent, "--task", "victim"]);
    let attempt = home.ok(&["prompt", "send", "victim", "say canary", "--wait"]);
    let (task, victim) = (home.rows(&["task", "ls"]).remove(0), home.agent(conversation.trim()));
    let session = victim["session"].as_str().unwrap();
    let things = [
        ("session", session),
        ("conversation", conversation.trim()),
        ("attempt", attempt.trim()),
        ("task", task["id"].as_str().unwrap()),
        ("workspace", task["workspace"].as_str().unwrap()),
        ("project", task["project"].as_str().unwrap()),
        ("pattern", "canary"),
        ("name", "changed"),
        ("text", "changed"),
    ];
    let tell = "echo token=$LUMBRIDGE_TOKEN.; read";
    home.ok(&["run", "--sandbox", "--name", "other", "--", "bash", "-c", tell]);
    home.wait_for_text("other", r"token=\w+\.");
    let screen = home.ok(&["screen", "other"]);
    let launch = screen.split(['=', '.']).nth(1).unwrap();
    let tokens = |scope: &[&str]| {
        ["observe", "configure", "execute"].map(|capability| {
            let new = ["token", "new", capability, "--capability", capability];
            home.ok(&[&new[..], scope].concat()).trim().to_owned()
        })
    };
    let (for_host, for_other) = (tokens(&[]), tokens(&["--session", "other"]));
    let owner = std::fs::read_to_string(home.data.join("run/token")).unwrap();

    let pool = DescriptorPool::decode(lumbridge_api::DESCRIPTORS).unwrap();
    let methods: Vec<_> = pool.services().flat_map(|it| it.methods().collect::<Vec<_>>()).collect();
    assert!(methods.len() > 100);
    let mut disclosing = 0;
    // Each of the many calls has the deadline, and not the walk.
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    executor.block_on(async {
        let socket = home.data.join("run/door/runtime.sock");
        let endpoint = Endpoint::try_from(format!("unix://{}", socket.display())).unwrap();
        let channel = endpoint.connect().await.unwrap();
        for method in &methods {
            let name = name(method);
            for token in ["", "made-up"] {
                let answer = call(&channel, method, token, &[]).await;
                assert_eq!(answer, Err(Code::Unauthenticated), "{name}");
            }
            let lets_in = async |token: &str| {
                let answer = call(&channel, method, token, NONSENSE).await;
                assert_ne!(answer, Err(Code::Unauthenticated), "{name}");
                answer != Err(Code::PermissionDenied)
            };
            let is_mutation = method.input().get_field_by_name("request_id").is_some();
            let (mut host, mut other) = ([false; 3], [false; 3]);
            for index in 0..3 {
                host[index] = lets_in(&for_host[index]).await;
                other[index] = lets_in(&for_other[index]).await;
            }
            assert!(lets_in(&owner).await && host.is_sorted(), "{name}");
            assert!(!(is_mutation && host[0]), "{name} changes things for a token that observes");
            let is_for_sessions = is_among(method, FOR_SESSIONS) && !is_among(method, LAUNCHES);
            assert!(
                other == [false; 3] || (other == host && is_for_sessions),
                "{name} is open to sessions"
            );
            let is_owners = is_among(method, FOR_THE_OWNER) && !is_for_sessions;
            assert!(!(is_owners && host[2]), "{name} is the owner's alone");
            let by_launch = lets_in(launch).await;
            assert_eq!(
                by_launch,
                other[0] || is_among(method, FOR_AGENTS),
                "{name}, by a launch token"
            );

            // What the guard lets in must still keep to the caller's own session.
            let request = || naming(method.input(), &things).encode_to_vec();
            let discloses = |answer: &String| {
                answer.contains("canary") || things[..6].iter().any(|(_, id)| answer.contains(id))
            };
            let let_in = [(other[2], &for_other[2][..]), (by_launch, launch)];
            for (_, token) in let_in.into_iter().filter(|(is_let_in, _)| *is_let_in) {
                if let Ok(answer) = call(&channel, method, token, &request()).await {
                    assert!(
                        !is_mutation && !discloses(&answer),
                        "{name} reached another session: {answer}"
                    );
                }
            }
            if other[0] && !name.ends_with("/Wait") {
                let answer = call(&channel, method, &owner, &request()).await;
                disclosing += usize::from(answer.is_ok_and(|answer| discloses(&answer)));
            }
        }
    });
    assert!(disclosing >= 8, "only {disclosing} of the same requests worked for the owner");
    assert_eq!(home.session(session)["state"], "running");
    assert_eq!(home.rows(&["prompt", "ls", "victim"]).len(), 1);
}
