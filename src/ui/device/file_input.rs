//! Loading a device file.

use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::hardware::DeviceFile;
use crate::ui::browser::take_files;
use crate::ui::companions::Companion;

/// A button that reads a device file. `on_read` gets the device, or the message that says why there is none.
#[component]
pub fn DeviceFileInput(on_read: Callback<Result<Companion, String>>) -> AnyView {
    let load = move |event| {
        if let Some(file) = take_files(&event_target(&event)).pop() {
            // The form may close before the file has been read.
            spawn_local(async move {
                on_read.try_run(read(file).await);
            });
        }
    };
    view! { <label class="button">"Load a device file"<input class="unseen" type="file" on:change=load /></label> }
        .into_any()
}

async fn read(file: gloo_file::File) -> Result<Companion, String> {
    let head = file.slice(0, file.size().min(DeviceFile::MAX_BYTES as u64 + 1));
    let bytes = gloo_file::futures::read_as_bytes(&head).await;
    let bytes = bytes.map_err(|error| format!("{} could not be read: {error}", file.name()))?;
    let device = DeviceFile::parse(&bytes).map_err(|error| format!("{}: {error}", file.name()))?;
    Ok(Companion::of_device(file.name(), device))
}
