//! The canvas of a chart. It follows its size on the page, stays sharp at any pixel density, and answers keys and taps.

use js_sys::Reflect;
use leptos::ev;
use leptos::html::Canvas;
use leptos::prelude::*;
use plotters::coord::Shift;
use plotters::prelude::{DrawingArea, IntoDrawingArea, SVGBackend};
use plotters_canvas::CanvasBackend;
use wasm_bindgen::JsCast;
use wasm_bindgen::closure::Closure;
use web_sys::{CanvasRenderingContext2d, Event, HtmlCanvasElement, KeyboardEvent, PointerEvent, ResizeObserver};

use crate::charts::palette::Theme;
use crate::ui::browser::on_window;

#[derive(Clone, Copy, PartialEq)]
pub struct Extent {
    /// The width and height, in CSS pixels.
    pub size: (f64, f64),
    density: f64,
}

/// Follows the size of a canvas. It is `None` until the canvas has been laid out.
pub fn watch(node: NodeRef<Canvas>) -> Memo<Option<Extent>> {
    let is_laid_out = ArcRwSignal::new(false);
    let notify = {
        let is_laid_out = is_laid_out.clone();
        move || is_laid_out.set(true)
    };
    let callback = Closure::<dyn Fn()>::new(notify.clone());
    // Zooming can change the density and leave the size as it was.
    on_window(ev::resize, move |_| notify());
    let inner = ResizeObserver::new(callback.as_ref().unchecked_ref()).ok();
    let observer = StoredValue::new_local(Observer { inner, _callback: callback });
    node.on_load(move |canvas| {
        observer.try_with_value(|observer| observer.inner.as_ref().map(|inner| inner.observe(&canvas)));
    });
    Memo::new(move |_| {
        // Measuring any sooner would lay out the whole page in the task that built it.
        let canvas = node.get().filter(|_| is_laid_out.get())?;
        let (width, height) = (f64::from(canvas.client_width()), f64::from(canvas.client_height()));
        (width > 0.0).then(|| Extent { size: (width, height), density: window().device_pixel_ratio().max(1.0) })
    })
}

/// Keeps the callback alive for as long as the browser may call it.
struct Observer {
    inner: Option<ResizeObserver>,
    _callback: Closure<dyn Fn()>,
}

impl Drop for Observer {
    fn drop(&mut self) {
        if let Some(observer) = &self.inner {
            observer.disconnect();
        }
    }
}

/// Clears the canvas and gives an area that is measured in CSS pixels.
pub fn fresh_area(canvas: &HtmlCanvasElement, extent: Extent) -> Option<DrawingArea<CanvasBackend, Shift>> {
    let Extent { size: (width, height), density } = extent;
    canvas.set_width((width * density).round() as u32);
    canvas.set_height((height * density).round() as u32);
    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
    context.scale(density, density).ok()?;
    // A line one pixel wide is sharp only when it runs through the middle of pixels.
    context.translate(0.5, 0.5).ok()?;
    Some(CanvasBackend::with_canvas_object(canvas.clone())?.into_drawing_area())
}

/// Answers the `drawvector` event of `public/picture.js`, so that a saved chart is not made of pixels.
pub fn answer_with_svg(event: &Event, extent: Extent, draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>, Theme)) {
    let Ok(request) = Reflect::get(event, &"detail".into()) else { return };
    let is_dark = Reflect::get(&request, &"dark".into()).is_ok_and(|dark| dark.is_truthy());
    let (width, height) = extent.size;
    let (mut svg, size) = (String::new(), (width as u32, height as u32));
    // The back end closes the document when it is dropped.
    draw(
        &SVGBackend::with_string(&mut svg, size).into_drawing_area(),
        if is_dark { Theme::Dark } else { Theme::Light },
    );
    _ = Reflect::set(&request, &"svg".into(), &svg.into());
}

/// Its quotes are single ones, so that it can stand in an attribute of an SVG.
pub fn font_family(canvas: &HtmlCanvasElement) -> String {
    let style = window().get_computed_style(canvas).ok().flatten();
    let family = style.and_then(|style| style.get_property_value("font-family").ok());
    family.unwrap_or("sans-serif".into()).replace('"', "'")
}

/// Moves the `active` one of a chart's `count` parts by a key, or follows it.
pub fn step_through(event: &KeyboardEvent, active: RwSignal<Option<usize>>, count: usize, follow: impl FnOnce()) {
    let last = count.checked_sub(1);
    match event.key().as_str() {
        "ArrowRight" | "ArrowDown" => active.set(Some(active.get().map_or(0, |at| at + 1)).min(last)),
        "ArrowLeft" | "ArrowUp" => active.set(Some(active.get().map_or(0, |at| at.saturating_sub(1)))),
        "Home" => active.set(Some(0)),
        "End" => active.set(last),
        "Escape" => active.set(None),
        "Enter" => follow(),
        _ => return,
    }
    event.prevent_default();
}

pub fn hover(event: &PointerEvent, active: RwSignal<Option<usize>>, hit: Option<usize>) {
    if event.pointer_type() != "touch" {
        active.set(hit);
    }
}

/// A finger cannot hover, so its first tap shows the details and its second follows them.
pub fn tap(active: RwSignal<Option<usize>>, hit: Option<usize>, follow: impl FnOnce()) {
    if hit == active.get() {
        follow();
    } else {
        active.set(hit);
    }
}

/// The last line of a tooltip, which a finger can also tap. `effect` completes "Click or Enter".
pub fn tooltip_link(effect: String, follow: impl Fn() + 'static) -> AnyView {
    // The chart keeps the focus, since the tooltip goes when it is lost.
    view! {
        <button class="lead" tabindex="-1" on:mousedown=|event| event.prevent_default() on:click=move |_| follow()>
            "Click or Enter "{effect}
        </button>
    }
    .into_any()
}
