//! The roofline's canvas, and what the pointer and keys do on it.

use leptos::prelude::*;
use web_sys::{Event, KeyboardEvent, MouseEvent, PointerEvent};

use super::tooltip::{details, tooltip};
use super::{canvas, measured};
use crate::charts::roofline::{Plot, mark, measured_point, samples};
use crate::explore::focus::{Focus, Key};
use crate::explore::route::View;
use crate::render::html::roofline_legend;
use crate::report::Roofline;
use crate::ui::explore::Navigator;
use crate::ui::result::shown_report;
use crate::ui::theme::Appearance;

const INSTRUCTIONS: &str =
    "Arrow keys step through the operations, longest first. Enter opens the finding, or else the row.";

#[component]
pub fn Chart(roofline: Roofline) -> AnyView {
    let report = StoredValue::new(shown_report());
    let appearance = Appearance::get();
    let node = NodeRef::new();
    let extent = canvas::watch(node);
    let samples = samples(&report.read_value(), &roofline);
    let roofs = roofline.clone();
    let plot = Memo::new(move |_| extent.get().map(|extent| Plot::new(&roofs, &samples, extent.size)));
    let off_scale = Signal::derive(move || plot.read().iter().flat_map(|plot| &plot.dots).any(|dot| dot.off_scale));

    let mark = move |index: usize, theme| mark(&report.read_value(), index, theme);
    Effect::new(move |_| {
        let (canvas, theme) = (node.get()?, appearance.theme());
        let area = canvas::fresh_area(&canvas, extent.get()?)?;
        plot.read().as_ref()?.draw(&area, theme, &canvas::font_family(&canvas), |index| mark(index, theme)).ok()
    });
    let draw_vector = move |event: Event| {
        let (Some(canvas), Some(extent), Some(plot)) = (node.get(), extent.get(), plot.get()) else { return };
        canvas::answer_with_svg(&event, extent, |area, theme| {
            _ = plot.draw(area, theme, &canvas::font_family(&canvas), |index| mark(index, theme));
        });
    };

    // An index into the plot's dots.
    let active = RwSignal::new(None::<usize>);
    let dot = Memo::new(move |_| plot.read().as_ref()?.dots.get(active.get()?).copied());
    let finding = move || report.read_value().operations.get(dot.get()?.operation)?.finding;
    let navigator = Navigator::get();
    let row_of =
        move |index: usize| Some(Focus::Operation(Key::of_operation(report.read_value().operations.get(index)?)));
    let follow = move || {
        let row = row_of(dot.get()?.operation)?;
        match finding() {
            Some(finding) => navigator.show_part_with(finding.key(), row),
            None => navigator.show(View::Operations, &row),
        }
        Some(())
    };
    // The point of an operation that was selected elsewhere shows its details.
    Effect::new(move |_| {
        let selected = Some(navigator.focus.get()?);
        active.set(plot.read().as_ref()?.dots.iter().position(|dot| row_of(dot.operation) == selected));
        Some(())
    });
    let under = move |event: &MouseEvent| plot.read().as_ref()?.hit(event.offset_x().into(), event.offset_y().into());

    let hover = move |event: PointerEvent, hit: Option<usize>| canvas::hover(&event, active, hit);
    let click = move |event: MouseEvent| canvas::tap(active, under(&event), || _ = follow());
    let key = move |event: KeyboardEvent| {
        let count = plot.read().as_ref().map_or(0, |plot| plot.dots.len());
        canvas::step_through(&event, active, count, || _ = follow());
    };
    let pointed = move || {
        let (dot, size) = (dot.get()?, extent.get()?.size);
        let report = report.read_value();
        let of_kernel = measured_point(&report, dot.operation).map(measured::details);
        let target = match finding() {
            Some(finding) => Some(finding.name()),
            None => (of_kernel.is_none() && navigator.has_views.get()).then(|| "its row".to_owned()),
        };
        let link = target.map(|target| canvas::tooltip_link(format!("opens {target}"), move || _ = follow()));
        let details = of_kernel.unwrap_or_else(|| details(&report.operations[dot.operation]));
        Some(tooltip((details, link).into_any(), dot, size))
    };
    view! {
        <div
            class="chart"
            class:leads=move || dot.get().is_some_and(|dot| row_of(dot.operation).is_some())
            tabindex="0"
            role="application"
            aria-label="Roofline chart"
            aria-describedby="roofline-keys"
            on:keydown=key
            on:blur=move |_| _ = active.try_set(None)
        >
            <canvas
                node_ref=node
                aria-hidden="true"
                on:pointermove=move |event| hover(event.clone(), under(&event))
                on:pointerleave=move |event| hover(event, None)
                on:click=click
                on:drawvector=draw_vector
            ></canvas>
            <div aria-live="polite">{pointed}</div>
            <p id="roofline-keys" class="keys">{INSTRUCTIONS}</p>
        </div>
        <div inner_html=move || roofline_legend(&report.read_value(), &roofline, off_scale.get()).into_string()></div>
    }
    .into_any()
}
