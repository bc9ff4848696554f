//! An icon on the page.

use leptos::prelude::*;

pub use crate::render::icon::Icon;

impl Icon {
    pub fn view(self) -> AnyView {
        view! { <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=self.path() /></svg> }.into_any()
    }
}
