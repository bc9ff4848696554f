//! The page before a trace is opened.

mod recipe;

use leptos::prelude::*;
use recipe::Recipe;

use super::frame::browse;
use super::widgets::Icon;
use super::workspace::Workspace;

/// Something that the report tells.
struct Feature {
    title: &'static str,
    text: &'static str,
}

const FEATURES: [Feature; 3] = [
    Feature {
        title: "Where the time went",
        text: "Computation by category, exposed communication, copies, and idle time by what the host was doing.",
    },
    Feature {
        title: "How far from the roof",
        text: "FLOPs and bytes are modelled from each operation's shapes and compared with the peaks of your GPU.",
    },
    Feature {
        title: "What to fix first",
        text: "Ranked kernel, fusion and system findings, each with its evidence. The same trace gives the same report.",
    },
];

#[component]
pub fn Landing() -> AnyView {
    let workspace = Workspace::get();
    let feature = |Feature { title, text }| view! { <li><h2>{title}</h2><p>{text}</p></li> };
    view! {
        <div class="landing">
            <header>
                <h1>"See where your GPU time goes"</h1>
                <p>
                    "Drop a profile from PyTorch, Nsight Systems, Nsight Compute, rocprofv3, JAX or TensorFlow and \
                     get a roofline report with ranked fixes. The analysis runs in this tab: nothing is uploaded."
                </p>
            </header>
            <div class="invitation">
                {Icon::Open.view()}
                <h2>"Drop a trace anywhere"</h2>
                <p>"JSON, .nsys-rep, .ncu-rep, SQLite, CSV, XPlane or Perfetto; plain, packed or in a folder"</p>
                <div class="actions">
                    <button class="button primary" on:click=|_| browse()>"Browse files"</button>
                    <button class="button" on:click=move |_| workspace.open_example()>
                        "Try a synthetic example"
                    </button>
                </div>
            </div>
            <Recipe />
            <ul class="points">{FEATURES.map(feature)}</ul>
        </div>
    }
    .into_any()
}
