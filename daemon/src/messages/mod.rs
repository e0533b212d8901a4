//! Bounds each gRPC message from a client or another host, before anything decodes it. Knows no
//! capability.

mod weight;

use std::task::{Context, Poll};

use bytes::{Buf, BufMut, BytesMut};
use futures_util::future::BoxFuture;
use http::{Request, Response, Uri};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use lumbridge_api::status;
use lumbridge_core::Problem;
use tonic::body::Body;
use tonic::transport::Channel;
pub use weight::{API, weight_of};

/// gRPC's usual limit.
const MAX_REQUEST_BYTES: usize = 4 << 20;
/// With room for a file that is too large to be refused in words.
pub const PROMPT_REQUEST_BYTES: usize = 2 * lumbridge_conversation::MAX_ATTACHMENT_BYTES;
const MAX_REQUEST_WEIGHT: usize = 32 << 20;

/// As much as a client takes.
pub const MAX_RESPONSE_BYTES: usize = 64 << 20;
const MAX_RESPONSE_WEIGHT: usize = 128 << 20;

/// A message this short cannot reach either weight, so keys and their echoes are never weighed.
const UNWEIGHED_BYTES: usize = 16 << 10;

/// A flag for compression, which is never used, and a length.
pub const PREFIX_BYTES: usize = 5;

/// What each message in one direction of a call may be.
struct Bounds {
    call: Uri,
    is_request: bool,
    bytes: usize,
    weight: usize,
}

impl Bounds {
    fn refusal(&self, fault: &str) -> Problem {
        match self.is_request {
            true => Problem::invalid(format!("the request {fault}")).hint("send less at a time"),
            false => Problem::invalid(format!("the host's answer {fault}"))
                .hint("ask for less; `lumbridge doctor` on that host checks it"),
        }
    }

    /// The length of the first message with its prefix, once all of it is there.
    fn admit(&self, buffer: &[u8]) -> Result<Option<usize>, Problem> {
        let Some(mut length) = buffer.get(1..PREFIX_BYTES) else { return Ok(None) };
        let length = length.get_u32() as usize;
        if length > self.bytes {
            return Err(self.refusal(&format!("is over {} MiB", self.bytes >> 20)));
        }
        let Some(message) = buffer.get(PREFIX_BYTES..PREFIX_BYTES + length) else {
            return Ok(None);
        };
        if length > UNWEIGHED_BYTES
            && weight::is_over(self.call.path(), self.is_request, message, self.weight)
        {
            let limit = self.weight >> 20;
            return Err(self.refusal(&format!("would take over {limit} MiB of memory to read")));
        }
        Ok(Some(PREFIX_BYTES + length))
    }

    /// Passes on whole messages, and fails at the first that is out of bounds.
    fn apply(self, mut body: Body) -> Body {
        let frames = async_stream::try_stream! {
            let mut buffer = BytesMut::new();
            while let Some(frame) = body.frame().await {
                match frame?.into_data() {
                    Ok(data) => buffer.put(data),
                    Err(trailers) => {
                        // So that the reader sees that a message was cut short.
                        if !buffer.is_empty() {
                            yield Frame::data(buffer.split().freeze());
                        }
                        yield trailers;
                    }
                }
                while let Some(length) = self.admit(&buffer).map_err(status::from_problem)? {
                    yield Frame::data(buffer.split_to(length).freeze());
                }
                // An idle stream keeps no room for its largest message.
                if buffer.is_empty() {
                    buffer = BytesMut::new();
                }
            }
            if !buffer.is_empty() {
                yield Frame::data(buffer.freeze());
            }
        };
        Body::new(StreamBody::new(futures_util::TryStreamExt::map_err(
            frames,
            |status: tonic::Status| status,
        )))
    }
}

pub fn bounded(request: Request<Body>) -> Request<Body> {
    let call = request.uri().clone();
    let is_prompt = call.path().starts_with("/lumbridge.v1.Prompts/");
    let bytes = if is_prompt { PROMPT_REQUEST_BYTES } else { MAX_REQUEST_BYTES };
    request.map(|body| {
        Bounds { call, is_request: true, bytes, weight: MAX_REQUEST_WEIGHT }.apply(body)
    })
}

/// A connection to another host, whose answers are bounded.
#[derive(Clone)]
pub struct FarChannel(pub Channel);

impl tower::Service<Request<Body>> for FarChannel {
    type Response = Response<Body>;
    type Error = tonic::transport::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, Self::Error>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let bounds = Bounds {
            call: request.uri().clone(),
            is_request: false,
            bytes: MAX_RESPONSE_BYTES,
            weight: MAX_RESPONSE_WEIGHT,
        };
        let response = self.0.call(request);
        Box::pin(async move { Ok(response.await?.map(|body| bounds.apply(body))) })
    }
}
