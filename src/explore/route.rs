//! The view and the selection, as the fragment of a URL. `docs/exploring.md` lists the parameters.

use super::flame::Grouping;
use super::focus::{Focus, Key};
use super::timeline::LanePoint;
use crate::report::{Filter, FilterKind, FindingRef, Tier};
use crate::trace::Interval;

const VERSION: &str = "v=1";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Report,
    Timeline,
    Operations,
    Kernels,
    Flame,
    Memory,
}

impl View {
    pub const ALL: [Self; 6] =
        [Self::Report, Self::Timeline, Self::Operations, Self::Kernels, Self::Flame, Self::Memory];

    /// The view's name in a URL.
    fn key(self) -> &'static str {
        match self {
            Self::Report => "report",
            Self::Timeline => "timeline",
            Self::Operations => "operations",
            Self::Kernels => "kernels",
            Self::Flame => "flame",
            Self::Memory => "memory",
        }
    }
}

/// Everything about the page that a link restores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    pub view: View,
    /// An index into the report's GPUs.
    pub gpu: Option<usize>,
    /// The range that is analysed, unless it is the whole window.
    pub range: Option<Interval>,
    /// The phase or named range that the report is narrowed to.
    pub filter: Option<Filter>,
    pub focus: Option<Focus>,
    /// The range that the timeline shows.
    pub zoom: Option<Interval>,
    /// The event whose details are open.
    pub event: Option<LanePoint>,
    /// The id of the section or card of the report that a link leads to.
    pub part: Option<String>,
}

impl Route {
    /// What a fragment that is only the id of a part stands for.
    pub fn of_part(id: &str) -> Self {
        Self { part: (!id.is_empty()).then(|| id.to_owned()), ..Self::default() }
    }

    /// The route as a fragment, without the `#`.
    pub fn fragment(&self) -> String {
        if let Some(part) = &self.part
            && *self == Self::of_part(part)
        {
            return percent_encode(part);
        }
        let pair = |range: Interval| format!("{},{}", range.start, range.end);
        let parameters = [
            ("view", Some(self.view.key().to_owned())),
            ("gpu", self.gpu.map(|gpu| gpu.to_string())),
            ("range", self.range.map(pair)),
            ("filter", self.filter.as_ref().map(|it| format!("{}:{}", it.kind.name(), percent_encode(&it.name)))),
            ("select", self.focus.as_ref().map(format_focus)),
            ("zoom", self.zoom.map(pair)),
            ("event", self.event.map(|point| format!("{},{}", point.lane, point.time))),
            ("at", self.part.as_deref().map(percent_encode)),
        ];
        let mut fragment = VERSION.to_owned();
        for (name, value) in parameters {
            if let Some(value) = value {
                fragment += &format!("&{name}={value}");
            }
        }
        fragment
    }

    /// Reads a fragment, and leaves out the parameters that it cannot read. Returns `None` for a fragment that is not a
    /// route, such as the name of a section.
    pub fn parse(fragment: &str) -> Option<Self> {
        let mut parts = fragment.split('&');
        if parts.next() != Some(VERSION) {
            return None;
        }
        let value = |name: &str| parts.clone().find_map(|part| part.strip_prefix(name)?.strip_prefix('='));
        let pair = |name: &str| {
            let (first, second) = value(name)?.split_once(',')?;
            Some((first.parse::<i64>().ok()?, second.parse::<i64>().ok()?))
        };
        let interval =
            |name: &str| pair(name).filter(|(start, end)| start < end).map(|(start, end)| Interval { start, end });
        Some(Self {
            view: View::ALL.into_iter().find(|view| Some(view.key()) == value("view")).unwrap_or_default(),
            gpu: value("gpu").and_then(|gpu| gpu.parse().ok()),
            range: interval("range"),
            filter: value("filter").and_then(parse_filter),
            focus: value("select").and_then(parse_focus),
            zoom: interval("zoom"),
            event: pair("event").and_then(|(lane, time)| Some(LanePoint { lane: lane.try_into().ok()?, time })),
            part: value("at").and_then(percent_decode),
        })
    }
}

fn parse_filter(text: &str) -> Option<Filter> {
    let (kind, name) = text.split_once(':')?;
    let kind = [FilterKind::Phase, FilterKind::Range].into_iter().find(|known| known.name() == kind)?;
    Some(Filter { kind, name: percent_decode(name)? })
}

fn format_focus(focus: &Focus) -> String {
    let hex = |key: &Key| format!("{:x}", key.0);
    let (kind, value) = match focus {
        Focus::Operation(key) => ("op", hex(key)),
        Focus::Kernel(key) => ("kernel", hex(key)),
        Focus::Finding(at, None) => (at.tier.name(), at.rank.to_string()),
        Focus::Finding(at, Some(key)) => (at.tier.name(), format!("{}:{}", at.rank, hex(key))),
        Focus::Category(name) => ("category", percent_encode(name)),
        Focus::Communication => ("communication", String::new()),
        Focus::Copies => ("copies", String::new()),
        Focus::Analysed => ("analysed", String::new()),
        Focus::Idle(cause) => ("idle", cause.map(|cause| cause.to_string()).unwrap_or_default()),
        Focus::Frame(Grouping::Modules, key) => ("module", hex(key)),
        Focus::Frame(Grouping::Lines, key) => ("line", hex(key)),
        Focus::Search(text) => ("search", percent_encode(text)),
    };
    if value.is_empty() { kind.to_owned() } else { format!("{kind}:{value}") }
}

fn parse_focus(text: &str) -> Option<Focus> {
    let (kind, value) = text.split_once(':').unwrap_or((text, ""));
    let key_in = |hex: &str| u64::from_str_radix(hex, 16).ok().map(Key);
    let key = || key_in(value);
    let finding = |tier| {
        let (rank, hex) = value.split_once(':').unwrap_or((value, ""));
        Some(Focus::Finding(FindingRef { tier, rank: rank.parse().ok()? }, key_in(hex)))
    };
    match kind {
        "op" => key().map(Focus::Operation),
        "kernel" => key().map(Focus::Kernel),
        "compute" => finding(Tier::Compute),
        "fusion" => finding(Tier::Fusion),
        "category" => percent_decode(value).map(Focus::Category),
        "communication" => Some(Focus::Communication),
        "copies" => Some(Focus::Copies),
        "analysed" => Some(Focus::Analysed),
        "idle" if value.is_empty() => Some(Focus::Idle(None)),
        "idle" => serde_json::from_value(percent_decode(value)?.into()).ok().map(|cause| Focus::Idle(Some(cause))),
        "module" => Some(Focus::Frame(Grouping::Modules, key()?)),
        "line" => Some(Focus::Frame(Grouping::Lines, key()?)),
        "search" => percent_decode(value).map(Focus::Search),
        _ => None,
    }
}

fn percent_encode(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:".contains(&byte);
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

fn percent_decode(text: &str) -> Option<String> {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (code, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes).ok()
}
