//! The browser's services that components use.

use std::time::Duration;

use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, FocusOptions, HtmlAnchorElement, HtmlElement, HtmlInputElement, Url};

/// How long the URL of a download stays valid. The browser reads it some time after the click.
const URL_LIFETIME: Duration = Duration::from_secs(60);

pub fn save(blob: &Blob, file_name: &str) -> Result<(), JsValue> {
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    let url = Url::create_object_url_with_blob(blob)?;
    link.set_href(&url);
    link.set_download(file_name);
    link.click();
    set_timeout(
        move || {
            let _ = Url::revoke_object_url(&url);
        },
        URL_LIFETIME,
    );
    Ok(())
}

/// Puts text on the clipboard, or returns the message that tells the user why it could not.
pub async fn copy(text: &str) -> Result<(), &'static str> {
    if !window().is_secure_context() {
        return Err("The browser allows copying only on pages served over HTTPS or from localhost.");
    }
    let written = JsFuture::from(window().navigator().clipboard().write_text(text)).await;
    written.map_err(|_| "The browser did not allow copying. Check this page's clipboard permission.")?;
    Ok(())
}

/// Lets the browser handle input before going on.
pub async fn next_task() {
    let (done, waiting) = futures::channel::oneshot::channel();
    set_timeout(
        move || {
            let _ = done.send(());
        },
        Duration::ZERO,
    );
    let _ = waiting.await;
}

/// Waits until the browser has drawn what is on the page now.
pub async fn next_frame() {
    let (done, waiting) = futures::channel::oneshot::channel();
    request_animation_frame(move || {
        let _ = done.send(());
    });
    let _ = waiting.await;
    next_task().await;
}

/// Returns the chosen files and empties the input, so that choosing the same file again is another change.
pub fn take_files(input: &HtmlInputElement) -> Vec<gloo_file::File> {
    let files = input.files().map(|list| gloo_file::FileList::from(list).to_vec()).unwrap_or_default();
    input.set_value("");
    files
}

pub fn element(id: &str) -> Option<HtmlElement> {
    document().get_element_by_id(id)?.dyn_into().ok()
}

/// Moves the keyboard's focus without scrolling.
pub fn focus(element: &HtmlElement) {
    let options = FocusOptions::new();
    options.set_prevent_scroll(true);
    let _ = element.focus_with_options(&options);
}

/// Scrolls to an element and focuses it, once pending changes have reached the page.
pub fn go_to(id: String) {
    request_animation_frame(move || {
        if let Some(element) = element(&id) {
            element.scroll_into_view();
            focus(&element);
        }
    });
}

/// Listens on the window for as long as the calling component lives.
pub fn on_window<E>(event: E, listener: impl Fn(E::EventType) + 'static)
where
    E: leptos::ev::EventDescriptor + 'static,
    E::EventType: JsCast,
{
    let handle = window_event_listener(event, listener);
    on_cleanup(move || handle.remove());
}
