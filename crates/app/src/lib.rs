//! What an app is written against.
//!
//! An app is an options struct and a function, in one of four shapes: [`Source`],
//! [`Processor`], [`KeyedProcessor`] or [`Sink`]. It never sees the Kafka client or the clock.

mod definition;
mod error;
mod event_time;
mod keyed;
mod meters;
mod poller;
mod processor;
mod source;
mod text;

pub use definition::{App, Build, Shape};
pub use error::{Error, Result};
pub use event_time::EventTime;
pub use ferroflow_expression::{Expression, Value, json};
pub use ferroflow_message::{
    Batch, CONTENT_TYPE, Declarations, Header, Headers, HeadersBuf, JavaType, Message, Millis,
    Origin, TYPES_HEADER, wire,
};
pub use ferroflow_properties::value;
pub use ferroflow_state::{Digest, KeyState};
pub use keyed::{KeyedProcessor, Route, StateOptions, StateSpec, Timers};
pub use meters::{Counter, Gauge, Meters, escape_label};
pub use poller::{Poll, Poller, Polling, Then};
pub use processor::{Lookahead, Outcome, Output, Processor, Sink, Wait};
pub use source::{Cursor, Inlet, Refused, Running, Source, Submission};
pub use text::{excerpt, push_printable, saved_text, without_byte_order_mark};
