//! Asking for compressed answers and unpacking them, by Go's rules.

use futures_util::{StreamExt, stream};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, RANGE, UPGRADE};
use http::{HeaderValue, Method, Response, request};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use tower::BoxError;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::failure::{Failure, Stage};
use super::reply::Incoming;

/// No more is unpacked than the reader has asked for, so a reader's limit bounds the memory.
const PIECE_BYTES: usize = 64 << 10;
/// zlib's way to say gzip, with a window of any size.
const GZIP_WINDOW: u8 = 16 + 15;

/// Asks for gzip, and says whether it did. A caller that names an encoding gets the answer as it is.
pub(crate) fn ask(head: &mut request::Parts) -> bool {
    let has = |name| head.headers.contains_key(name);
    let asks = head.method != Method::HEAD && ![ACCEPT_ENCODING, RANGE, UPGRADE].iter().any(has);
    if asks {
        head.headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    }
    asks
}

/// `response`, unpacked as it arrives if it is compressed.
pub(crate) fn unpack(mut response: Response<Incoming>) -> Response<Incoming> {
    let headers = response.headers_mut();
    if !headers
        .get(CONTENT_ENCODING)
        .is_some_and(|encoding| encoding.as_bytes().eq_ignore_ascii_case(b"gzip"))
    {
        return response;
    }
    headers.remove(CONTENT_ENCODING);
    headers.remove(CONTENT_LENGTH);
    response.map(|body| {
        let output = vec![0; PIECE_BYTES];
        let unpacker = Unpacker { body, input: Bytes::new(), member: None, output };
        let frames = stream::try_unfold(unpacker, |mut unpacker| async {
            Ok(unpacker.next().await?.map(|piece| (Frame::data(piece), unpacker)))
        });
        StreamBody::new(frames.fuse()).boxed_unsync()
    })
}

struct Unpacker {
    body: Incoming,
    input: Bytes,
    /// A body may be several gzip files in a row. This is the one that has begun and not ended.
    member: Option<Inflate>,
    output: Vec<u8>,
}

impl Unpacker {
    async fn next(&mut self) -> Result<Option<Bytes>, BoxError> {
        let flawed =
            |flaw| Failure::new(Stage::Connection, format!("the compressed answer is {flaw}"));
        loop {
            if !self.input.is_empty() {
                self.member.get_or_insert_with(|| Inflate::new(true, GZIP_WINDOW));
            }
            if let Some(member) = &mut self.member {
                let before = (member.total_in(), member.total_out());
                let status =
                    member.decompress(&self.input, &mut self.output, InflateFlush::NoFlush);
                let written = (member.total_out() - before.1) as usize;
                self.input = self.input.slice((member.total_in() - before.0) as usize..);
                if status.map_err(|_| flawed("damaged"))? == Status::StreamEnd {
                    self.member = None;
                }
                if written > 0 {
                    return Ok(Some(Bytes::copy_from_slice(&self.output[..written])));
                }
            }
            if self.input.is_empty() {
                match self.body.frame().await {
                    Some(frame) => self.input = frame?.into_data().unwrap_or_default(),
                    None if self.member.is_some() => return Err(flawed("cut short").into()),
                    None => return Ok(None),
                }
            }
        }
    }
}
