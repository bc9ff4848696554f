//! What is open, and the only place that talks to the engine.

mod comparing;
mod files;

use std::sync::Arc;

pub use files::OpenFile;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::browser;
use crate::explore::{Answer, Query};
use crate::fixes::Changes;
use crate::report::{Report, WhatIf};
use crate::session::Options;
use crate::worker::client::{Engine, Export, Failure, NewReport, Progress, Reported};

/// A report, and what it was built with.
#[derive(Clone)]
pub struct Shown {
    /// Counts the reports of one trace.
    pub number: u32,
    pub report: Arc<Report>,
    pub options: Options,
    /// The name of the device that the trace points to, whichever is in use.
    pub detected: Option<String>,
}

/// The state that the whole page shares, as signals.
#[derive(Clone, Copy)]
pub struct Workspace {
    engine: StoredValue<Engine, LocalStorage>,
    /// Counts requests for a report, so that the answer to an overtaken one is dropped.
    latest_request: StoredValue<u32>,
    /// The name of what is being read. An open report stays meanwhile.
    pub loading: RwSignal<Option<String>>,
    pub progress: RwSignal<Option<Progress>>,
    pub shown: RwSignal<Option<Shown>>,
    /// Tells the open trace from any that was opened before it, even before a reload. `None` while there is none.
    pub opening: RwSignal<Option<u32>>,
    /// Whether the trace that was opened second is now Trace 1.
    pub is_swapped: RwSignal<bool>,
    /// What the user has chosen. The report on show may not have caught up.
    pub options: RwSignal<Options>,
    /// Whether the report on show is about to be replaced.
    pub updating: RwSignal<bool>,
    pub alert: RwSignal<Option<String>>,
    files: files::FileState,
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
            opening: RwSignal::default(),
            is_swapped: RwSignal::default(),
            options: RwSignal::default(),
            updating: RwSignal::default(),
            alert: RwSignal::default(),
            files: files::FileState::new(),
            second: comparing::SecondTraceState::new(),
        };
        provide_context(workspace);
        workspace
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Whether nothing is open or being read.
    pub fn is_empty(self) -> bool {
        self.loading.read().is_none() && self.opening.read().is_none()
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

    /// Asks for the report under other options. The old one stays up until the new one arrives.
    pub fn choose(self, change: impl FnOnce(&mut Options)) {
        self.choose_then(change, || {});
    }

    /// The same, for a control that is built anew with the report. The new one, which has the same id, gets the focus.
    pub fn choose_and_keep_focus(self, id: &'static str, change: impl FnOnce(&mut Options)) {
        let refocus = move || _ = browser::element(id).map(|control| browser::focus(&control));
        self.choose_then(change, move || request_animation_frame(refocus));
    }

    /// Shows another GPU. The step, the range and the filter belonged to the one before, so they are dropped.
    pub fn choose_gpu(self, gpu: Option<usize>) {
        self.choose(|options| {
            options.gpu = gpu;
            options.step = None;
            options.range = None;
            options.filter = None;
        });
    }

    fn choose_then(self, change: impl FnOnce(&mut Options), when_shown: impl FnOnce() + 'static) {
        self.options.update(change);
        let options = self.options.get_untracked();
        self.replace_report(async |engine| engine.report(options).await, when_shown);
    }

    fn replace_report(
        self,
        ask: impl AsyncFnOnce(Engine) -> Result<NewReport, Failure> + 'static,
        when_shown: impl FnOnce() + 'static,
    ) {
        self.updating.set(true);
        let request = self.next_request();
        spawn_local(async move {
            let result = ask(self.engine.get_value()).await;
            if self.latest_request.get_value() == request {
                self.show(result);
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
        let failure = browser::save(blob, file_name).err();
        self.alert.set(failure.map(|_| format!("The browser did not let the page save {file_name}.")));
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

    /// Shows a new report. After a failure the old one stays, and the controls go back to what it was built with.
    fn show(self, result: Result<NewReport, Failure>) {
        if let Some(NewReport { reported, files }) = self.or_alert(result) {
            let Reported { report, options, detected } = *reported;
            self.alert.set(None);
            self.files.read.set(files);
            let number = self.shown.read_untracked().as_ref().map_or(0, |shown| shown.number + 1);
            self.shown.set(Some(Shown { number, report: Arc::new(report), options, detected }));
        }
        let options = self.shown.read_untracked().as_ref().map(|shown| shown.options.clone()).unwrap_or_default();
        if options != *self.options.read_untracked() {
            self.options.set(options);
        }
        self.updating.set(false);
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

    fn next_request(self) -> u32 {
        self.latest_request.update_value(|latest_request| *latest_request += 1);
        self.latest_request.get_value()
    }
}
