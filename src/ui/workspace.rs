//! What is open, and the only place that talks to the engine.

mod comparing;

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::browser;
use super::companions::{self, DropKind};
use crate::explore::{Answer, Query};
use crate::fixes::Changes;
use crate::report::{Report, WhatIf};
use crate::session::{Options, example};
use crate::text::counted;
use crate::worker::client::{Engine, Export, Failure, Progress, TraceInput};

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Empty,
    Loading,
    Finished,
}

/// A report, and the request that it answers.
#[derive(Clone)]
pub struct Shown {
    pub request: u32,
    pub report: Arc<Report>,
}

/// The state that the whole page shares, as signals.
#[derive(Clone, Copy)]
pub struct Workspace {
    engine: StoredValue<Engine, LocalStorage>,
    /// Counts requests, so that the answer to an overtaken one is dropped.
    latest_request: StoredValue<u32>,
    /// The name of what is being read.
    pub loading: RwSignal<Option<String>>,
    pub progress: RwSignal<Option<Progress>>,
    pub shown: RwSignal<Option<Shown>>,
    pub options: RwSignal<Options>,
    /// The name of the device that the trace points to, whichever is in use.
    pub detected: RwSignal<Option<String>>,
    /// Whether the report on show is about to be replaced.
    pub updating: RwSignal<bool>,
    pub alert: RwSignal<Option<String>>,
    pub second: comparing::SecondTraceState,
}

impl Workspace {
    pub fn provide() -> Self {
        let workspace = Self {
            engine: StoredValue::new_local(Engine::new()),
            latest_request: StoredValue::new(0),
            loading: RwSignal::default(),
            progress: RwSignal::default(),
            shown: RwSignal::default(),
            options: RwSignal::default(),
            detected: RwSignal::default(),
            updating: RwSignal::default(),
            alert: RwSignal::default(),
            second: comparing::SecondTraceState::new(),
        };
        provide_context(workspace);
        workspace
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn stage(self) -> Stage {
        match (self.loading.read().is_some(), self.shown.read().is_some()) {
            (true, _) => Stage::Loading,
            (false, true) => Stage::Finished,
            (false, false) => Stage::Empty,
        }
    }

    /// Reads from the report on show, for the parts of the page that outlive one report.
    pub fn read<T: Default>(self, read: impl FnOnce(&Report) -> T) -> T {
        self.shown.read().as_ref().map(|shown| read(&shown.report)).unwrap_or_default()
    }

    /// Has a worker analyse the example, so that the code is compiled early. A failure here is met again, and reported,
    /// by the first trace.
    pub async fn warm_up(self) -> Option<Report> {
        self.engine.get_value().warm_up().await.ok()
    }

    /// Adds results, device files and configs to the open report. Anything else is opened as a new trace.
    pub fn receive(self, files: Vec<gloo_file::File>) {
        if untrack(|| self.stage()) != Stage::Finished {
            self.open(TraceInput::Files(files));
            return;
        }
        self.add_or(files, move |files| self.open(TraceInput::Files(files)));
    }

    /// Adds a file that was chosen as a model's config. The report stays if it is something else.
    pub fn add_config(self, files: Vec<gloo_file::File>) {
        self.add_or(files, move |files| {
            let name = self.name_drop(&files).unwrap_or_default();
            self.alert.set(Some(format!(
                "{name} is not a model config. Choose the config.json that comes with its weights."
            )));
        });
    }

    /// Adds the files to the open report if they are all companions, and hands them to `otherwise` if not.
    fn add_or(self, files: Vec<gloo_file::File>, otherwise: impl FnOnce(Vec<gloo_file::File>) + 'static) {
        spawn_local(async move {
            match companions::classify(&files).await {
                DropKind::Trace => otherwise(files),
                DropKind::Damaged { message } => self.alert.set(Some(message)),
                DropKind::Companions(companions) => {
                    self.alert.set(None);
                    self.choose(|options| companions.add_to(options));
                }
            }
        });
    }

    pub fn open(self, input: TraceInput) {
        let name = match &input {
            TraceInput::Example => Some(example::FILE_NAME.to_owned()),
            TraceInput::Files(files) => self.name_drop(files),
        };
        let Some(name) = name else { return };
        let request = self.clear();
        self.loading.set(Some(name));
        spawn_local(async move {
            let result = self.engine.get_value().open(input, self.progress_handler(request)).await;
            // Decoding the report and building the page are then two short tasks.
            browser::next_task().await;
            if self.is_latest(request) {
                self.loading.set(None);
                self.show(request, result);
                self.compare_waiting();
            }
        });
    }

    /// Stops reading. If it is a second trace that is being read, the first stays open.
    pub fn cancel(self) {
        if self.shown.read_untracked().is_some() {
            self.engine.get_value().cancel_comparing();
            self.loading.set(None);
            // The analyser may have finished meanwhile, and the page must show what it would export.
            self.choose(|_| {});
            return;
        }
        self.forget_waiting();
        self.clear();
        self.engine.get_value().cancel();
    }

    /// Asks for the report under other options. The old one stays up until the new one arrives.
    pub fn choose(self, change: impl FnOnce(&mut Options)) {
        self.choose_then(change, || {});
    }

    /// The same, for a control that is built anew with the report. The new one, which has the same id, gets the focus.
    pub fn choose_and_keep_focus(self, id: &'static str, change: impl FnOnce(&mut Options)) {
        let refocus = move || _ = browser::element(id).map(|control| browser::focus(&control));
        self.choose_then(change, move || request_animation_frame(refocus));
    }

    fn choose_then(self, change: impl FnOnce(&mut Options), when_shown: impl FnOnce() + 'static) {
        let before = self.options.get_untracked();
        self.options.update(change);
        self.updating.set(true);
        let request = self.next_request();
        spawn_local(async move {
            let result = self.engine.get_value().report(self.options.get_untracked()).await;
            if self.is_latest(request) {
                if result.is_err() {
                    self.options.set(before);
                }
                self.updating.set(false);
                self.show(request, result);
                when_shown();
            }
        });
    }

    pub fn download(self, export: Export, file_name: &'static str) {
        spawn_local(async move {
            if let Some(blob) = self.or_alert(self.engine.get_value().export(export).await) {
                self.save(&blob, file_name);
            }
        });
    }

    /// Saves the script for a prediction, or with `None` the one that calibrates a device.
    pub fn download_experiment(self, prediction: Option<usize>) {
        spawn_local(async move {
            if let Some(script) = self.or_alert(self.engine.get_value().experiment(prediction).await) {
                let file = gloo_file::Blob::new_with_options(script.text.as_str(), Some("text/x-python"));
                self.save(file.as_ref(), &script.file_name);
            }
        });
    }

    fn save(self, blob: &web_sys::Blob, file_name: &str) {
        if browser::save(blob, file_name).is_err() {
            self.alert.set(Some(format!("The browser did not let the page save {file_name}.")));
        }
    }

    pub async fn what_if(self, changes: Changes) -> Option<WhatIf> {
        self.or_alert(self.engine.get_value().what_if(changes).await)?
    }

    pub async fn explore(self, query: Query) -> Answer {
        self.or_alert(self.engine.get_value().explore(query).await).unwrap_or(Answer::Nothing)
    }

    pub async fn markdown(self, section: &str) -> Option<String> {
        self.or_alert(self.engine.get_value().section(section).await)
    }

    fn show(self, request: u32, result: Result<Report, Failure>) {
        let Some(report) = self.or_alert(result) else { return };
        if self.options.read_untracked().device.is_none() {
            self.detected.set(report.device.peaks.as_ref().map(|device| device.name.clone()));
        }
        self.shown.set(Some(Shown { request, report: Arc::new(report) }));
    }

    /// Returns the value, or shows the failure in the alert. A cancellation is not shown.
    fn or_alert<T>(self, result: Result<T, Failure>) -> Option<T> {
        match result {
            Ok(value) => Some(value),
            Err(Failure::Cancelled) => None,
            Err(failure) => {
                self.alert.set(Some(failure.to_string()));
                None
            }
        }
    }

    /// Forgets the trace and its options, and returns a new request number. A chosen device goes too, as it would give
    /// wrong figures for the next trace.
    fn clear(self) -> u32 {
        self.loading.set(None);
        self.progress.set(None);
        self.shown.set(None);
        self.options.set(Options::default());
        self.updating.set(false);
        self.alert.set(None);
        self.next_request()
    }

    fn next_request(self) -> u32 {
        self.latest_request.update_value(|latest_request| *latest_request += 1);
        self.latest_request.get_value()
    }

    fn is_latest(self, request: u32) -> bool {
        self.latest_request.get_value() == request
    }

    /// A handler that shows the progress of a request, until a later one overtakes it.
    fn progress_handler(self, request: u32) -> impl Fn(Progress) {
        move |progress| {
            if self.is_latest(request) {
                self.progress.set(Some(progress));
            }
        }
    }

    /// A name for a drop. An empty one raises the alert instead.
    fn name_drop(self, files: &[gloo_file::File]) -> Option<String> {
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
