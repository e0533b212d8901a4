//! Where other machines' links arrive, brought by `lumbridge remote connect`.
//!
//! That command copies bytes and cannot add a header to each call. So it sends this host's own token
//! once, as the connection's first line, and no token crosses the link.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::{Stream, StreamExt};
use http::{HeaderValue, Request};
use lumbridge_socket::Socket;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader, ReadBuf};
use tonic::body::Body;
use tonic::transport::Server;
use tonic::transport::server::Connected;

use crate::rpc::LINK_HEADER;

/// ssh and the network buffer megabytes, in order. This is all that one stream can put into them
/// ahead of a keystroke or its echo.
pub const STREAM_WINDOW_BYTES: u32 = 64 * 1024;
/// Far above a stream's, so that streams that nobody reads cannot starve the others.
pub const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;

/// A link whose near end is gone is dropped after both, and lets go of the input that it held.
const PING_AFTER: Duration = Duration::from_secs(15);
const PING_LIMIT: Duration = Duration::from_secs(20);

const MAX_TOKEN_BYTES: u64 = 1024;
const TOKEN_LIMIT: Duration = Duration::from_secs(10);
/// Further connections wait to be accepted.
const MAX_UNIDENTIFIED: usize = 64;

pub fn server() -> Server {
    Server::builder()
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .http2_keepalive_interval(Some(PING_AFTER))
        .http2_keepalive_timeout(Some(PING_LIMIT))
}

/// Gives a call its connection's token, for the guard to check.
pub fn identify(mut request: Request<Body>) -> Request<Body> {
    if let Some(Bearer(bearer)) = request.extensions_mut().remove() {
        request.headers_mut().insert("authorization", bearer);
    }
    request.headers_mut().insert(LINK_HEADER, HeaderValue::from_static("1"));
    request
}

pub fn arrivals(
    connections: impl Stream<Item = io::Result<Socket>>,
) -> impl Stream<Item = io::Result<Arrival>> {
    let arrive = async |stream: io::Result<Socket>| {
        let (mut stream, mut token) = (BufReader::new(stream.ok()?), String::new());
        let mut line = (&mut stream).take(MAX_TOKEN_BYTES);
        tokio::time::timeout(TOKEN_LIMIT, line.read_line(&mut token)).await.ok()?.ok()?;
        let bearer = Bearer(format!("Bearer {}", token.trim()).try_into().ok()?);
        Some(Ok(Arrival { stream, bearer }))
    };
    connections.map(arrive).buffer_unordered(MAX_UNIDENTIFIED).filter_map(std::future::ready)
}

#[derive(Clone)]
pub struct Bearer(HeaderValue);

pub struct Arrival {
    stream: BufReader<Socket>,
    bearer: Bearer,
}

impl Connected for Arrival {
    type ConnectInfo = Bearer;

    fn connect_info(&self) -> Bearer {
        self.bearer.clone()
    }
}

impl AsyncRead for Arrival {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Arrival {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
