//! A program's standard error, passed on to ours as it comes, with its end kept for a fault.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

const KEPT_BYTES: usize = 1 << 16;
/// Marks the end of what the program said. The pipe's own end may never come, since the program
/// may have started a browser or an agent that holds it.
const END: &[u8] = b"\0end of messages\0";
/// Only a standard error that nobody reads takes longer.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Messages {
    pipe: PipeWriter,
    said: Receiver<Vec<u8>>,
}

impl Messages {
    pub fn of(command: &mut Command) -> io::Result<Self> {
        let (reader, pipe) = io::pipe()?;
        let (sender, said) = mpsc::channel();
        command.stderr(pipe.try_clone()?);
        std::thread::Builder::new().spawn(move || pass_on(reader, &sender))?;
        Ok(Self { pipe, said })
    }

    /// The end of what the program said, once it has ended.
    pub fn end(self) -> Vec<u8> {
        let Self { mut pipe, said } = self;
        // The pipe stays full for as long as nobody reads our own standard error.
        let _ = std::thread::Builder::new().spawn(move || pipe.write_all(END));
        said.recv_timeout(PATIENCE).unwrap_or_default()
    }
}

fn pass_on(mut reader: PipeReader, sender: &Sender<Vec<u8>>) {
    // A read empties the pipe, so it never ends within the mark, which was one write.
    let (mut kept, mut buffer) = (Vec::<u8>::new(), vec![0; 1 << 20]);
    loop {
        let piece = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(length) => &buffer[..length],
        };
        let end = memchr::memmem::find(piece, END);
        let said = &piece[..end.unwrap_or(piece.len())];
        let _ = io::stderr().write_all(said);
        kept.extend(said);
        if kept.len() > KEPT_BYTES {
            // The rest of a word that was cut in two could not be told for a secret.
            let cut = kept.len() - KEPT_BYTES;
            let word = kept[cut..].iter().take_while(|it| !it.is_ascii_whitespace()).count();
            kept.drain(..cut + word);
        }
        if let Some(end) = end {
            let _ = sender.send(std::mem::take(&mut kept));
            let _ = io::stderr().write_all(&piece[end + END.len()..]);
        }
    }
}
