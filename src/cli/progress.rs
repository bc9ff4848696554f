//! The progress bar, which is drawn only when standard error is a terminal.

use std::io::{self, Read, Seek, SeekFrom};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::files::InputFile;

/// A bar for reading these files, which clears itself when it is dropped. A pipe has no size, and gets a counter.
pub fn bar<'a>(files: impl Iterator<Item = &'a InputFile>) -> ProgressBar {
    let (bar, template) = match files.map(InputFile::size).sum() {
        Some(bytes) => (ProgressBar::new(bytes), "Reading {wide_bar} {percent}% of {decimal_total_bytes}"),
        None => (ProgressBar::no_length(), "Reading {decimal_bytes}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

/// A reader that advances a bar by each byte that it reads, wherever in the file that is.
pub struct Counted<'a, R> {
    pub reader: R,
    pub bar: &'a ProgressBar,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.reader.read(out).inspect(|&count| self.bar.inc(count as u64))
    }
}

impl<R: Seek> Seek for Counted<'_, R> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.reader.seek(target)
    }
}
