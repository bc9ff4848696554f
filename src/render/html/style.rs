//! The page's own style sheets, as the text of one.

macro_rules! sheets {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../style/", $name, ".css"))),*) };
}

/// Those of `style/main.css` that a report uses, in its order.
const SHEETS: &str = sheets!(
    "tokens",
    "base",
    "widgets",
    "tables",
    "frame",
    "result",
    "roofline",
    "findings",
    "explore",
    "lever",
    "bar-table",
    "comparison",
    "kernels",
    "step",
    "share"
);

/// The page sets its theme by script. The file has none, so it gets the dark rules again under a media query.
pub fn style() -> String {
    let dark = SHEETS.replace(r#"[data-theme="dark"]"#, "[data-saved]");
    format!("{SHEETS}\n@media (prefers-color-scheme: dark) {{\n{dark}}}\n")
}
