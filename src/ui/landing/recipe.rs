//! The instructions for recording a trace.

use leptos::prelude::*;

use crate::ui::widgets::{Clip, CopyButton, with_quiet_comments};

const PYTHON: &str = r#"from torch.profiler import profile, schedule

with profile(
    schedule=schedule(wait=1, warmup=1, active=3, repeat=1),
    on_trace_ready=lambda p: p.export_chrome_trace("trace.json.gz"),
    record_shapes=True,  # for FLOPs and bytes
    with_stack=True,     # for modules and source lines
) as profiler:
    for _ in range(5):
        run_one_step()   # your code
        profiler.step()
"#;

/// The Python that records a trace with all that the analysis can use.
#[component]
pub fn Recipe() -> AnyView {
    view! {
        <section class="recipe panel">
            <header>
                <h2>"Record a good trace"</h2>
                <CopyButton clip=Clip::Text(StoredValue::new(PYTHON.to_owned())) what="the Python" />
            </header>
            <pre tabindex="0"><code>{with_quiet_comments(PYTHON)}</code></pre>
        </section>
    }
    .into_any()
}
