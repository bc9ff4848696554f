//! Lines of code, with a button that copies them.

use leptos::prelude::*;

use super::{Clip, CopyButton};

/// `what` tells its button from the others.
pub fn snippet(text: &str, what: &'static str) -> AnyView {
    view! {
        <div class="snippet">
            <pre tabindex="0"><code>{with_quiet_comments(text)}</code></pre>
            <CopyButton clip=Clip::Text(StoredValue::new(text.to_owned())) what=what />
        </div>
    }
    .into_any()
}

pub fn with_quiet_comments(text: &str) -> AnyView {
    let line = |line: &str| {
        let (code, comment) = line.split_at(line.find("# ").or_else(|| line.find("// ")).unwrap_or(line.len()));
        view! { {code.to_owned()}<span class="muted">{comment.to_owned()}</span> }
    };
    text.split_inclusive('\n').map(line).collect_view().into_any()
}
