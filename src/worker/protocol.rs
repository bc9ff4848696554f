//! What the page and its workers say to one another.
//!
//! A new request takes a [`Request`], an [`Answer`] if none fits, a method of the analyser and one of the client.

use serde::{Deserialize, Serialize};

use super::error::Failure;
use super::stopwatch::Laps;
use crate::explore;
use crate::fixes::Changes;
use crate::input::Fault;
use crate::report::{Report, WhatIf};
use crate::session::{Contents, Options};

/// A message from the page to a worker. Each gets one [`Reply::Answer`] or [`Reply::Refused`].
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Analyses the example, so that the browser compiles the code.
    WarmUp,
    /// Unpacks a drop. Attached: a port to the analyser, and an array of files.
    UnpackFiles,
    /// Generates the example. Attached: a port to the analyser.
    UnpackExample,
    /// Opens what the unpacker delivers. Attached: a port to it, and one on which any message means that it is gone.
    Open(Role),
    /// Summarises the file at this index of the drop, which is attached. Attached to the answer: its trace index.
    Summarise(usize),
    /// Opens a drop that the pool has summarised. Attached: an array of the files, and one of their trace indexes.
    OpenRanks {
        role: Role,
        failed_files: Vec<FailedFile>,
    },
    /// Asks what the open drop holds.
    Contents,
    /// Asks for the latest report again.
    Latest,
    /// Checks the prediction of an earlier report, whose JSON export is attached.
    OpenExport,
    Swap,
    CloseSecond,
    Report(Box<Options>),
    Export(Export),
    Section(String),
    WhatIf(Changes),
    Explore(explore::Query),
    /// Writes the script for a prediction of the latest report, or with `None` the one that calibrates a device.
    Experiment(Option<usize>),
}

/// What a drop is opened as.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Role {
    First,
    Second,
    /// The open drop, with this many files added at its end. It is refused unless they turn out to belong to it.
    Extended(usize),
    /// The open drop, less a file.
    Reduced,
}

/// A file of a drop whose worker stopped.
#[derive(Serialize, Deserialize)]
pub struct FailedFile {
    pub index: usize,
    pub reason: String,
}

/// The latest report, shortened for the page, and what it was built with.
#[derive(Serialize, Deserialize)]
pub struct Reported {
    pub report: Report,
    pub options: Options,
    /// The name of the device that the trace points to, whichever is in use.
    pub detected: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Export {
    Markdown,
    Html,
    Json,
}

/// A message from a worker to the page.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The module has loaded. This is always the first message.
    Started,
    /// The worker holds this Web Lock for as long as it lives.
    HoldingLock {
        lock_name: String,
    },
    Progress(Phase, ReadPosition),
    Answer(Answer, Laps),
    Refused(Failure),
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Done,
    /// Attached: an array of the open files.
    Report(Box<Reported>),
    Contents(Contents),
    Text(String),
    Explored(Box<explore::Answer>),
    WhatIf(Option<WhatIf>),
    Script {
        file_name: String,
        text: String,
    },
    /// Attached: a blob.
    File,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// Getting the files from `ridgepoint open`.
    Fetching,
    Reading,
    Analysing,
}

/// How far the reading of a drop has come.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct ReadPosition {
    pub read_bytes: u64,
    pub unpacked_bytes: u64,
}

/// A message from the unpacker to the analyser: the calls of [`crate::input::Sink`], then `Finished`.
#[derive(Serialize, Deserialize)]
pub enum Delivery {
    /// Attached: the next file of the drop, which the analyser may have to read again for another rank.
    File,
    Begin {
        name: String,
    },
    /// Attached: a buffer that starts with `length` bytes of the stream.
    Data {
        length: u32,
        read_bytes: u64,
    },
    End(Option<Fault>),
    Finished,
}

/// The analyser's reply to each [`Delivery::Data`]. Attached: its buffer, to be filled again.
#[derive(Serialize, Deserialize)]
pub struct Receipt {
    /// The stream, counted from 1, whose remainder the analyser has no use for.
    pub unwanted_stream: Option<u64>,
}
