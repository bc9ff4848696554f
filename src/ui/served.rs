//! Opens the files that `ridgepoint open` serves beside the page.

use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::prelude::*;

use super::workspace::Workspace;
use crate::worker::client::{Phase, Progress, describe_thrown};

// From `public/served.js`.
#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ridgepoint, js_name = hasServedFiles)]
    fn has_served_files() -> bool;
    #[wasm_bindgen(catch, js_namespace = ridgepoint, js_name = fetchServedFiles)]
    async fn fetch_served_files(on_progress: &Closure<dyn Fn(f64, f64) -> bool>) -> Result<JsValue, JsValue>;
}

pub fn open_any(workspace: Workspace) {
    if !has_served_files() {
        return;
    }
    let reading = workspace.start_reading("The files of ridgepoint open".to_owned());
    let (show_progress, started) = (reading.on_progress(), js_sys::Date::now());
    let on_progress = Closure::<dyn Fn(f64, f64) -> bool>::new(move |read: f64, total: f64| {
        show_progress(Progress {
            phase: Phase::Fetching,
            read_bytes: read as u64,
            total_bytes: Some(total as u64),
            unpacked_bytes: read as u64,
            elapsed_ms: js_sys::Date::now() - started,
        });
        reading.is_latest()
    });
    spawn_local(async move {
        let fetched = fetch_served_files(&on_progress).await;
        if !reading.is_latest() {
            return;
        }
        workspace.stop_reading();
        match fetched {
            Ok(files) => {
                let files = Array::from(&files).into_iter().map(|file| file.unchecked_into::<web_sys::File>().into());
                workspace.receive(files.collect());
            }
            Err(error) => workspace.alert.set(Some(format!(
                "The files could not be fetched ({}). Check that `ridgepoint open` and any tunnel still run, and \
                 reload the page.",
                describe_thrown(&error)
            ))),
        }
    });
}
