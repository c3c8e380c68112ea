//! Two connected sockets, for talking to another language's library in this process.

use std::io;
use std::net::TcpStream;
use std::os::fd::{IntoRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

/// Both ends of a connection that nobody else can reach. They have the type that every system
/// has, and can be read, written and shut down.
pub(crate) fn socket_pair() -> io::Result<(TcpStream, TcpStream)> {
    let (ours, theirs) = UnixStream::pair()?;
    Ok((OwnedFd::from(ours).into(), OwnedFd::from(theirs).into()))
}

/// The system's number for `socket`, which whoever gets it must close.
pub(crate) fn give_away(socket: TcpStream) -> u64 {
    socket.into_raw_fd().unsigned_abs().into()
}
