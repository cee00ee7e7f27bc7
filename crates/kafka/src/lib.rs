//! Kafka bindings, transactions and changelogs. No other crate knows rdkafka.
//!
//! Calls here block. They wait for a broker that is away, and give signs of life meanwhile
//! through the [`Cluster`]'s [`Watch`].

mod admin;
mod bootstrap;
mod cluster;
mod complaints;
mod consumer;
mod dead_letter;
mod detached;
mod error;
mod limits;
#[allow(unsafe_code, reason = "the boundary to librdkafka")]
mod native;
mod offsets;
mod postponed;
mod presence;
mod producer;
mod reader;
mod scan;
mod spring;
mod subscription;
mod topics;
mod window;

pub use admin::Admin;
pub use cluster::{Cluster, Watch};
pub use consumer::{Consumer, Owned, Polled};
pub use dead_letter::{DeadLetter, OpenedLetter};
pub use error::{Error, Result};
pub use native::TIMESTAMP_HEADER;
pub use presence::Presence;
pub use producer::Producer;
pub use scan::Scan;
pub use spring::{
    BINDER, Binder, DeadLetterOptions, InputBinding, KafkaOptions, OutputBinding, Retry, Start,
    Subscription, TopicOptions, unsupported,
};
pub use topics::{Topic, TopicKind, check_topic_name};
