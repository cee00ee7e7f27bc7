//! Which cells a time counts in.

use std::time::Duration;

use ferroflow_app::{Error, Millis, Result};

use crate::options::{Options, OutputMode};

/// Each record changes a cell for each window that it lies in, and all that one commit changes
/// is in memory.
const MAX_OVERLAP: Millis = 100;

#[derive(Clone, Copy)]
pub enum Windows {
    /// Tumbling, if the slide is the length. A cell is a window, and its slot is its start.
    Fixed { length: Millis, slide: Millis },
    /// Time is cut into pieces one gap long, so that all records of a piece share a session. A cell
    /// is a piece, and its slot is its number. When it closes, it joins the next if they overlap.
    Sessions { gap: Millis },
}

/// A cell's slot, and the span that a record adds to it.
pub type Place = (i64, Millis, Millis);

impl Windows {
    pub fn new(options: &Options) -> Result<Self> {
        let millis = |duration: Option<Duration>| duration.map(|it| it.as_millis() as Millis);
        let given = [options.window, options.slide, options.session_gap].map(millis);
        let refusal = match given {
            _ if given.contains(&Some(0)) => "`window`, `slide` and `session-gap` are at least 1ms",
            [Some(length), Some(slide), None] if slide > length => {
                "`slide` is longer than `window`, so some records would count nowhere"
            }
            [Some(length), Some(slide), None] if length > slide * MAX_OVERLAP => {
                "`window` may be at most 100 times `slide`"
            }
            [Some(length), slide, None] => {
                return Ok(Self::Fixed { length, slide: slide.unwrap_or(length) });
            }
            [None, None, Some(_)] if options.output_mode == OutputMode::Update => {
                "a session's start and end change as it grows, so `session-gap` needs output-mode=append"
            }
            [None, None, Some(gap)] => return Ok(Self::Sessions { gap }),
            _ => "give a `window`, with or without a `slide`, or else a `session-gap`",
        };
        Err(Error::fatal(refusal))
    }

    /// Earliest first.
    pub fn places(self, time: Millis) -> impl Iterator<Item = Place> {
        let (first, step, length) = match self {
            Self::Fixed { length, slide } => {
                ((time - length).div_euclid(slide) * slide + slide, slide, length)
            }
            Self::Sessions { gap } => (time, gap, gap),
        };
        (first..=time)
            .step_by(step as usize)
            .map(move |start| (self.slot(start), start, start + length))
    }

    fn slot(self, start: Millis) -> i64 {
        match self {
            Self::Fixed { .. } => start,
            Self::Sessions { gap } => start.div_euclid(gap),
        }
    }

    /// Whether a record at `time` would count in something that has closed by `watermark`.
    pub fn has_closed(self, time: Millis, watermark: Millis) -> bool {
        match self {
            Self::Fixed { .. } => {
                self.places(time).next().is_some_and(|(.., end)| end <= watermark)
            }
            // It might belong to a session that has been sent.
            Self::Sessions { .. } => time < watermark,
        }
    }

    /// The slot in which a session that has come as far as `end` could go on.
    pub fn sequel(self, end: Millis) -> Option<i64> {
        matches!(self, Self::Sessions { .. }).then(|| self.slot(end))
    }

    /// Stored state is refused under another rule, so this text must not change.
    pub fn rule(self) -> String {
        match self {
            Self::Fixed { length, slide } => format!("window={length}ms slide={slide}ms"),
            Self::Sessions { gap } => format!("session-gap={gap}ms"),
        }
    }
}
