//! The connection to the runtime. It never blocks, so a frozen runtime cannot stall the keeper.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use bytes::{Buf, BytesMut};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use crate::protocol::{self, FromKeeper, InputProgress, ToKeeper, from_keeper, to_keeper};

const READ_BYTES: usize = 64 * 1024;

pub struct Link {
    pub stream: UnixStream,
    incoming: BytesMut,
    outgoing: BytesMut,
    /// The runtime has said where to resume.
    pub adopted: bool,
    pub close_sent: bool,
    pub exit_sent: bool,
    pub inputs_received: u64,
    pub progress_sent: InputProgress,
}

impl Link {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        // A whole frame of output fits, so a flood wakes each side once a frame.
        let _ = rustix::net::sockopt::set_socket_send_buffer_size(
            &stream,
            2 * crate::backlog::FRAME_BYTES,
        );
        Ok(Self {
            stream,
            incoming: BytesMut::new(),
            outgoing: BytesMut::new(),
            adopted: false,
            close_sent: false,
            exit_sent: false,
            inputs_received: 0,
            progress_sent: InputProgress::default(),
        })
    }

    /// Reads what has arrived. The end of the stream is an error.
    pub fn fill(&mut self) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(READ_BYTES);
        match rustix::io::read(&self.stream, spare_capacity(&mut bytes)) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(_) | Err(Errno::AGAIN | Errno::INTR) => self.incoming.extend_from_slice(&bytes),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    pub fn next(&mut self) -> io::Result<Option<to_keeper::Message>> {
        while let Some(ToKeeper { message }) = protocol::decode(&mut self.incoming)? {
            if message.is_some() {
                return Ok(message);
            }
        }
        if self.incoming.is_empty() {
            self.incoming = BytesMut::new();
        }
        Ok(None)
    }

    pub fn queue(&mut self, message: from_keeper::Message) {
        protocol::encode(&FromKeeper { message: Some(message) }, &mut self.outgoing);
    }

    pub fn has_queued(&self) -> bool {
        !self.outgoing.is_empty()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        while self.has_queued() {
            match self.stream.write(&self.outgoing) {
                Ok(written) => self.outgoing.advance(written),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(()),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        // An idle session holds no buffer.
        self.outgoing = BytesMut::new();
        Ok(())
    }
}
