//! The verdict and the stacked bar, with the scorecard on the page and five figures in the Markdown.

use super::{Chapter, Content, Frame, Position, Section};
use crate::render::blocks::{Block, Custom};
use crate::report::Report;

pub const SECTION: Section = Section {
    id: "summary",
    title: "Summary",
    chapter: Some(Chapter { heading: "Executive Summary", position: Position::Opening }),
    build,
};

fn build(_: &Report) -> Option<Content> {
    Some(Content::new(vec![Block::Custom(Custom::Summary)]).with_frame(Frame::OwnPanel))
}
