//! Listing a dead-letter topic.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::ControlFlow;

use ferroflow_app::{Error, HeadersBuf, Message};
use ferroflow_kafka::{Cluster, KafkaOptions, OpenedLetter};
use ferroflow_properties::Properties;
use serde_json::{Value, json};

use crate::halt::{Halt, Result};
use crate::health::Health;
use crate::logging::Logging;
use crate::plan::replay_group;

/// Prints one line of JSON for each letter.
pub fn list(properties: &Properties, topic: &str) -> Result<()> {
    Logging::read(properties)?.start();
    let cluster =
        Cluster::new(KafkaOptions::read(properties, false)?.binder, Health::new().pulse())?;
    cluster.wait_for_broker()?;
    let group = replay_group(topic);
    let replayed = cluster
        .group_offsets(&group, topic)?
        .ok_or_else(|| Halt::Fatal(format!("there is no topic {topic:?}")))?;
    let (mut stdout, mut written) = (std::io::stdout().lock(), Ok(()));
    cluster.scan(
        &group,
        topic,
        &replayed.keys().map(|partition| (*partition, 0)).collect(),
        |letter| {
            written = writeln!(stdout, "{}", describe(letter, &replayed));
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    )?;
    Ok(written.map_err(Error::of_output)?)
}

fn describe(letter: Message<'_>, replayed: &BTreeMap<i32, i64>) -> Value {
    let mut headers = HeadersBuf::default();
    let OpenedLetter { original, step, reason, is_stub, .. } =
        OpenedLetter::of(letter, &mut headers);
    let (place, origin) = (letter.origin, original.origin);
    json!({
        "partition": place.partition,
        "offset": place.offset,
        "replayed": replayed.get(&place.partition).is_some_and(|next| place.offset < *next),
        "step": step,
        "reason": reason,
        "origin": {"topic": origin.topic, "partition": origin.partition, "offset": origin.offset, "timestamp": original.timestamp},
        "stub": is_stub,
        "key": original.key.map(String::from_utf8_lossy),
        "payload": original.payload.map(String::from_utf8_lossy),
    })
}
