//! The entry point of the page and of its workers, which share one module.

/// It is faster than the standard allocator of wasm.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

fn main() {
    match web_sys::window() {
        Some(_) => ridgepoint::ui::mount(),
        None => ridgepoint::worker::run(),
    }
}
