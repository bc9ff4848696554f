//! Moves the operands in a WebAssembly module's code away from their opcodes, since like bytes compress better together.
//!
//! Both directions take the same walk, so any bytes survive. Misreading a rare instruction only costs compression.

use std::ops::Range;

const CODE_SECTION: u8 = 10;
const HEADER_BYTES: usize = 8;

// The streams. A split module is the length of each, then each in turn.
const BEFORE_CODE: usize = 0;
const AFTER_CODE: usize = 1;
const OPCODES: usize = 2;
const LOCALS: usize = 3;
const LABELS: usize = 4;
const NUMBERS: usize = 5;
const ADDRESSES: usize = 6;
const STREAMS: usize = 7;

/// A constant below this follows its opcode. In place of any other stands this plus the number of its stream.
const SMALL: u8 = 16;

/// A LEB128 number.
#[derive(Clone, Copy)]
enum Operand {
    In(usize),
    Constant,
}

fn operands(opcode: u8) -> &'static [Operand] {
    use Operand::{Constant, In};
    match opcode {
        // br and br_if
        0x0c | 0x0d => &[In(LABELS)],
        // local.get, local.set and local.tee
        0x20..=0x22 => &[In(LOCALS)],
        // Loads and stores have an alignment and an offset.
        0x28..=0x3e => &[In(OPCODES), Constant],
        // i32.const
        0x41 => &[Constant],
        // Blocks, call, globals, i64.const and the prefixes of longer opcodes
        0x02..=0x04 | 0x10 | 0x23 | 0x24 | 0x42 | 0xfc | 0xfd => &[In(OPCODES)],
        _ => &[],
    }
}

/// One direction. Each method gives `None` at the end of the code.
trait Carrier {
    /// Carries the next byte of the code to or from a stream.
    fn byte(&mut self, stream: usize) -> Option<u8>;

    /// The stream of the constant that comes next.
    fn place_constant(&mut self) -> Option<usize>;

    fn walk(&mut self) -> Option<()> {
        loop {
            for operand in operands(self.byte(OPCODES)?) {
                let stream = match *operand {
                    Operand::In(stream) => stream,
                    Operand::Constant => self.place_constant()?,
                };
                while self.byte(stream)? >= 0x80 {}
            }
        }
    }
}

struct Splitter<'a> {
    code: &'a [u8],
    streams: [Vec<u8>; STREAMS],
}

impl Carrier for Splitter<'_> {
    fn byte(&mut self, stream: usize) -> Option<u8> {
        self.code.split_off_first().copied().inspect(|&byte| self.streams[stream].push(byte))
    }

    fn place_constant(&mut self) -> Option<usize> {
        let stream = match self.code {
            [] => return None,
            [0..SMALL, ..] => return Some(OPCODES),
            // Static data lies above the stack's 1 MiB, where a number takes four bytes.
            [0x80..=0xff, 0x80..=0xff, 0x80..=0xff, ..] => ADDRESSES,
            _ => NUMBERS,
        };
        self.streams[OPCODES].push(SMALL + stream as u8);
        Some(stream)
    }
}

struct Joiner<'a> {
    streams: [&'a [u8]; STREAMS],
    module: Vec<u8>,
}

impl Carrier for Joiner<'_> {
    fn byte(&mut self, stream: usize) -> Option<u8> {
        self.streams.get_mut(stream)?.split_off_first().copied().inspect(|&byte| self.module.push(byte))
    }

    fn place_constant(&mut self) -> Option<usize> {
        let Some(stream) = self.streams[OPCODES].first()?.checked_sub(SMALL) else { return Some(OPCODES) };
        self.streams[OPCODES].split_off_first();
        Some(stream.into())
    }
}

fn code_section(module: &[u8]) -> Option<Range<usize>> {
    let mut at = HEADER_BYTES;
    loop {
        let (&id, rest) = module.get(at..)?.split_first()?;
        let digits = &rest[..=rest.iter().take(4).position(|&byte| byte < 0x80)?];
        let start = at + 1 + digits.len();
        at = start + digits.iter().rfold(0, |size, &digit| size << 7 | usize::from(digit & 0x7f));
        if id == CODE_SECTION && at <= module.len() {
            return Some(start..at);
        }
    }
}

#[allow(dead_code, reason = "the page only joins")]
pub fn split(module: &[u8]) -> Vec<u8> {
    let code = code_section(module).unwrap_or_default();
    let mut splitter = Splitter { code: &module[code.clone()], streams: Default::default() };
    splitter.walk();
    let mut streams = splitter.streams;
    streams[BEFORE_CODE].extend(&module[..code.start]);
    streams[AFTER_CODE].extend(&module[code.end..]);
    let lengths = streams.iter().flat_map(|stream| (stream.len() as u32).to_le_bytes());
    lengths.chain(streams.concat()).collect()
}

/// `None` if `split` is cut short.
pub fn join(split: &[u8]) -> Option<Vec<u8>> {
    let (lengths, mut rest) = split.split_at_checked(4 * STREAMS)?;
    let mut joiner = Joiner { streams: Default::default(), module: Vec::with_capacity(split.len()) };
    for (stream, &length) in joiner.streams.iter_mut().zip(lengths.as_chunks().0) {
        *stream = rest.split_off(..u32::from_le_bytes(length) as usize)?;
    }
    joiner.module.extend(joiner.streams[BEFORE_CODE]);
    joiner.walk();
    joiner.module.extend(joiner.streams[AFTER_CODE]);
    Some(joiner.module)
}
