//! What surrounds every page: opening files, progress and refusals.

mod alert;
mod compare_with;
mod drop_zone;
mod loading;
mod open_files;
mod open_trace;
mod top_bar;

pub use alert::Alert;
pub use compare_with::{SecondTrace, WaitingTrace};
pub use drop_zone::DropZone;
pub use loading::Loading;
pub use open_files::OpenFiles;
pub use open_trace::browse;
pub use top_bar::TopBar;
