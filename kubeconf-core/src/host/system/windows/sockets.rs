//! Windows has no socket pair, so one is made through a loopback port that closes at once.

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::windows::io::{AsRawSocket, IntoRawSocket};

use windows_sys::Win32::Networking::WinSock::{LINGER, SO_LINGER, SOCKET, SOL_SOCKET, setsockopt};

pub(crate) fn socket_pair() -> io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let theirs = TcpStream::connect(listener.local_addr()?)?;
    let ours = loop {
        // Another program may have connected first.
        let (stream, peer) = listener.accept()?;
        if peer == theirs.local_addr()? {
            break stream;
        }
    };
    ours.set_nodelay(true)?;
    theirs.set_nodelay(true)?;
    free_port_on_close(&theirs)?;
    Ok((ours, theirs))
}

pub(crate) fn give_away(socket: TcpStream) -> u64 {
    socket.into_raw_socket()
}

/// A closed connection otherwise keeps its port for minutes, and a busy program would run out.
fn free_port_on_close(socket: &TcpStream) -> io::Result<()> {
    let linger = LINGER { l_onoff: 1, l_linger: 0 };
    let (socket, size) = (socket.as_raw_socket() as SOCKET, size_of::<LINGER>() as i32);
    // SAFETY: the socket is open, and the option's value outlives the call and has that size.
    let code =
        unsafe { setsockopt(socket, SOL_SOCKET, SO_LINGER, (&raw const linger).cast(), size) };
    if code == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
