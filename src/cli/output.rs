//! Where results and messages go.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::Failure;
use super::files::is_standard_stream;

/// Writes `content` to the file at `path`, or else to standard output.
pub fn write(path: Option<&Path>, content: impl Read) -> Result<(), Failure> {
    let path = path.filter(|path| !is_standard_output(path));
    let result = match path {
        Some(path) => write_file(path, content),
        None => copy(content, io::stdout().lock()),
    };
    match result {
        // A closed pipe means that the reader has all it wants, as `head` does.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let target = path.map_or("standard output".into(), Path::to_string_lossy);
            Err(Failure::Input(format!("Cannot write to {target}: {error}.")))
        }
        _ => Ok(()),
    }
}

/// Writes a temporary file and renames it, so that a failure leaves the old file or none.
fn write_file(path: &Path, content: impl Read) -> io::Result<()> {
    let old = match OpenOptions::new().write(true).open(path) {
        Ok(device_or_pipe) if !device_or_pipe.metadata()?.is_file() => return copy(content, device_or_pipe),
        Ok(file) => Some(file.metadata()?),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = behind_links(path);
    let folder = target.parent().unwrap_or(Path::new(""));
    let temporary = match tempfile::Builder::new().prefix(".ridgepoint-").make_in(folder, |at| File::create_new(at)) {
        // A file may be writable in a folder that is not.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return copy(content, File::create(path)?),
        other => other?,
    };
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions())?;
    }
    copy(content, temporary.as_file())?;
    match temporary.persist(&target) {
        // A file that is mounted into a container cannot be replaced.
        Err(failed) if failed.error.kind() == ErrorKind::ResourceBusy => fs::copy(failed.file.path(), target).map(drop),
        other => other.map(drop).map_err(|failed| failed.error),
    }
}

/// Where a chain of symbolic links ends, whether or not a file is there. The chain must not be a loop.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(next) = path.read_link() {
        path.set_file_name(next);
    }
    path
}

fn is_standard_output(path: &Path) -> bool {
    is_standard_stream(path) || identity(path).is_some_and(|file| Handle::stdout().is_ok_and(|stdout| stdout == file))
}

/// What tells a file from all others, through any link. Only a plain file has one, since opening a pipe would block.
fn identity(path: &Path) -> Option<Handle> {
    if path.is_file() { Handle::from_path(path).ok() } else { None }
}

/// Fails if the output, which may be a redirected standard output, is one of the inputs.
pub fn refuse_overwriting<'a>(
    output: Option<&Path>,
    mut inputs: impl Iterator<Item = &'a PathBuf>,
) -> Result<(), Failure> {
    let named = output.filter(|path| !is_standard_stream(path));
    let target = match named {
        Some(path) => identity(path),
        // The shell has already emptied the file of `> run/analysis.md`, so there is nothing left to protect.
        None => Handle::stdout().ok().filter(|it| it.as_file().metadata().is_ok_and(|it| it.is_file() && it.len() > 0)),
    };
    let of_input = |path: &PathBuf| if is_standard_stream(path) { Handle::stdin().ok() } else { identity(path) };
    if target.is_some() && inputs.any(|input| of_input(input) == target) {
        let output = named.map_or("Standard output".into(), Path::to_string_lossy);
        return Err(Failure::Usage(format!("{output} is one of the input files. Write the report somewhere else.")));
    }
    Ok(())
}

fn copy(mut content: impl Read, target: impl Write) -> io::Result<()> {
    let mut target = BufWriter::with_capacity(1 << 20, target);
    io::copy(&mut content, &mut target)?;
    target.flush()
}

/// Writes a message to standard error. If that is closed, the exit status is all that can be said.
pub fn say(level: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{level}: {}", for_terminal(message));
}

/// Replaces the characters that could steer a terminal, since messages quote files and their names.
fn for_terminal(message: &str) -> String {
    let steers = |character: char| {
        (character.is_control() && character != '\n')
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    message.replace(steers, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Failing;

    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(ErrorKind::StorageFull.into())
        }
    }

    #[test]
    fn a_write_that_fails_half_way_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old.md", "new.md"].map(|name| folder.path().join(name));
        fs::write(&old, "the last report").unwrap();
        for path in [&old, &new] {
            assert!(write(Some(path), io::repeat(b'x').take(3 << 20).chain(Failing)).is_err());
        }
        assert_eq!(fs::read_to_string(old).unwrap(), "the last report");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
