//! gRPC's framing, for messages that are passed on without being read.

use std::convert::Infallible;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use futures_util::{Stream, StreamExt, stream};
use http::{HeaderMap, HeaderValue, Response};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};
use lumbridge_api::status;
use lumbridge_core::{Problem, ProblemKind};
use tonic::body::Body;
use tonic::{Code, Status};

use crate::messages::{MAX_RESPONSE_BYTES, PREFIX_BYTES};

pub const GRPC: HeaderValue = HeaderValue::from_static("application/grpc");

/// The messages of a request or a response. A broken connection is `Unreachable`.
pub struct Messages {
    body: Body,
    buffer: BytesMut,
    /// A response ends with a status.
    lacks_status: bool,
}

pub fn broken() -> Problem {
    Problem::new(ProblemKind::Unreachable, "the connection was lost")
}

fn failure(headers: &HeaderMap) -> Option<Result<(), Problem>> {
    // tonic panics on details that are not base64, and they come from another host.
    let mut headers = headers.clone();
    headers.remove("grpc-status-details-bin");
    let status = Status::from_header_map(&headers)?;
    Some(if status.code() == Code::Ok { Ok(()) } else { Err(status::to_problem(status)) })
}

impl Messages {
    pub fn of_request(body: Body) -> Self {
        Self { body, buffer: BytesMut::new(), lacks_status: false }
    }

    pub fn of_response(response: Response<Body>) -> Result<Self, Problem> {
        let lacks_status = failure(response.headers()).transpose()?.is_none();
        Ok(Self { lacks_status, ..Self::of_request(response.into_body()) })
    }

    /// Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Problem> {
        loop {
            if let Some(mut length) = self.buffer.get(1..PREFIX_BYTES) {
                let length = length.get_u32() as usize;
                if length > MAX_RESPONSE_BYTES {
                    return Err(Problem::invalid("a message is over 64 MiB").hint("send less"));
                } else if self.buffer.len() >= PREFIX_BYTES + length {
                    self.buffer.advance(PREFIX_BYTES);
                    return Ok(Some(self.buffer.split_to(length).freeze()));
                }
            }
            match self.body.frame().await.map(|frame| frame.map(Frame::into_data)) {
                Some(Ok(Ok(data))) => self.buffer.put(data),
                Some(Ok(Err(trailers))) => {
                    let status = trailers.trailers_ref().and_then(failure).transpose()?;
                    self.lacks_status &= status.is_none();
                }
                None if self.buffer.is_empty() && !self.lacks_status => return Ok(None),
                // A message was out of bounds.
                Some(Err(status)) if status.code() == Code::InvalidArgument => {
                    return Err(status::to_problem(status));
                }
                None | Some(Err(_)) => return Err(broken()),
            }
        }
    }

    /// The one message of a unary response.
    pub async fn only(mut self) -> Result<Bytes, Problem> {
        let message = self.next().await?.ok_or_else(broken)?;
        self.next().await.map(|_| message)
    }

    pub fn into_stream(mut self) -> impl Stream<Item = Result<Bytes, Problem>> + Send {
        async_stream::try_stream! {
            while let Some(message) = self.next().await? {
                yield message;
            }
        }
    }
}

fn framed(message: &[u8]) -> BytesMut {
    let mut frame = BytesMut::with_capacity(PREFIX_BYTES + message.len());
    frame.put_u8(0);
    frame.put_u32(message.len() as u32);
    frame.put(message);
    frame
}

/// The body of a request with one message.
pub fn body(message: &[u8]) -> Body {
    Body::new(http_body_util::Full::new(framed(message).freeze()))
}

/// The body of a stream of requests whose first has been taken from it.
pub fn requests(first: &[u8], rest: Option<Messages>) -> Body {
    let Some(rest) = rest else { return body(first) };
    let mut start = framed(first);
    start.put(rest.buffer);
    let start = stream::iter([Ok(Frame::data(start.freeze()))]);
    Body::new(StreamBody::new(start.chain(BodyStream::new(rest.body))))
}

pub fn respond(
    messages: impl Stream<Item = Result<Bytes, Problem>> + Send + 'static,
) -> Response<Body> {
    let frames = async_stream::stream! {
        let mut status = Status::ok("");
        for await message in messages {
            match message {
                Ok(message) => yield Ok::<_, Infallible>(Frame::data(framed(&message).freeze())),
                Err(problem) => {
                    status = status::from_problem(problem);
                    break;
                }
            }
        }
        let mut trailers = HeaderMap::new();
        // Without a status, the client sees a broken call.
        let _ = status.add_header(&mut trailers);
        yield Ok(Frame::trailers(trailers));
    };
    let mut response = Response::new(Body::new(StreamBody::new(frames)));
    response.headers_mut().insert(http::header::CONTENT_TYPE, GRPC);
    response
}

pub fn respond_once(message: impl Into<Bytes>) -> Response<Body> {
    respond(stream::iter([Ok(message.into())]))
}

pub fn decode<T: prost::Message + Default>(message: &Bytes) -> Result<T, Problem> {
    T::decode(message.clone()).map_err(|error| Problem::invalid(format!("a bad message: {error}")))
}
