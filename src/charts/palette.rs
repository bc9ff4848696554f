//! Colours. Each follows from a name alone, so a category looks the same in every chart and every report.

use crate::report::{Cause, Phase, RankPart, Segment, SegmentKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rgb(pub u8, pub u8, pub u8);

impl Rgb {
    pub const WHITE: Self = Self(255, 255, 255);

    pub const fn hex(code: u32) -> Self {
        Self((code >> 16) as u8, (code >> 8) as u8, code as u8)
    }

    pub fn css(self) -> String {
        format!("#{:02x}{:02x}{:02x}", self.0, self.1, self.2)
    }

    /// Moves `amount` 255ths of the way to `other`.
    pub fn mix(self, other: Self, amount: u8) -> Self {
        let amount = u32::from(amount);
        let channel = |from: u8, to: u8| ((u32::from(from) * (255 - amount) + u32::from(to) * amount) / 255) as u8;
        Self(channel(self.0, other.0), channel(self.1, other.1), channel(self.2, other.2))
    }
}

/// Categories that often share a trace are far apart in hue; a backward pass is a darker shade of its forward pass.
const CATEGORIES: [(&str, u32); 25] = [
    ("GEMM", 0x2f6fde),
    ("GroupedGEMM_fwd", 0x55b1e8),
    ("GroupedGEMM_bwd", 0x23598c),
    ("CONV_fwd", 0x14a5b8),
    ("CONV_bwd", 0x0c6673),
    ("SDPA_fwd", 0x9257db),
    ("SDPA_bwd", 0x5e3399),
    ("InferenceAttention", 0xa86fe0),
    ("NORM_fwd", 0x2fa862),
    ("NORM_bwd", 0x1b6b3d),
    ("RMSNorm", 0x5cb85a),
    ("elementwise", 0xf08a24),
    ("reduce", 0xd9b310),
    ("multi_tensor_apply", 0x8fa31e),
    ("triton", 0xe0559b),
    ("MoE_fused", 0xdb4444),
    ("MoE_unfused", 0xa32e3f),
    ("MoE_aux", 0xf08c85),
    ("MoE_comm_fwd", 0xc2703d),
    ("MoE_comm_bwd", 0x85451e),
    ("RoPE_fwd", 0x35c2a1),
    ("RoPE_bwd", 0x1d806a),
    ("GroupQuant", 0x7c86e8),
    ("CustomCollective", 0x4f7f96),
    ("other", 0xa68467),
];

/// One colour of the palette in both themes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Themed {
    pub light: Rgb,
    pub dark: Rgb,
}

impl Themed {
    pub fn new(colour: impl Fn(Theme) -> Rgb) -> Self {
        Self { light: colour(Theme::Light), dark: colour(Theme::Dark) }
    }

    /// The colour of a part of a stacked bar.
    pub fn segment(kind: SegmentKind, label: &str) -> Self {
        Self::new(|theme| segment_of(kind, label, theme))
    }

    /// For the `style` of an element of class `tint`. The style sheet picks one of the two.
    pub fn style(self) -> String {
        format!("--light:{};--dark:{}", self.light.css(), self.dark.css())
    }

    pub fn category(name: &str) -> Self {
        Self::new(|theme| category(name, theme))
    }
}

/// For the rarer categories.
const SPARE: [u32; 6] = [0xc04fc4, 0x6f9440, 0xcf6679, 0x4a56b0, 0xb08900, 0x3d9991];

pub fn category(name: &str, theme: Theme) -> Rgb {
    let listed = CATEGORIES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let spare = || SPARE[name.bytes().fold(0, |sum, byte| (sum + usize::from(byte)) % SPARE.len())];
    themed(listed.map_or_else(spare, |&(_, code)| code), theme)
}

/// The colour of a part of the stacked bar.
pub fn segment(segment: &Segment, theme: Theme) -> Rgb {
    segment_of(segment.kind, &segment.label, theme)
}

/// Like [`segment`], from its kind and label alone. Everything that is not computation is grey.
pub fn segment_of(kind: SegmentKind, label: &str, theme: Theme) -> Rgb {
    let (light, dark) = match kind {
        SegmentKind::Category => return category(label, theme),
        SegmentKind::Communication => (0x59626f, 0xb4bcc8),
        SegmentKind::Copies => (0x959daa, 0x7d8694),
        SegmentKind::Idle => (0xd3d8df, 0x454d59),
    };
    Rgb::hex(if theme == Theme::Light { light } else { dark })
}

/// The colour of a part of a rank's time. Waiting is the one to catch the eye.
pub fn rank_part(part: RankPart, theme: Theme) -> Rgb {
    match part {
        RankPart::Computation => themed(0x3f83c9, theme),
        RankPart::Communication => segment_of(SegmentKind::Communication, "", theme),
        RankPart::Waiting => themed(0xd6524a, theme),
        RankPart::Copies => segment_of(SegmentKind::Copies, "", theme),
        RankPart::Idle => segment_of(SegmentKind::Idle, "", theme),
    }
}

/// The colour of the host's time.
pub fn host(theme: Theme) -> Rgb {
    idle_cause(Cause::Python, theme)
}

/// The colour of a step or a layer among others like it.
pub fn step(stands_out: bool, theme: Theme) -> Rgb {
    rank_part(if stands_out { RankPart::Waiting } else { RankPart::Computation }, theme)
}

pub fn serving_phase(phase: Phase, theme: Theme) -> Rgb {
    let code = match phase {
        Phase::Decode => 0x3f83c9,
        Phase::Prefill => 0xe0a526,
        Phase::Mixed => 0x3da36b,
        Phase::Draft => 0x9468cc,
    };
    themed(code, theme)
}

pub struct EfficiencyBand {
    pub from_percent: f64,
    pub label: &'static str,
    code: u32,
}

/// From red to blue, which colour-blind readers can also tell apart. White text is legible on each, in both themes.
pub const EFFICIENCY_BANDS: [EfficiencyBand; 4] = [
    EfficiencyBand { from_percent: 0.0, label: "Under 25% of its roof", code: 0xb93a32 },
    EfficiencyBand { from_percent: 25.0, label: "25 to 50%", code: 0xad6a10 },
    EfficiencyBand { from_percent: 50.0, label: "50 to 70%", code: 0x1f8290 },
    EfficiencyBand { from_percent: 70.0, label: "70% or more", code: 0x2a5db8 },
];

pub fn efficiency(percent: Option<f64>) -> Rgb {
    let band = percent.and_then(|percent| EFFICIENCY_BANDS.iter().rfind(|band| percent >= band.from_percent));
    Rgb::hex(band.map_or(0x6b7482, |band| band.code))
}

pub fn idle_cause(cause: Cause, theme: Theme) -> Rgb {
    let code = match cause {
        Cause::Launch => 0x3f83c9,
        Cause::Python => 0xe0a526,
        Cause::Synchronisation => 0xd6524a,
        Cause::DataLoading => 0x3da36b,
        Cause::Allocation => 0x9468cc,
        Cause::Loading => 0xb0507f,
        Cause::Compilation => 0xd4659f,
        Cause::Transfer => 0x21a6ad,
        Cause::Profiler => 0xa68467,
        Cause::Queued => 0x8fa31e,
        Cause::Unrecorded => 0x6b7482,
        Cause::Unknown => 0x9aa2ae,
    };
    themed(code, theme)
}

/// The dark shades need lifting to stand out on a dark page.
fn themed(code: u32, theme: Theme) -> Rgb {
    match theme {
        Theme::Light => Rgb::hex(code),
        Theme::Dark => Rgb::hex(code).mix(Rgb::WHITE, 36),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn listed_categories_never_share_a_colour() {
        for theme in [Theme::Light, Theme::Dark] {
            let colours: BTreeSet<_> = CATEGORIES.iter().map(|(name, _)| category(name, theme).css()).collect();
            assert_eq!(colours.len(), CATEGORIES.len());
        }
    }

    #[test]
    fn a_segment_has_the_colour_of_its_category() {
        let gemm = Segment { kind: SegmentKind::Category, label: "GEMM".to_owned(), time_ms: 1.0, percent: 100.0 };
        assert_eq!(segment(&gemm, Theme::Light).css(), "#2f6fde");
        assert_eq!(segment(&gemm, Theme::Dark), category("gemm", Theme::Dark));
    }
}
