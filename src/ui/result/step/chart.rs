//! Shows a drawing on a canvas, with the details of the part that the pointer or the keys are on.

use std::sync::Arc;

use leptos::prelude::*;
use web_sys::{Event, KeyboardEvent, MouseEvent, PointerEvent};

use crate::charts::Point;
use crate::charts::drawing::Target;
use crate::render::step_charts::StepChart;
use crate::text::capitalised;
use crate::ui::result::canvas;
use crate::ui::share::saveable;
use crate::ui::theme::Appearance;

const TOOLTIP_WIDTH: f64 = 270.0;

/// What a click on a part of a chart does.
#[derive(Clone)]
pub struct Action {
    /// Completes "Click or Enter".
    effect: &'static str,
    run: Arc<dyn Fn(usize) + Send + Sync>,
    /// For each item, whether the action is offered. `None` offers it for all.
    offered: Option<Vec<bool>>,
}

impl Action {
    /// `run` gets the `item` of the target.
    pub fn new(effect: &'static str, run: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { effect, run: Arc::new(run), offered: None }
    }

    pub fn only_for(self, offered: Vec<bool>) -> Self {
        Self { offered: Some(offered), ..self }
    }
}

pub fn chart(StepChart { name, lay_out }: StepChart, action: Option<Action>) -> AnyView {
    let (appearance, node) = (Appearance::get(), NodeRef::new());
    let extent = canvas::watch(node);
    // A guess at the width gives the height at once, so that the page does not jump.
    let width = Memo::new(move |_| extent.get().map_or(900.0, |extent| extent.size.0));
    let drawing = Memo::new(move |_| lay_out(width.get()));
    Effect::new(move |_| {
        let (canvas, theme) = (node.get()?, appearance.theme());
        let area = canvas::fresh_area(&canvas, extent.get()?)?;
        drawing.read().draw(&area, theme, &canvas::font_family(&canvas)).ok()
    });
    let draw_vector = move |event: Event| {
        let (Some(canvas), Some(extent)) = (node.get(), extent.get()) else { return };
        let font = canvas::font_family(&canvas);
        canvas::answer_with_svg(&event, extent, |area, theme| _ = drawing.read().draw(area, theme, &font));
    };

    // An index into the drawing's targets.
    let active = RwSignal::new(None::<usize>);
    let target = Memo::new(move |_| drawing.read().targets.get(active.get()?).cloned());
    let action = StoredValue::new(action);
    let offered = move || {
        let item = target.get()?.item;
        action.get_value().filter(|action| action.offered.as_ref().is_none_or(|offered| offered[item]))
    };
    let follow = move || {
        if let (Some(action), Some(target)) = (offered(), target.get()) {
            (action.run)(target.item);
        }
    };
    let link = move || offered().map(|action| canvas::tooltip_link(action.effect.to_owned(), follow));
    let under =
        move |event: &MouseEvent| drawing.read().hit(Point::new(event.offset_x().into(), event.offset_y().into()));
    let key = move |event: KeyboardEvent| {
        let count = drawing.read().targets.len();
        canvas::step_through(&event, active, count, follow);
    };
    let hover = move |event: &PointerEvent, hit| canvas::hover(event, active, hit);
    let canvas = view! {
        <div
            class="chart"
            class:leads=move || offered().is_some()
            tabindex="0"
            role="application"
            aria-label=format!("{} chart", capitalised(name))
            aria-description="Arrow keys step through its parts."
            on:keydown=key
            on:blur=move |_| _ = active.try_set(None)
        >
            <canvas
                node_ref=node
                aria-hidden="true"
                style:height=move || format!("{}px", drawing.read().height.ceil())
                on:pointermove=move |event| hover(&event, under(&event))
                on:pointerleave=move |event| hover(&event, None)
                on:click=move |event| canvas::tap(active, under(&event), follow)
                on:drawvector=draw_vector
            ></canvas>
            <div aria-live="polite">{move || target.get().map(|target| tooltip(target, width.get(), link()))}</div>
        </div>
    };
    view! { <div class="block">{saveable(name, canvas)}</div> }.into_any()
}

fn tooltip(Target { area, title, lines, .. }: Target, chart_width: f64, link: Option<AnyView>) -> AnyView {
    let width = TOOLTIP_WIDTH.min(chart_width);
    let left = (area.centre().x - width / 2.0).clamp(0.0, chart_width - width);
    let outline = format!(
        "left:{}px;top:{}px;width:{}px;height:{}px",
        area.left,
        area.top,
        area.right - area.left,
        area.bottom - area.top
    );
    view! {
        <span class="outline" style=outline></span>
        <div class="tooltip lines" style=format!("width:{width}px;left:{left}px;top:{}px", area.bottom + 8.0)>
            <b>{title}</b>
            {lines.into_iter().map(|line| view! { <small>{line}</small> }).collect_view()}
            {link}
        </div>
    }
    .into_any()
}
