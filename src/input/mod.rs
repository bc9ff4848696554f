//! Turns dropped files into streams of plain UTF-8 bytes: decompresses, unpacks archives and transcodes.
//!
//! Everything is recognised by content. Reading blocks, but handing over a chunk is `async`, so that a worker can
//! wait for the worker after it without shared memory.

mod checksum;
pub mod csv;
mod gzip;
mod inflate;
mod meter;
pub mod nsys_report;
pub mod protobuf;
pub mod sqlite;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod utf16;
mod zip_stream;
mod zstd;

use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};

use meter::Meter;
use serde::{Deserialize, Serialize};

use crate::trace::limits::{Limit, MAX_PACKED_DATABASE_BYTES, MAX_UNPACKED_BYTES};

/// Large enough to make messages between workers rare, small enough to stay in cache.
pub const CHUNK_BYTES: usize = 1 << 20;
/// How many bytes are used to recognise packing. A tar header needs the most.
const HEAD_BYTES: u64 = 512;
const READ_AHEAD_BYTES: usize = 256 << 10;
const TAR_DAMAGE: &str = "the tar archive is cut short or damaged";

/// Why a stream stopped early. What came before it is good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Damaged(String),
    Over(Limit),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let limit = error.get_ref().and_then(|cause| cause.downcast_ref().copied());
        limit.map_or_else(|| Self::Damaged(error.to_string()), Self::Over)
    }
}

impl From<zip::result::ZipError> for Fault {
    fn from(error: zip::result::ZipError) -> Self {
        Self::Damaged(format!("the zip archive cannot be unpacked ({error})"))
    }
}

/// Receives one stream after another.
pub trait Sink {
    fn begin(&mut self, name: &str);
    /// Takes a chunk, and may swap it for another buffer. Returns false to skip the rest of this stream.
    async fn data(&mut self, chunk: &mut Vec<u8>) -> bool;
    fn end(&mut self, fault: Option<Fault>);
}

/// Hands every stream in a file to `sink`. An SQLite database becomes a stream of [rows](sqlite), from the tables
/// whose names start with one of `sqlite_tables`, and an Nsight Systems report a stream of [frames](nsys_report).
pub async fn unpack(name: &str, file: impl Read + Seek, sqlite_tables: &[&str], sink: &mut impl Sink) {
    let meter = &Meter::new(MAX_UNPACKED_BYTES);
    Unpacker { sink, chunk: Vec::new(), meter, sqlite_tables }.file(name, file).await;
}

/// Reads the first bytes of a stream. An error is left for the next read, which meets it again.
fn read_head(reader: &mut dyn Read) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = reader.take(HEAD_BYTES).read_to_end(&mut head);
    head
}

/// How many bytes are left in a file. A pipe cannot tell.
fn size_of_rest(file: &mut impl Seek) -> io::Result<u64> {
    let start = file.stream_position()?;
    let end = file.seek(io::SeekFrom::End(0))?;
    file.seek(io::SeekFrom::Start(start))?;
    Ok(end.saturating_sub(start))
}

/// Whether a file is of a kind that cannot be read from front to back.
fn needs_seeking(head: &[u8]) -> bool {
    head.starts_with(sqlite::MAGIC) || head.starts_with(nsys_report::MAGIC)
}

/// Whether a path is folder metadata that macOS or version control added.
pub fn is_clutter(path: &str) -> bool {
    path.split(['/', '\\']).any(|part| part.starts_with("._") || matches!(part, "__MACOSX" | ".DS_Store" | ".git"))
}

struct Unpacker<'a, S> {
    sink: &'a mut S,
    chunk: Vec<u8>,
    meter: &'a Meter,
    sqlite_tables: &'a [&'a str],
}

impl<S: Sink> Unpacker<'_, S> {
    fn fail(&mut self, name: &str, fault: Fault) {
        self.sink.begin(name);
        self.sink.end(Some(fault));
    }

    /// Unpacks a file that can seek, which a database, a report and a zip index need.
    async fn file(&mut self, name: &str, mut file: impl Read + Seek) {
        let size = size_of_rest(&mut file).unwrap_or(0);
        let head = read_head(&mut file);
        if needs_seeking(&head) && file.rewind().is_ok() {
            return self.by_seeking(name, &head, file, None).await;
        }
        // The index at the end of a zip file is the only sure guide to it; a cut or piped one is read from the front.
        if head.starts_with(zip_stream::MAGIC) && file.stream_position().is_ok() {
            // With an offset, the index found is that of an archive stored inside this one.
            let indexed = zip::ZipArchive::new(BufReader::with_capacity(READ_AHEAD_BYTES, &mut file));
            if let Some(archive) = indexed.ok().filter(|archive| archive.offset() == 0) {
                return self.indexed_zip(name, archive).await;
            }
            if let Err(error) = file.seek(io::SeekFrom::Start(head.len() as u64)) {
                return self.fail(name, error.into());
            }
        }
        self.stream(name, &mut Cursor::new(head).chain(file), 0, size).await;
    }

    /// Removes one layer of packing from a stream, which is `depth` layers deep. `size` is that of the file or zip entry
    /// that holds it, or 0 if that is not known. It may show at once that the stream is past a limit.
    async fn stream(&mut self, name: &str, reader: &mut dyn Read, depth: usize, size: u64) {
        let Some(reader) = &mut self.meter.layer(depth, reader) else {
            return self.fail(name, Fault::Over(Limit::PackingDepth));
        };
        let head = read_head(reader);
        let from = |skipped: usize, reader| Cursor::new(&head[skipped..]).chain(reader);
        let buffered = |reader| BufReader::with_capacity(READ_AHEAD_BYTES, from(0, reader));
        let mut decoded: Box<dyn Read> = match head[..] {
            [0x1f, 0x8b, ..] => Box::new(gzip::Decoder::new(buffered(reader))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::new(buffered(reader)))
            }
            _ if head.starts_with(zip_stream::MAGIC) => return self.streamed_zip(name, buffered(reader), depth).await,
            _ if needs_seeking(&head) && size > MAX_PACKED_DATABASE_BYTES as u64 => {
                return self.fail(name, Fault::Over(Limit::PackedDatabase));
            }
            _ if needs_seeking(&head) => return self.held_whole(name, &head, &mut from(0, reader)).await,
            _ if head.get(257..262) == Some(b"ustar") => return self.tar(name, &mut from(0, reader), depth).await,
            _ if size > MAX_UNPACKED_BYTES => return self.fail(name, Fault::Over(Limit::UnpackedSize)),
            [0xef, 0xbb, 0xbf, ..] => return self.plain(name, &mut from(3, reader)).await,
            _ => match utf16::recognise(&head) {
                Some(encoding) => Box::new(utf16::Decoder::new(buffered(reader), encoding)),
                None => return self.plain(name, &mut from(0, reader)).await,
            },
        };
        Box::pin(self.stream(name, &mut decoded, depth + 1, size)).await;
    }

    /// Hands over the rows of a database or the frames of a report. `fault` is why the file ends early, if it does.
    async fn by_seeking(&mut self, name: &str, head: &[u8], file: impl Read + Seek, fault: Option<io::Error>) {
        let stream = if head.starts_with(sqlite::MAGIC) {
            sqlite::Rows::new(file, self.sqlite_tables, fault).map(|rows| Box::new(rows) as Box<dyn Read>)
        } else {
            nsys_report::Frames::new(file, fault).map(|frames| Box::new(frames) as Box<dyn Read>)
        };
        match stream {
            Ok(mut stream) => self.plain(name, &mut stream).await,
            Err(error) => self.fail(name, error.into()),
        }
    }

    /// Holds a packed file in memory, so that it can seek.
    async fn held_whole(&mut self, name: &str, head: &[u8], reader: &mut dyn Read) {
        let mut bytes = Vec::new();
        let mut fault = reader.take(MAX_PACKED_DATABASE_BYTES as u64).read_to_end(&mut bytes).err();
        match reader.read(&mut [0]) {
            Ok(1..) if fault.is_none() => return self.fail(name, Fault::Over(Limit::PackedDatabase)),
            end => fault = fault.or(end.err()),
        }
        self.by_seeking(name, head, Cursor::new(bytes), fault).await;
    }

    async fn plain(&mut self, name: &str, reader: &mut dyn Read) {
        self.sink.begin(name);
        let fault = loop {
            let outcome = fill(reader, &mut self.chunk);
            let filled = self.chunk.len();
            let wanted = filled == 0 || self.sink.data(&mut self.chunk).await;
            match outcome {
                Err(error) => break Some(error.into()),
                Ok(()) if filled < CHUNK_BYTES || !wanted => break None,
                Ok(()) => {}
            }
        };
        self.sink.end(fault);
    }

    async fn entry(&mut self, archive: &str, path: &str, reader: &mut dyn Read, depth: usize, size: u64) {
        if !is_clutter(path) && !path.ends_with('/') {
            let name = format!("{archive}/{}", path.trim_start_matches("./"));
            Box::pin(self.stream(&name, reader, depth + 1, size)).await;
        }
    }

    async fn tar(&mut self, name: &str, reader: &mut dyn Read, depth: usize) {
        let mut archive = tar::Archive::new(reader);
        for entry in archive.entries().into_iter().flatten() {
            match entry {
                Ok(mut entry) if entry.header().entry_type().is_file() => {
                    let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                    self.entry(name, &path, &mut entry, depth, 0).await;
                }
                Ok(_) => {}
                Err(error) => {
                    // The crate's own message quotes the bytes that it could not parse.
                    let fault = match Fault::from(error) {
                        Fault::Damaged(_) => Fault::Damaged(TAR_DAMAGE.into()),
                        over => over,
                    };
                    return self.fail(name, fault);
                }
            }
        }
        // The checksum of a compressed archive comes after its end marker.
        if let Err(error) = io::copy(archive.into_inner(), &mut io::sink()) {
            self.fail(name, error.into());
        }
    }

    async fn indexed_zip(&mut self, name: &str, mut archive: zip::ZipArchive<impl Read + Seek>) {
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).unwrap_or_default().to_owned();
            match archive.by_index(index) {
                Ok(mut entry) => {
                    let size = entry.size();
                    self.entry(name, &path, &mut entry, 0, size).await;
                }
                Err(_) if is_clutter(&path) => {}
                Err(error) => self.fail(&format!("{name}/{path}"), error.into()),
            }
        }
    }

    async fn streamed_zip(&mut self, name: &str, mut reader: impl BufRead, depth: usize) {
        let error = loop {
            let mut entry = match zip_stream::next_entry(&mut reader) {
                Ok(Some(entry)) => entry,
                Ok(None) => return,
                Err(error) => break error,
            };
            self.entry(name, &entry.path.clone(), &mut entry, depth, 0).await;
            let rest = self.meter.layer(depth + 1, entry).map(|mut rest| io::copy(&mut rest, &mut io::sink()));
            match rest {
                Some(Ok(_)) => {}
                Some(Err(error)) => break error,
                None => return,
            }
        };
        self.fail(name, error.into());
    }
}

/// Reads a whole chunk, or as much as there is before the end or an error.
fn fill(reader: &mut dyn Read, chunk: &mut Vec<u8>) -> io::Result<()> {
    chunk.resize(CHUNK_BYTES, 0);
    let mut filled = 0;
    let mut outcome = Ok(());
    while filled < CHUNK_BYTES {
        match reader.read(&mut chunk[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                outcome = Err(error);
                break;
            }
        }
    }
    chunk.truncate(filled);
    outcome
}
