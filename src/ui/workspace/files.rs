//! The open files: taking a drop, which joins them or replaces them, and removing one.

use std::rc::Rc;

use gloo_file::File;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Workspace;
use crate::session::example;
use crate::text::counted;
use crate::ui::browser;
use crate::ui::companions::{self, Companion, Divided};
use crate::ui::explore::clear_fragment;
use crate::worker::client::{Failure, NewReport, OnProgress, Opened, TraceInput};

#[derive(Clone, Copy)]
pub struct FileState {
    /// The files that the analyser has read.
    pub(super) read: RwSignal<Vec<File>, LocalStorage>,
    /// Every companion that was added to this trace. The options say which are in use.
    companions: RwSignal<Vec<Companion>>,
    /// Companions that wait for the end of a reading.
    early: StoredValue<Vec<Companion>>,
    /// Counts readings, so that the end of an overtaken one is ignored.
    latest_reading: StoredValue<u32>,
}

impl FileState {
    pub fn new() -> Self {
        Self {
            read: RwSignal::new_local(Vec::new()),
            companions: RwSignal::default(),
            early: StoredValue::default(),
            latest_reading: StoredValue::default(),
        }
    }
}

/// An entry of the list of open files.
#[derive(Clone, PartialEq)]
pub enum OpenFile {
    Read { index: usize, name: String, bytes: u64 },
    Companion(Box<Companion>),
}

/// One reading of files, from its progress bar to its outcome.
#[derive(Clone, Copy)]
pub struct Reading {
    workspace: Workspace,
    number: u32,
}

impl Reading {
    pub fn is_latest(self) -> bool {
        self.workspace.files.latest_reading.get_value() == self.number
    }

    pub fn on_progress(self) -> OnProgress {
        Rc::new(move |progress| {
            if self.is_latest() {
                self.workspace.progress.set(Some(progress));
            }
        })
    }

    /// Shows the outcome, and then adds whatever was dropped meanwhile.
    pub fn finish(self, result: Result<NewReport, Failure>) {
        if self.is_latest() {
            let (workspace, has_worked) = (self.workspace, result.is_ok());
            workspace.loading.set(None);
            workspace.show(result);
            let early = std::mem::take(&mut *workspace.files.early.write_value());
            if has_worked {
                workspace.add_companions(early);
                workspace.compare_waiting();
            }
        }
    }
}

impl Workspace {
    /// Adds the files to the open report if they belong to it, and opens them in its place if not.
    pub fn receive(self, files: Vec<File>) {
        let Some(name) = self.name_drop(&files) else { return };
        let has_trace = !untrack(|| self.is_empty());
        // The downloads go at once, since the report may be about to change.
        let sorting = self.loading.get_untracked().is_none().then(|| self.start_reading(name.clone()));
        spawn_local(async move {
            let Some(read) = (if has_trace { companions::read_all(&files).await } else { None }) else {
                let Divided { companions, others } = companions::take_devices(files).await;
                self.files.early.write_value().extend(companions);
                return self.open(name, TraceInput::Files(others));
            };
            if sorting.is_some_and(Reading::is_latest) {
                self.loading.set(None);
            }
            self.add_or_alert(read);
        });
    }

    /// Adds a file that was chosen as a model's config. The report stays if it is something else.
    pub fn add_config(self, files: Vec<File>) {
        let Some(name) = self.name_drop(&files) else { return };
        spawn_local(async move {
            let other =
                || Err(format!("{name} is not a model config. Choose the config.json that comes with its weights."));
            self.add_or_alert(companions::read_all(&files).await.unwrap_or_else(other));
        });
    }

    pub(super) fn add_or_alert(self, read: Result<Vec<Companion>, String>) {
        match read {
            Ok(companions) if self.loading.read_untracked().is_some() => {
                self.files.early.write_value().extend(companions)
            }
            Ok(companions) => self.add_companions(companions),
            Err(message) => self.alert.set(Some(message)),
        }
    }

    pub fn add_companions(self, added: Vec<Companion>) {
        if added.is_empty() || self.opening.read_untracked().is_none() {
            return;
        }
        self.choose(|options| added.iter().for_each(|companion| companion.add_to(options)));
        let mut companions = self.files.companions.write();
        companions.retain(|companion| !added.contains(companion));
        companions.extend(added);
    }

    pub fn open_example(self) {
        self.open(example::FILE_NAME.to_owned(), TraceInput::Example);
    }

    fn open(self, name: String, input: TraceInput) {
        let reading = self.start_reading(name);
        spawn_local(async move {
            let result =
                self.engine.get_value().open(input, self.files.read.get_untracked(), reading.on_progress()).await;
            // Decoding the report and building the page are then two short tasks.
            browser::next_task().await;
            if let Ok(Opened { has_joined: false, .. }) = result {
                // A chosen device, range or selection would give wrong figures for another trace.
                self.forget_trace();
                self.opening.set(Some((js_sys::Math::random() * f64::from(u32::MAX)) as u32));
                // The engine holds the new trace now, even if a later drop is being read.
                if !reading.is_latest() {
                    return self.show(result.map(|opened| opened.report));
                }
            }
            reading.finish(result.map(|opened| opened.report));
        });
    }

    /// The files behind the report on show.
    pub fn open_files(self) -> Vec<OpenFile> {
        let mut list = Vec::new();
        for (index, file) in self.files.read.read().iter().enumerate() {
            list.push(OpenFile::Read { index, name: file.name(), bytes: file.size() });
        }
        if let Some(shown) = &*self.shown.read() {
            let in_use = self.files.companions.get().into_iter().filter(|companion| companion.is_in(&shown.options));
            list.extend(in_use.map(|companion| OpenFile::Companion(Box::new(companion))));
        }
        list
    }

    /// Goes on without a file. The report closes if what is left cannot give one.
    pub fn remove(self, file: &OpenFile) {
        let mut files = self.files.read.get_untracked();
        match file {
            OpenFile::Companion(companion) => return self.choose(|options| companion.remove_from(options)),
            OpenFile::Read { index, .. } => files.remove(*index),
        };
        if files.is_empty() {
            return self.close();
        }
        let reading = self.start_reading(self.name_drop(&files).unwrap_or_default());
        spawn_local(async move {
            match self.engine.get_value().reduce(files, reading.on_progress()).await {
                Err(Failure::Incomplete(_)) if reading.is_latest() => self.close(),
                result => reading.finish(result),
            }
        });
    }

    /// Stops reading. What was open before stays open.
    pub fn cancel(self) {
        self.stop_reading();
        self.forget_waiting();
        if self.opening.read_untracked().is_some() {
            // The analyser may have finished meanwhile, and the page must show what it would export.
            self.replace_report(async |engine| engine.latest().await, || {});
        }
    }

    fn close(self) {
        self.stop_reading();
        self.engine.get_value().close();
        self.forget_trace();
        self.alert.set(None);
    }

    pub fn start_reading(self, name: String) -> Reading {
        self.alert.set(None);
        self.progress.set(None);
        self.loading.set(Some(name));
        *self.files.latest_reading.write_value() += 1;
        Reading { workspace: self, number: self.files.latest_reading.get_value() }
    }

    pub fn stop_reading(self) {
        self.engine.get_value().cancel();
        *self.files.latest_reading.write_value() += 1;
        self.files.early.write_value().clear();
        self.loading.set(None);
    }

    fn forget_trace(self) {
        if self.opening.get_untracked().is_some() {
            clear_fragment();
        }
        self.next_request();
        self.opening.set(None);
        self.shown.set(None);
        self.is_swapped.set(false);
        self.options.set(Default::default());
        self.updating.set(false);
        self.files.read.set(Vec::new());
        self.files.companions.set(Vec::new());
    }

    /// A name for a drop. An empty one raises the alert instead.
    pub(super) fn name_drop(self, files: &[File]) -> Option<String> {
        match files {
            [] => {
                self.alert.set(Some("The drop holds no files. Drop a trace, or a folder of them.".into()));
                None
            }
            [file] => Some(file.name()),
            files => Some(counted(files.len() as u64, "file")),
        }
    }
}
