//! The roofline's canvas, and what the pointer and keys do on it.

use leptos::prelude::*;
use rustc_hash::FxHashMap;
use web_sys::{Event, KeyboardEvent, MouseEvent, PointerEvent};

use super::legend::legend;
use super::tooltip::{details, tooltip};
use super::{canvas, measured};
use crate::charts::palette;
use crate::charts::roofline::{Mark, Plot, Sample, Target};
use crate::explore::focus::{Focus, Key};
use crate::explore::route::View;
use crate::report::{MeasuredPoint, OperationChange, Report, Roofline};
use crate::ui::explore::Navigator;
use crate::ui::result::findings::reveal;
use crate::ui::result::folds::Folds;
use crate::ui::result::shown_report;
use crate::ui::theme::Appearance;

const INSTRUCTIONS: &str =
    "Arrow keys step through the operations, longest first. Enter opens the finding, or else the row.";

#[component]
pub fn Chart(roofline: Roofline) -> AnyView {
    let report = StoredValue::new(shown_report());
    let (appearance, folds) = (Appearance::get(), Folds::get());
    let node = NodeRef::new();
    let extent = canvas::watch(node);
    let samples = samples(&report.read_value(), &roofline);
    let roofs = roofline.clone();
    let plot = Memo::new(move |_| extent.get().map(|extent| Plot::new(&roofs, &samples, extent.size)));
    let off_scale = Signal::derive(move || plot.read().iter().flat_map(|plot| &plot.dots).any(|dot| dot.off_scale));

    let mark = move |index: usize, theme| {
        let report = report.read_value();
        match measured_point(&report, index) {
            Some(point) => Mark::Square(palette::category(&point.category, theme)),
            None => {
                let operation = &report.operations[index];
                let colour = palette::category(&operation.category, theme);
                if operation.inferred.is_some() { Mark::Ring(colour) } else { Mark::Dot(colour) }
            }
        }
    };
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
            Some(finding) => {
                navigator.adjust(|route| route.focus = Some(row.clone()));
                reveal(folds, &report.read_value(), finding);
            }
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
        Some(tooltip(of_kernel.unwrap_or_else(|| details(&report.operations[dot.operation])), dot, size))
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
        {legend(&report.get_value(), &roofline, off_scale)}
    }
    .into_any()
}

fn samples(report: &Report, roofline: &Roofline) -> Vec<Sample> {
    let changes = report.comparison.iter().filter(|it| it.related).flat_map(|it| &it.operations);
    let target = |change: &OperationChange| {
        let other = change.counterpart.as_ref().filter(|_| !change.change.noise)?;
        Some((change.operation?, Target { flops_per_byte: other.flops_per_byte?, tflops: other.tflops? }))
    };
    let targets: FxHashMap<usize, Target> = changes.filter_map(target).collect();
    let sample = |&operation: &usize| {
        let op = report.operations.get(operation)?;
        Some(Sample {
            operation,
            flops_per_byte: op.flops_per_byte?,
            tflops: op.tflops?,
            time_ms: op.kernel_time_ms,
            target: targets.get(&operation).copied(),
        })
    };
    let kernels = (report.operations.len()..).zip(&roofline.measured).map(|(operation, point)| {
        let MeasuredPoint { flops_per_byte, tflops, time_ms, .. } = *point;
        Sample { operation, flops_per_byte, tflops, time_ms, target: None }
    });
    roofline.points.iter().filter_map(sample).chain(kernels).collect()
}

/// Measured kernels are numbered on from the last operation.
fn measured_point(report: &Report, index: usize) -> Option<&MeasuredPoint> {
    report.roofline.as_ref()?.measured.get(index.checked_sub(report.operations.len())?)
}
