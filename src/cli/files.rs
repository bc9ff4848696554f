//! Turns the paths of a call into the files that dropping them on the page would give.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use same_file::Handle;
use walkdir::{DirEntry, WalkDir};

use super::Failure;
use super::progress::Counted;
use crate::import;
use crate::input::{Sink, is_clutter};

/// What reports and messages call standard input.
const STANDARD_INPUT: &str = "stdin";

pub struct InputFile {
    /// Its own name, without any folder.
    pub name: String,
    /// Its name in the real path of its folder. This tells the loader which files belong together.
    pub full_name: String,
    pub path: PathBuf,
}

impl InputFile {
    fn at(path: &Path) -> Self {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let name =
            if is_standard_stream(path) { STANDARD_INPUT.as_ref() } else { path.file_name().unwrap_or_default() };
        let full_name = resolved(folder).join(name).to_string_lossy().into_owned();
        Self { name: name.to_string_lossy().into_owned(), full_name, path: path.to_owned() }
    }

    /// `None` for a pipe or standard input, which can be read only once.
    pub fn size(&self) -> Option<u64> {
        let metadata = self.path.metadata().ok().filter(|_| !is_standard_stream(&self.path))?;
        metadata.is_file().then_some(metadata.len())
    }

    pub fn is_pipe(&self) -> bool {
        is_standard_stream(&self.path) || self.path.metadata().is_ok_and(|metadata| !metadata.is_file())
    }

    fn open(&self) -> io::Result<File> {
        if is_standard_stream(&self.path) { Handle::stdin()?.as_file().try_clone() } else { File::open(&self.path) }
    }

    pub fn unpack(&self, sink: &mut impl Sink, bar: &ProgressBar) {
        match self.open() {
            Ok(reader) => pollster::block_on(import::unpack(&self.full_name, Counted { reader, bar }, sink)),
            Err(error) => {
                sink.begin(&self.full_name);
                sink.end(Some(error.into()));
            }
        }
    }
}

/// Whether a path is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The files at or under these paths, each once however many links lead to it. They are sorted by name, so that neither
/// the call nor the file system decides the order.
pub fn list(paths: &[PathBuf]) -> Result<Vec<InputFile>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        let unreadable = |error| Failure::Input(format!("Cannot read {}: {error}.", path.display()));
        if !is_standard_stream(path) && path.metadata().map_err(unreadable)?.is_dir() {
            files.extend(files_in_folder(path));
        } else {
            files.push(InputFile::at(path));
        }
    }
    if files.is_empty() {
        return Err(Failure::Input(format!("The folder {} holds no files.", paths[0].display())));
    }
    // A file is kept under its own name rather than that of a link to it.
    files.sort_by_cached_key(|file| (file.path.is_symlink(), file.full_name.clone()));
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(resolved(&file.path)));
    files.sort_by(|a, b| a.full_name.cmp(&b.full_name));
    Ok(files)
}

/// The files at any depth in a folder.
fn files_in_folder(root: &Path) -> Vec<InputFile> {
    let mut files = Vec::new();
    let entries = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
    let mut visited = HashSet::new();
    let is_wanted = |entry: &DirEntry| {
        !is_clutter(&entry.file_name().to_string_lossy())
            && (!entry.file_type().is_dir() || visited.insert(resolved(entry.path())))
    };
    for entry in entries.filter_entry(is_wanted) {
        let path = match &entry {
            Ok(entry) if entry.file_type().is_file() => Some(entry.path()),
            // An entry that cannot be read is kept, so that opening it fails and the report says so.
            Err(error) if error.loop_ancestor().is_none() => error.path(),
            _ => None,
        };
        if let Some(path) = path {
            files.push(InputFile::at(path));
        }
    }
    files
}

/// A path with its links followed. One that leads to no file, as a pipe's does, stays as it is.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::list;
    use crate::import::Location;

    #[test]
    fn a_file_that_links_reach_again_is_listed_once_under_its_own_name() {
        let root = tempfile::tempdir().unwrap();
        let at = |path: &str| root.path().join(path);
        fs::create_dir(at("run")).unwrap();
        fs::write(at("run/trace.json"), "{}").unwrap();
        symlink(at("run"), at("latest")).unwrap();
        symlink(at("run/trace.json"), at("best.json")).unwrap();
        let Ok(files) = list(&[at(""), at("latest"), at("run/../run/trace.json")]) else { panic!("not listed") };
        assert_eq!(files.iter().map(|file| &file.name).collect::<Vec<_>>(), ["trace.json"]);
    }

    #[test]
    fn files_that_are_named_one_by_one_keep_their_folders_apart() {
        let root = tempfile::tempdir().unwrap();
        let paths = ["a/1.csv", "a/../a/2.csv", "b/1.csv"].map(|path| root.path().join(path));
        for path in &paths {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let Ok(files) = list(&paths) else { panic!("not listed") };
        let [first, second, other] = [0, 1, 2].map(|index| Location::of(&files[index].full_name));
        assert!(first.is_beside(&second) && !first.is_beside(&other));
    }
}
