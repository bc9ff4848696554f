//! The second trace: opening it, swapping the two, and closing it.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::Workspace;
use crate::ui::companions;
use crate::worker::client::Engine;

#[derive(Clone, Copy)]
pub struct SecondTraceState {
    /// The files of a second trace that was chosen before the first was ready.
    waiting: StoredValue<Option<Vec<gloo_file::File>>, LocalStorage>,
    pub waiting_name: RwSignal<Option<String>>,
}

impl SecondTraceState {
    pub fn new() -> Self {
        Self { waiting: StoredValue::new_local(None), waiting_name: RwSignal::default() }
    }
}

impl Workspace {
    /// Takes a drop on the half of the window that compares. A companion file still goes to the open trace.
    pub async fn receive_second(self, files: Vec<gloo_file::File>) {
        match companions::read_all(&files).await {
            Some(read) if !files.is_empty() => self.add_or_alert(read),
            _ => self.compare(files),
        }
    }

    /// Compares the open trace with these files. If none is open yet, or one is being read, they wait for it.
    pub fn compare(self, files: Vec<gloo_file::File>) {
        let Some(name) = self.name_drop(&files) else { return };
        if self.opening.read_untracked().is_none() || self.loading.read_untracked().is_some() {
            self.second.waiting_name.set(Some(name));
            self.second.waiting.set_value(Some(files));
            return;
        }
        let reading = self.start_reading(name);
        spawn_local(async move { reading.finish(self.engine.get_value().compare(files, reading.on_progress()).await) });
    }

    /// Starts the comparison that was waiting for a first trace to open, if there is one.
    pub(super) fn compare_waiting(self) {
        if let Some(files) = self.forget_waiting() {
            self.compare(files);
        }
    }

    pub fn forget_waiting(self) -> Option<Vec<gloo_file::File>> {
        self.second.waiting_name.set(None);
        self.second.waiting.write_value().take()
    }

    pub fn swap(self) {
        let swap = async move |engine: Engine| engine.swap().await.inspect(|_| *self.is_swapped.write() ^= true);
        self.replace_report(swap, || {});
    }

    pub fn close_second(self) {
        self.replace_report(async |engine| engine.close_second().await, || {});
    }
}
