//! A connection that tells what h2 does not: when the server's settings have come, and the cause
//! of an error, which h2 reduces to text.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use hyper::rt::{Read, ReadBuf, ReadBufCursor, Write};
use tokio::sync::oneshot;

use super::failure::Failure;
use super::route::{Polled, Secured};

pub(super) struct Observed {
    io: Box<Secured>,
    broken_by: Arc<OnceLock<Failure>>,
    has_read: bool,
    greeted: Option<oneshot::Sender<()>>,
}

impl Observed {
    /// `greeted` is dropped once the server's settings apply, and `broken_by` gets the first error.
    pub fn new(
        io: Box<Secured>,
        greeted: oneshot::Sender<()>,
        broken_by: Arc<OnceLock<Failure>>,
    ) -> Self {
        Self { io, broken_by, has_read: false, greeted: Some(greeted) }
    }

    fn note<T>(&self, polled: Polled<T>) -> Polled<T> {
        if let Poll::Ready(Err(error)) = &polled {
            self.broken_by.get_or_init(|| Failure::diagnose(error));
        }
        polled
    }

    /// A server that refuses our certificate says so and hangs up, which may first fail a write.
    fn note_write<T>(&mut self, cx: &mut Context, polled: Polled<T>) -> Polled<T> {
        if let Poll::Ready(Err(_)) = &polled {
            let last_words =
                Pin::new(&mut self.io).poll_read(cx, ReadBuf::new(&mut [0]).unfilled());
            drop(self.note(last_words));
        }
        self.note(polled)
    }
}

impl Read for Observed {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, into: ReadBufCursor) -> Polled<()> {
        // The settings come first, and h2 applies what it has read before it reads on.
        if self.has_read {
            self.greeted = None;
        }
        let polled = Pin::new(&mut self.io).poll_read(cx, into);
        self.has_read |= polled.is_ready();
        self.note(polled)
    }
}

impl Write for Observed {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Polled<usize> {
        let polled = Pin::new(&mut self.io).poll_write(cx, bytes);
        self.note_write(cx, polled)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        let polled = Pin::new(&mut self.io).poll_flush(cx);
        self.note_write(cx, polled)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Polled<()> {
        Pin::new(&mut self.io).poll_shutdown(cx)
    }
}
