//! One TCP connection carried in a gRPC stream. Flow control bounds what waits at each end.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use bytes::BytesMut;
use futures_util::{Stream, StreamExt, stream};
use lumbridge_api::{status, v1};
use lumbridge_core::Problem;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::oneshot;
use tonic::{Request, Streaming};

use crate::rpc::{Replies, Reply, replies};

/// Small, so that a keystroke never waits behind much of a download.
const PIECE_BYTES: usize = 16 * 1024;
const CONNECT_PATIENCE: Duration = Duration::from_secs(10);

fn broken(error: std::io::Error) -> Problem {
    Problem::refused(format!("the connection broke: {error}"))
}

fn pieces(mut socket: OwnedReadHalf) -> impl Stream<Item = Result<v1::TunnelData, Problem>> {
    async_stream::try_stream! {
        loop {
            let mut data = BytesMut::with_capacity(PIECE_BYTES);
            if socket.read_buf(&mut data).await.map_err(broken)? == 0 {
                break;
            }
            yield v1::TunnelData { port: 0, data: data.freeze() };
        }
    }
}

/// Ends with the stream's last piece, or when the socket takes no more.
async fn deliver(
    mut pieces: Streaming<v1::TunnelData>,
    socket: &mut OwnedWriteHalf,
) -> Result<(), Problem> {
    while let Some(piece) = pieces.message().await.map_err(status::to_problem)? {
        socket.write_all(&piece.data).await.map_err(broken)?;
    }
    socket.shutdown().await.map_err(broken)
}

/// The near end. `opened` hears whether the far one reached its port.
pub async fn carry<Noted: Future<Output = ()>>(
    socket: TcpStream,
    channel: crate::messages::FarChannel,
    port: u16,
    opened: impl FnOnce(Option<Problem>) -> Noted,
) {
    let _ = socket.set_nodelay(true);
    let (reader, mut writer) = socket.into_split();
    let first = v1::TunnelData { port: port.into(), ..Default::default() };
    // The channel polls this by itself, and would hold the socket until its peer next wrote.
    let (_running, ended) = oneshot::channel::<()>();
    let rest = pieces(reader).filter_map(async |piece| piece.ok()).take_until(ended);
    let mut tunnels = v1::tunnels_client::TunnelsClient::new(channel);
    // Until the far end has said all, closing resets, so that half a reply cannot pass for all.
    let _ = writer.as_ref().set_zero_linger();
    match tunnels.open(stream::iter([first]).chain(rest)).await {
        Err(refusal) => opened(Some(status::to_problem(refusal))).await,
        Ok(response) => {
            opened(None).await;
            if deliver(response.into_inner(), &mut writer).await.is_ok() {
                let _ = rustix::net::sockopt::set_socket_linger(writer.as_ref(), None);
            }
        }
    }
    writer.forget();
}

/// The far end.
pub struct TunnelService;

async fn connect(port: u32) -> Result<TcpStream, Problem> {
    let port = super::checked_port(port)?;
    // A server that was told `localhost` listens on one or the other.
    let addresses = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
    let addresses = addresses.map(|address| std::net::SocketAddr::new(address, port));
    match tokio::time::timeout(CONNECT_PATIENCE, TcpStream::connect(&addresses[..])).await {
        Ok(Ok(socket)) => Ok(socket),
        Ok(Err(_)) | Err(_) => {
            Err(Problem::refused(format!("nothing answers on the host's port {port}"))
                .hint("start the server there, listening on localhost"))
        }
    }
}

async fn open(
    mut requests: Streaming<v1::TunnelData>,
) -> Result<impl Stream<Item = Result<v1::TunnelData, Problem>> + use<>, Problem> {
    let first = requests.message().await.map_err(status::to_problem)?.unwrap_or_default();
    let socket = connect(first.port).await?;
    let _ = socket.set_nodelay(true);
    let (reader, mut writer) = socket.into_split();
    tokio::spawn(async move {
        // A server that stops reading may still have an answer, which the other half brings.
        if writer.write_all(&first.data).await.is_ok() {
            let _ = deliver(requests, &mut writer).await;
        }
    });
    Ok(pieces(reader))
}

#[tonic::async_trait]
impl v1::tunnels_server::Tunnels for TunnelService {
    type OpenStream = Replies<v1::TunnelData>;

    async fn open(&self, request: Request<Streaming<v1::TunnelData>>) -> Reply<Self::OpenStream> {
        replies(open(request.into_inner()).await)
    }
}
