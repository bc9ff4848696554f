//! The second trace: opening it, swapping the two, and closing it.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::{Stage, Workspace};
use crate::report::Report;
use crate::session::Options;
use crate::ui::companions::{self, DropKind};
use crate::worker::client::{Engine, Failure};

#[derive(Clone, Copy)]
pub struct SecondTraceState {
    /// The files of a second trace that was chosen before the first was ready.
    waiting: StoredValue<Option<Vec<gloo_file::File>>, LocalStorage>,
    pub waiting_name: RwSignal<Option<String>>,
    /// The options that the second trace was last reported with, before a swap.
    options: StoredValue<Options>,
}

impl SecondTraceState {
    pub fn new() -> Self {
        Self {
            waiting: StoredValue::new_local(None),
            waiting_name: RwSignal::default(),
            options: StoredValue::default(),
        }
    }
}

impl Workspace {
    /// Takes a drop on the half of the window that compares. A companion file still goes to the open trace.
    pub async fn receive_second(self, files: Vec<gloo_file::File>) {
        match companions::classify(&files).await {
            DropKind::Trace => self.compare(files),
            DropKind::Companions(_) | DropKind::Damaged { .. } => self.receive(files),
        }
    }

    /// Compares the open trace with these files. If none is open yet, they wait for it.
    pub fn compare(self, files: Vec<gloo_file::File>) {
        let Some(name) = self.name_drop(&files) else { return };
        if self.shown.read_untracked().is_none() {
            self.second.waiting_name.set(Some(name));
            self.second.waiting.set_value(Some(files));
            return;
        }
        let request = self.next_request();
        self.alert.set(None);
        self.progress.set(None);
        self.updating.set(false);
        self.loading.set(Some(name));
        spawn_local(async move {
            let result = self.engine.get_value().compare(files, self.progress_handler(request)).await;
            if self.is_latest(request) {
                if result.is_ok() {
                    self.second.options.set_value(Options::default());
                }
                self.show(request, result);
                self.loading.set(None);
            }
        });
    }

    /// Starts the comparison that was waiting for a first trace to open, if there is one.
    pub(super) fn compare_waiting(self) {
        if untrack(|| self.stage()) == Stage::Finished
            && let Some(files) = self.forget_waiting()
        {
            self.compare(files);
        }
    }

    pub fn forget_waiting(self) -> Option<Vec<gloo_file::File>> {
        self.second.waiting_name.set(None);
        self.second.waiting.write_value().take()
    }

    pub fn swap(self) {
        let remove_names = self.options.read_untracked().remove_names;
        let second = Options { remove_names, ..self.second.options.get_value() };
        self.second.options.set_value(self.options.get_untracked());
        self.options.set(second);
        self.replace_report(async |engine| engine.swap().await);
    }

    pub fn close_second(self) {
        self.replace_report(async |engine| engine.close_second().await);
    }

    fn replace_report(self, ask: impl AsyncFnOnce(Engine) -> Result<Report, Failure> + 'static) {
        self.updating.set(true);
        let request = self.next_request();
        spawn_local(async move {
            let result = ask(self.engine.get_value()).await;
            if self.is_latest(request) {
                self.updating.set(false);
                self.show(request, result);
            }
        });
    }
}
