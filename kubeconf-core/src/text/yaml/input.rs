//! The parser's own input, made to pass over long runs of base64 a block at a time.

use granit_parser::input::{SkipTabs, WhitespaceResult};
use granit_parser::{BorrowedInput, ErrorKind, Input, StrInput};

const BLOCK: usize = 32;

/// Most of a kubeconfig is certificates, which [`StrInput`] would look at byte by byte.
pub(crate) struct Text<'text> {
    text: &'text str,
    /// Where `rest` starts. It cannot skip ahead quickly, so it is made anew after each run.
    start: usize,
    rest: StrInput<'text>,
}

impl<'text> Text<'text> {
    pub(super) fn new(text: &'text str) -> Self {
        Self { text, start: 0, rest: StrInput::new(text) }
    }

    #[inline(always)]
    fn position(&self) -> usize {
        self.start + self.rest.byte_offset().unwrap_or_default()
    }

    /// Takes the whole blocks of base64 that come next. No scalar of any style can end in one.
    #[inline(always)]
    fn take_run(&mut self) -> &'text str {
        let from = self.position();
        let (blocks, _) = self.text.as_bytes()[from..].as_chunks::<BLOCK>();
        let length = BLOCK * blocks.iter().take_while(|block| is_base64(block)).count();
        if length == 0 {
            return "";
        }
        let lookahead = self.rest.buflen();
        self.start = from + length;
        self.rest = StrInput::new(&self.text[self.start..]);
        self.rest.lookahead(lookahead);
        &self.text[from..self.start]
    }
}

/// Either alphabet counts, and so do a JWT's dots. Without an early exit, the loop is vectorised.
#[inline(always)]
fn is_base64(block: &[u8; BLOCK]) -> bool {
    let is_symbol = |byte: u8| {
        let is_letter = (byte | 0x20).wrapping_sub(b'a') < 26;
        is_letter | (b'-'..=b'9').contains(&byte) | (byte == b'+') | (byte == b'_')
    };
    block.iter().fold(true, |all, &byte| all & is_symbol(byte))
}

macro_rules! delegate {
    ($(fn $name:ident($($receiver:ident)? &self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {$(
        #[inline(always)]
        fn $name(&$($receiver)? self $(, $argument: $type)*) -> $result {
            self.rest.$name($($argument),*)
        }
    )*};
}

impl Input for Text<'_> {
    #[inline(always)]
    fn byte_offset(&self) -> Option<usize> {
        Some(self.position())
    }

    #[inline(always)]
    fn slice_bytes(&self, start: usize, end: usize) -> Option<&str> {
        self.slice_borrowed(start, end)
    }

    #[inline(always)]
    fn skip_plain_scalar_chunk(&mut self, count: usize, is_flow: bool) -> (bool, usize) {
        let run = self.take_run();
        let (has_ended, length) = self.rest.skip_plain_scalar_chunk(count, is_flow);
        (has_ended, run.len() + length)
    }

    #[inline(always)]
    fn take_quoted_scalar_chunk(&mut self, is_single: bool) -> (&str, usize) {
        match self.take_run() {
            "" => self.rest.take_quoted_scalar_chunk(is_single),
            run => (run, run.len()),
        }
    }

    delegate! {
        fn buflen(&self) -> usize;
        fn bufmaxlen(&self) -> usize;
        fn peek(&self) -> char;
        fn peek_nth(&self, n: usize) -> char;
        fn next_is_document_indicator(&self) -> bool;
        fn next_is_document_start(&self) -> bool;
        fn next_is_document_end(&self) -> bool;
        fn next_2_are(&self, a: char, b: char) -> bool;
        fn next_3_are(&self, a: char, b: char, c: char) -> bool;
        fn next_is_blank(&self) -> bool;
        fn next_is_blank_or_break(&self) -> bool;
        fn next_is_blank_or_breakz(&self) -> bool;
        fn next_is_break(&self) -> bool;
        fn next_is_breakz(&self) -> bool;
        fn next_is_z(&self) -> bool;
        fn lookahead(mut &self, count: usize) -> ();
        fn skip(mut &self) -> ();
        fn skip_n(mut &self, count: usize) -> ();
        fn raw_read_ch(mut &self) -> char;
        fn raw_read_non_breakz_ch(mut &self) -> Option<char>;
        fn skip_while_non_breakz(mut &self) -> usize;
        fn skip_ws_to_eol(mut &self, tabs: SkipTabs) -> (usize, Result<WhitespaceResult, ErrorKind>);
        fn skip_ws_to_eol_blanks(mut &self, tabs: SkipTabs) -> (usize, WhitespaceResult);
        fn fetch_block_scalar_line(mut &self, out: &mut String) -> usize;
        fn fetch_plain_scalar_chunk(mut &self, out: &mut String, count: usize, is_flow: bool) -> (bool, usize);
    }
}

impl<'text> BorrowedInput<'text> for Text<'text> {
    #[inline(always)]
    fn slice_borrowed(&self, start: usize, end: usize) -> Option<&'text str> {
        self.text.get(start..end)
    }
}

#[cfg(test)]
mod tests {
    use granit_parser::Parser;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_block_is_base64_only_if_every_byte_is() {
        for byte in 0..=u8::MAX {
            let mut block = [b'A'; BLOCK];
            block[usize::from(byte) % BLOCK] = byte;
            assert_eq!(is_base64(&block), byte.is_ascii_alphanumeric() || b"+/-_.".contains(&byte));
        }
    }

    fn piece() -> impl Strategy<Value = String> {
        prop_oneof![
            4 => "[A-Za-z0-9+/_.-]{0,100}",
            4 => "(\n {0,2})?(- |k: |k: \"|k: '|k: \\|\n   |\"\n|'\n)",
            2 => "[-:,#&*!?=%@\\[\\]{}\\\\\"' \t\r\n\u{1}\u{7f}\u{85}é😀]",
            1 => "\n(---|\\.\\.\\.)[ \n]",
        ]
    }

    proptest! {
        #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn events_and_errors_are_those_of_the_stock_input(pieces in prop::collection::vec(piece(), 0..12)) {
            let text = pieces.concat();
            let ours: Vec<_> = Parser::new(Text::new(&text)).collect();
            let stock: Vec<_> = Parser::new_from_str(&text).collect();
            prop_assert_eq!(format!("{ours:?}"), format!("{stock:?}"));
        }
    }
}
