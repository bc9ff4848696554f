//! `filter split` or `filter join`, from standard input to standard output, for the build scripts.

mod streams;

use std::io::{self, Read, Write};

fn main() -> io::Result<()> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let output = match std::env::args().nth(1).as_deref() {
        Some("split") => streams::split(&input),
        Some("join") => streams::join(&input).ok_or(io::ErrorKind::UnexpectedEof)?,
        _ => return Err(io::Error::other("usage: filter (split | join)")),
    };
    io::stdout().write_all(&output)
}
