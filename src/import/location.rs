//! Where in a drop a stream lies.

use serde::{Deserialize, Serialize};

/// A file's name and its folder. Locations sort by name and then by folder, whatever the order of the drop.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    /// It can name users and hosts, so it is only ever compared.
    folder: String,
}

impl Location {
    pub fn of(path: &str) -> Self {
        let (folder, file) = path.rsplit_once(['/', '\\']).unwrap_or(("", path));
        Self { file: file.to_owned(), folder: folder.to_owned() }
    }

    /// The location of another file in the same folder.
    pub fn sibling(&self, file: &str) -> Self {
        Self { file: file.to_owned(), folder: self.folder.clone() }
    }

    /// Whether both lie in one folder.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.folder == other.folder
    }
}
