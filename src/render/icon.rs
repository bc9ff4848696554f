//! The icons of the page and the HTML file.

/// Line drawings on a 16 by 16 grid. They decorate text and are hidden from screen readers.
#[derive(Clone, Copy)]
pub enum Icon {
    Chevron,
    Close,
    Copy,
    Download,
    Info,
    Lock,
    Moon,
    Open,
    Skipped,
    Sun,
    Swap,
    Tick,
    Warning,
}

impl Icon {
    pub fn path(self) -> &'static str {
        match self {
            Self::Chevron => "M6 4l4 4-4 4",
            Self::Close => "M4 4l8 8M12 4l-8 8",
            Self::Copy => "M6 6h7.5v7.5H6zM10 3.5v-1H2.5V10h1",
            Self::Download => "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
            Self::Info => "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 7.5V11M8 5v.1",
            Self::Lock => "M3.5 7.5h9v6h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
            Self::Moon => "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7",
            Self::Open => "M4 1.5h5L12.5 5v9.5h-9v-13zM9 1.5V5h3.5M5.5 12 8 8.5h2.5",
            Self::Skipped => "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M5.5 8h5",
            Self::Sun => {
                "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1\
                 M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7"
            }
            Self::Swap => "M2.5 5h11l-3-3M13.5 11h-11l3 3",
            Self::Tick => "M3 8.5 6.5 12 13 4.5",
            Self::Warning => "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
        }
    }
}
