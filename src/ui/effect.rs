use leptos::prelude::Effect;

/// `Effect::new`, compiled once instead of for every closure.
pub fn effect<T>(mut run: impl FnMut() -> T + 'static) {
    erased(Box::new(move || drop(run())));
}

fn erased(run: Box<dyn FnMut()>) {
    Effect::new(run);
}
