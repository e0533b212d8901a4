//! ReadOutput: raw bytes from the journal, so that a slow reader costs the session nothing.

use std::sync::Arc;

use futures_util::Stream;
use lumbridge_api::v1;
use lumbridge_core::Problem;
use lumbridge_journal::{OutputReader, Piece};

use super::session::Session;
use crate::rpc::blocking;

pub fn read(
    session: Arc<Session>,
    from: u64,
    follow: bool,
) -> impl Stream<Item = Result<v1::Output, Problem>> {
    async_stream::try_stream! {
        let mut sequence = session.sequence.subscribe();
        let mut reader = OutputReader::new(session.folder.clone(), from);
        loop {
            // In this order: once a session has ended, its sequence is final.
            let last_round = !follow || !session.record.borrow().is_running();
            let end = *sequence.borrow_and_update();
            while reader.position() < end {
                let (start, piece);
                (start, piece, reader) = blocking(move || (reader.position(), reader.next(end), reader)).await?;
                let piece = piece.map_err(|error| session.unreadable(&error))?.map(|piece| match piece {
                    Piece::Data(data) => v1::output::Piece::Data(data.into()),
                    Piece::Gap(length) => v1::output::Piece::Gap(length),
                });
                yield v1::Output { sequence: start, piece };
            }
            if last_round {
                break;
            }
            tokio::select! {
                _ = sequence.changed() => {}
                () = session.ended() => {}
            }
        }
    }
}
