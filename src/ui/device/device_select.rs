//! The list of devices whose peaks can be used.

use leptos::prelude::*;

use crate::hardware::{self, Device, ProductLine};
use crate::ui::workspace::Workspace;

pub const SELECT_ID: &str = "device";
// Values of the two options that are not in the catalogue.
const DETECTED: &str = "detected";
const CUSTOM: &str = "custom";

#[component]
pub fn DeviceSelect() -> AnyView {
    let workspace = Workspace::get();
    let chosen = Memo::new(move |_| workspace.options.read().device.clone());
    // The last device described stays on offer, so that a look at another does not lose it.
    let described = Memo::new(move |last: Option<&[Option<Device>; 2]>| {
        let mut of_each_trace = last.cloned().unwrap_or_default();
        if let Some(device) = chosen.get().filter(|device| device.id.is_none()) {
            of_each_trace[usize::from(workspace.is_swapped.get_untracked())] = Some(device);
        }
        of_each_trace
    });
    let custom = Memo::new(move |_| described.read()[usize::from(workspace.is_swapped.get())].clone());
    let value = move || chosen.get().map_or(DETECTED.into(), |device| device.id.unwrap_or(CUSTOM.into()));
    let choose = move |event| {
        let device = match event_target_value(&event).as_str() {
            CUSTOM => custom.get(),
            id => hardware::find(id).cloned(),
        };
        workspace.choose(|options| options.device = device);
    };
    let detected = move || {
        let name = workspace.shown.read().as_ref().and_then(|shown| shown.detected.clone());
        name.map_or("Not recognised".into(), |name| format!("{name} (detected)"))
    };
    view! {
        <div class="field">
            <label for=SELECT_ID>"Device"</label>
            <select id=SELECT_ID prop:value=value on:change=choose>
                <option value=DETECTED>{detected}</option>
                <option value=CUSTOM hidden=move || custom.read().is_none() disabled=move || custom.read().is_none()>
                    {move || custom.get().map(|device| format!("{} (your peaks)", device.name))}
                </option>
                {catalogue_options(None)}
            </select>
        </div>
    }
    .into_any()
}

/// An option for each built-in device, by product line.
pub fn catalogue_options(selected_id: Option<&str>) -> AnyView {
    let option = |device: &Device| {
        view! { <option value=device.id.clone() selected={device.id.as_deref() == selected_id}>{device.name.clone()}</option> }
    };
    let group = |line: ProductLine| {
        view! { <optgroup label=line.name()>{line.devices().into_iter().map(option).collect_view()}</optgroup> }
    };
    ProductLine::ALL.into_iter().map(group).collect_view().into_any()
}
