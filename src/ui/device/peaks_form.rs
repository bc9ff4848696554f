//! The form in which the user types the peaks of a device.

use leptos::html::Input;
use leptos::prelude::*;
use web_sys::SubmitEvent;

use super::file_input::DeviceFileInput;
use crate::hardware::Precision::{Bf16, Fp4, Fp8, Fp16, Fp32, Fp64, Int8, Tf32};
use crate::hardware::{Detection, Device, Peak, Precision, Unit};
use crate::ui::workspace::Workspace;

const PRECISIONS: [Precision; 8] = [Fp64, Fp32, Tf32, Fp16, Bf16, Fp8, Int8, Fp4];
const UNITS: [(Unit, &str); 2] = [(Unit::Matrix, "Matrix peaks (TFLOPS)"), (Unit::Vector, "Vector peaks (TFLOPS)")];

#[derive(Clone, Copy)]
struct FormInputs {
    name: NodeRef<Input>,
    bandwidth: NodeRef<Input>,
    /// An input for each of `UNITS` and, within it, each of `PRECISIONS`.
    peaks: [[NodeRef<Input>; PRECISIONS.len()]; UNITS.len()],
}

/// A form for the peaks of a device, filled with those in use, or else with any estimates.
#[component]
pub fn PeaksForm() -> AnyView {
    let workspace = Workspace::get();
    let current = Memo::new(move |_| workspace.read(|report| report.device.peaks.clone()));
    let known = Memo::new(move |_| workspace.read(|report| Some(known_peaks(&report.device))).unwrap_or_default());
    let error = RwSignal::new(None);
    let peaks = UNITS.map(|_| PRECISIONS.map(|_| NodeRef::new()));
    let inputs = FormInputs { name: NodeRef::new(), bandwidth: NodeRef::new(), peaks };

    // A new report means that something else has worked since.
    Effect::watch(move || workspace.shown.track(), move |_, _, _| error.set(None), false);
    let load = Callback::new(move |read| match read {
        Ok(file) => workspace.add_companions(vec![file]),
        Err(message) => error.set(Some(message)),
    });
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        match inputs.device(current.get()) {
            Ok(device) => workspace.choose(|options| options.device = Some(device)),
            Err(message) => error.set(Some(message)),
        }
    };
    let group = |((unit, legend), nodes): ((Unit, &'static str), [NodeRef<Input>; PRECISIONS.len()])| {
        let peak = |(precision, node): (Precision, NodeRef<Input>)| {
            let value = Signal::derive(move || {
                let peak = known.get().into_iter().find(|peak| (peak.unit, peak.precision) == (unit, precision));
                peak.map(|peak| editable(peak.tflops)).unwrap_or_default()
            });
            field(precision.name(), "decimal", node, value)
        };
        let fields = PRECISIONS.into_iter().zip(nodes).map(peak).collect_view();
        view! { <fieldset><legend>{legend}</legend>{fields}</fieldset> }
    };
    let name = filled(current, |device| Some(device.name.clone()));
    let bandwidth = filled(current, |device| Some(editable(device.memory_bandwidth_gb_s)));
    view! {
        <form class="peaks-form panel" on:submit=submit>
            <div class="basics">
                {field("Name", "text", inputs.name, name)}
                {field("Memory bandwidth (GB/s)", "decimal", inputs.bandwidth, bandwidth)}
            </div>
            {UNITS.into_iter().zip(inputs.peaks).map(group).collect_view()}
            {move || error.get().map(|message: String| view! { <p class="form-error" role="alert">{message}</p> })}
            <div class="actions">
                <button class="button primary" type="submit">"Use these peaks"</button>
                <DeviceFileInput on_read=load />
                <button class="button" type="button" on:click=move |_| workspace.download_experiment(None)>
                    "Download calibration script"
                </button>
                <span class="muted">"Leave out what the device lacks. A file may be Ridgepoint's or TraceLens's."</span>
            </div>
        </form>
    }
    .into_any()
}

fn known_peaks(detection: &Detection) -> Vec<Peak> {
    detection.peaks.as_ref().map_or(&detection.estimated_peaks, |device| &device.peaks).clone()
}

fn field(label: &'static str, keyboard: &'static str, node: NodeRef<Input>, value: Signal<String>) -> AnyView {
    view! {
        <label>{label}<input type="text" inputmode=keyboard autocomplete="off" node_ref=node prop:value=value /></label>
    }
    .into_any()
}

/// The text of an input, taken from the device in use.
fn filled(
    device: Memo<Option<Device>>,
    read: impl Fn(&Device) -> Option<String> + Send + Sync + 'static,
) -> Signal<String> {
    Signal::derive(move || device.read().as_ref().and_then(&read).unwrap_or_default())
}

/// A peak as the text of an input, rounded so that a scaled one has no long tail of digits.
fn editable(value: f64) -> String {
    ((value * 1e4).round() / 1e4).to_string()
}

impl FormInputs {
    /// The device that the form describes, or the message that says what is wrong with it.
    fn device(self, current: Option<Device>) -> Result<Device, String> {
        let text = |node: NodeRef<Input>| node.get().map(|input| input.value().trim().to_owned()).unwrap_or_default();
        // `Device::custom` refuses NaN with a message that names the field.
        let number = |node| text(node).parse().unwrap_or(f64::NAN);
        let mut peaks = Vec::new();
        for ((unit, _), nodes) in UNITS.into_iter().zip(self.peaks) {
            let given = PRECISIONS.into_iter().zip(nodes).filter(|(_, node)| !text(*node).is_empty());
            peaks.extend(given.map(|(precision, node)| (unit, precision, number(node))));
        }
        let typed =
            Device::custom(&text(self.name), number(self.bandwidth), &peaks).map_err(|error| error.to_string())?;
        // Under the same name it is the same device, so what the form does not ask for still holds.
        Ok(match current.filter(|current| current.name == typed.name) {
            Some(Device { vendor, sm_count, last_level_cache_bytes, link_gb_s, .. }) => {
                Device { vendor, sm_count, last_level_cache_bytes, link_gb_s, ..typed }
            }
            None => typed,
        })
    }
}
