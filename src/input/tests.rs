//! Tests of every kind of packing, whole and damaged.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use zip::CompressionMethod::{Deflated, Stored};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::*;
use crate::trace::limits::MAX_PACKING_DEPTH;

type Files<'a> = &'a [(&'a str, &'a [u8])];

#[derive(Debug, Default, PartialEq)]
struct Stream {
    name: String,
    bytes: Vec<u8>,
    fault: Option<Fault>,
}

/// Declines the rest of any stream named `skip`.
impl Sink for Vec<Stream> {
    fn begin(&mut self, name: &str) {
        self.push(Stream { name: name.into(), ..Stream::default() });
    }

    async fn data(&mut self, chunk: &mut Vec<u8>) -> bool {
        let stream = self.last_mut().unwrap();
        stream.bytes.extend(std::mem::take(chunk));
        !stream.name.ends_with("skip")
    }

    fn end(&mut self, fault: Option<Fault>) {
        self.last_mut().unwrap().fault = fault;
    }
}

fn unpacked_within(limit: u64, file: &[u8]) -> Vec<Stream> {
    let mut sink = Vec::new();
    let mut unpacker = Unpacker { sink: &mut sink, chunk: Vec::new(), meter: &Meter::new(limit), sqlite_tables: &[] };
    pollster::block_on(unpacker.file("in", Cursor::new(file)));
    sink
}

fn unpacked(file: &[u8]) -> Vec<Stream> {
    let mut sink = Vec::new();
    pollster::block_on(unpack("in", Cursor::new(file), &[], &mut sink));
    sink
}

fn whole(name: &str, bytes: &[u8]) -> Stream {
    Stream { name: name.into(), bytes: bytes.into(), fault: None }
}

fn text(bytes: usize) -> Vec<u8> {
    (0_u64..).flat_map(|number| format!("{},", number * number).into_bytes()).take(bytes).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

fn tar(files: Files) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, path, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn fill_zip<W: Write + Seek>(mut archive: ZipWriter<W>, method: zip::CompressionMethod, files: Files) -> W {
    for (path, bytes) in files {
        archive.start_file(*path, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap()
}

fn zip(files: Files) -> Vec<u8> {
    fill_zip(ZipWriter::new(Cursor::new(Vec::new())), Deflated, files).into_inner()
}

fn stored_zip(files: Files) -> Vec<u8> {
    fill_zip(ZipWriter::new(Cursor::new(Vec::new())), Stored, files).into_inner()
}

fn zip_with_trailing_sizes(files: Files) -> Vec<u8> {
    fill_zip(ZipWriter::new_stream(Vec::new()), Deflated, files).into_inner()
}

const ARCHIVERS: [fn(Files) -> Vec<u8>; 4] = [tar, zip, stored_zip, zip_with_trailing_sizes];

#[test]
fn plain_bytes_pass_through_whatever_their_length() {
    for len in [0, 1, 511, 512, 513, CHUNK_BYTES - 1, CHUNK_BYTES, CHUNK_BYTES + 1] {
        assert!(unpacked(&text(len)) == [whole("in", &text(len))], "{len}");
    }
}

#[test]
fn members_and_frames_are_joined() {
    let expected = [whole("in", b"first second")];
    assert_eq!(unpacked(&[gzip(b"first "), gzip(b""), gzip(b"second"), vec![0; 700]].concat()), expected);
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0xx".to_vec();
    assert_eq!(unpacked(&[skippable.clone(), zstd(b"first "), zstd(b"second"), skippable].concat()), expected);
}

#[test]
fn every_unicode_encoding_becomes_utf8() {
    // Long enough for a surrogate pair to straddle a read.
    let plain = format!("[\"é{}\"]", "🚀".repeat(40_000));
    for text in [plain.clone(), format!("\u{feff}{plain}")] {
        let encodings: [Vec<u8>; 5] = [
            text.bytes().collect(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
            text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(),
        ];
        for (index, encoded) in encodings.iter().enumerate() {
            assert!(unpacked(&gzip(encoded)) == [whole("in", plain.as_bytes())], "encoding {index}");
        }
    }
}

#[test]
fn archives_give_their_files_without_clutter_however_they_are_nested() {
    let files: Files = &[("a.json.gz", &gzip(b"one")), ("__MACOSX/._a", b"junk"), ("run/b", &zstd(b"two"))];
    for inner in ARCHIVERS.map(|pack| pack(files)) {
        for file in [inner.clone(), gzip(&inner), zstd(&inner)] {
            assert_eq!(unpacked(&file), [whole("in/a.json.gz", b"one"), whole("in/run/b", b"two")]);
        }
        for outer in ARCHIVERS {
            let expected = [whole("in/x/a.json.gz", b"one"), whole("in/x/run/b", b"two"), whole("in/y", b"three")];
            assert_eq!(unpacked(&outer(&[("x", &inner), ("y", b"three")])), expected);
        }
    }
}

#[test]
fn declining_one_file_leaves_the_next_whole() {
    for pack in ARCHIVERS {
        let streams = unpacked(&gzip(&pack(&[("skip", &vec![b' '; 3 * CHUNK_BYTES]), ("b", b"two")])));
        assert_eq!((streams.len(), streams[0].bytes.len(), &streams[1]), (2, CHUNK_BYTES, &whole("in/b", b"two")));
    }
}

#[test]
fn a_cut_file_gives_what_came_before_the_cut_and_a_fault() {
    let text = text(600_000);
    for file in [gzip(&text), zstd(&text)].into_iter().chain(ARCHIVERS.map(|pack| pack(&[("a", &text)]))) {
        let streams = unpacked(&file[..file.len() * 3 / 4]);
        assert!(streams[0].bytes.len() > text.len() / 2 && text.starts_with(&streams[0].bytes));
        assert!(matches!(streams.last().unwrap().fault, Some(Fault::Damaged(_))));
    }
}

#[test]
fn a_cut_zip_is_not_mistaken_for_the_one_stored_in_it() {
    let file = stored_zip(&[("a", b"one"), ("x", &zip(&[("b", b"two")])), ("c", &text(300))]);
    assert_eq!(unpacked(&file[..file.len() - 250])[..2], [whole("in/a", b"one"), whole("in/x/b", b"two")]);
}

#[test]
fn no_cut_and_no_flipped_bit_changes_the_text_silently() {
    let text = text(700);
    let files: Files = &[("a", &text)];
    let nested = [zip(files), stored_zip(files), zip_with_trailing_sizes(files)].map(|zip| tar(&[("z", &zip)]));
    let direct = [gzip(&text), zstd(&text), gzip(&tar(files)), zip(files), zip_with_trailing_sizes(files)];
    // Damage starts after the signature, without which a file is rightly taken for plain text.
    for (file, start) in direct.map(|file| (file, 4)).into_iter().chain(nested.map(|file| (file, 516))) {
        for at in start..file.len().min(1400) {
            let mut flipped = file.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&file[..at], &flipped] {
                let streams = unpacked(damaged);
                let noticed = streams.iter().any(|stream| stream.fault.is_some());
                assert!(noticed || streams.iter().all(|stream| stream.bytes == text), "byte {at} of {}", file.len());
            }
        }
    }
}

#[test]
fn packing_depth_is_limited() {
    let deepest = (0..MAX_PACKING_DEPTH).fold(b"text".to_vec(), |inner, _| gzip(&inner));
    assert_eq!(unpacked(&deepest), [whole("in", b"text")]);
    assert_eq!(unpacked(&gzip(&deepest))[0].fault, Some(Fault::Over(Limit::PackingDepth)));
}

#[test]
fn unpacked_size_is_limited_over_all_files_even_skipped_ones() {
    let is_over = |file: &[u8]| {
        unpacked_within(10_000, file).iter().any(|stream| stream.fault == Some(Fault::Over(Limit::UnpackedSize)))
    };
    assert!(!is_over(&gzip(&gzip(&[b' '; 10_000]))));
    assert!(is_over(&gzip(&[b' '; 10_001])));
    assert!(is_over(&zip(&[("a", &[b' '; 6_000]), ("b", &[b' '; 6_000])])));
    for pack in ARCHIVERS {
        assert!(is_over(&gzip(&pack(&[(".DS_Store", &[b' '; 20_000])]))));
    }
}

#[test]
fn a_file_whose_size_is_past_a_limit_is_refused_before_any_of_it_is_handed_over() {
    let refused = |start: &[u8], size: u64| {
        // The rest of the file is a hole, which takes no room on the disk.
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(start).unwrap();
        file.set_len(size).unwrap();
        file.rewind().unwrap();
        let mut sink = Vec::new();
        pollster::block_on(unpack("skip", file, &[], &mut sink));
        let [Stream { bytes, fault, .. }] = &sink[..] else { panic!("{} streams", sink.len()) };
        fault.clone().filter(|_| bytes.is_empty())
    };
    let events = text(1000);
    assert_eq!(refused(&events, MAX_UNPACKED_BYTES), None);
    assert_eq!(refused(&events, MAX_UNPACKED_BYTES + 1), Some(Fault::Over(Limit::UnpackedSize)));
    assert_eq!(refused(&gzip(&events), MAX_UNPACKED_BYTES + 1), Some(Fault::Over(Limit::UnpackedSize)));
    let database = gzip(&[sqlite::MAGIC, &[0; 1000]].concat());
    assert_eq!(refused(&database, MAX_PACKED_DATABASE_BYTES as u64 + 1), Some(Fault::Over(Limit::PackedDatabase)));
}
