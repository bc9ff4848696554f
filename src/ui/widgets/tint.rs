//! Swatches and meters in the colours of the charts.

use leptos::prelude::*;

use crate::charts::palette::Themed;
use crate::report::SegmentKind;

/// A colour of the palette in both themes. The style sheet picks one, so a change of theme rebuilds nothing.
#[derive(Clone, Copy)]
pub struct Tint(pub Themed);

impl Tint {
    pub fn category(name: &str) -> Self {
        Self(Themed::category(name))
    }

    /// The colour of a part of a stacked bar.
    pub fn segment(kind: SegmentKind, label: &str) -> Self {
        Self(Themed::segment(kind, label))
    }

    /// For the `style` of an element of class `tint`.
    pub fn style(self) -> String {
        self.0.style()
    }

    /// A swatch followed by a name.
    pub fn label(self, name: &str) -> AnyView {
        view! { <span class="swatch tint" style=self.style()>{name.to_owned()}</span> }.into_any()
    }

    /// A bar filled to `percent`, followed by the text that says the same.
    pub fn meter(self, percent: f64, text: String) -> AnyView {
        let style = format!("{};--fill:{:.2}%", self.style(), percent.clamp(0.0, 100.0));
        view! { <span class="meter tint" style=style><span>{text}</span></span> }.into_any()
    }
}
