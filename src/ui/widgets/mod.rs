//! Small parts that know nothing of where they are used.

mod copy_button;
mod disclosure;
mod facts;
mod icon;
mod snippet;
mod table;
mod text;
mod tint;

pub use copy_button::{Clip, CopyButton};
pub use disclosure::Disclosure;
pub use facts::facts;
pub use icon::Icon;
pub use snippet::{snippet, with_quiet_comments};
pub use table::{Column, PagedTable, Sort, table};
pub use text::{Tone, badge, badges, code, markup, plain, prose, stake, two_lines};
pub use tint::Tint;
