//! The message as SpEL sees it in a Spring app.

use std::borrow::Cow;
use std::collections::HashMap;

use ferroflow_message::{CONTENT_TYPE, Headers, Message, TYPES_HEADER, wire};
use indexmap::IndexMap;
use uuid::Uuid;

use crate::{Entries, Number, Value, json};

/// Spring fills these in from its consumer, of which a message here knows nothing.
pub(crate) const UNAVAILABLE: [&str; 4] =
    ["deliveryAttempt", "kafka_consumer", "kafka_groupId", "kafka_timestampType"];

/// Spring adds these to every message; [`implied`] gives their values.
const IMPLIED: [&str; 8] = [
    CONTENT_TYPE,
    "id",
    "timestamp",
    "kafka_receivedMessageKey",
    "kafka_receivedTimestamp",
    "kafka_receivedTopic",
    "kafka_receivedPartitionId",
    "kafka_offset",
];

/// These are text without an entry in the table of types.
const TRACING: [&str; 6] =
    ["b3", "traceparent", "X-B3-TraceId", "X-B3-SpanId", "X-B3-Sampled", "X-B3-Flags"];

pub(crate) fn payload(message: Message<'_>) -> Value<'_> {
    let Some(bytes) = message.payload else { return Value::Null };
    match is_textual(message.headers).then(|| json::utf8(bytes)) {
        Some(Ok(text)) => Value::Text(text.into()),
        _ => Value::Bytes(bytes.into()),
    }
}

fn is_textual(headers: Headers<'_>) -> bool {
    // Nearly every record has the quoted JSON type, and a search for words would show in a profile.
    headers.get(CONTENT_TYPE).is_none_or(|content_type| {
        let has = |word: &str| memchr::memmem::find(content_type, word.as_bytes()).is_some();
        content_type == br#""application/json""#
            || ["json", "text", "x-spring-tuple"].into_iter().any(has)
    })
}

pub(crate) fn get<'a>(message: Message<'a>, name: &str) -> Option<Value<'a>> {
    let headers = message.headers;
    let header = headers.iter().filter(|header| header.name == name.as_bytes()).last();
    let Some(header) = header.filter(|header| is_visible(header.name)) else {
        return implied(message, name);
    };
    let class = classes(headers, |typed| typed == name).pop().map(|(_, class)| class);
    Some(decode(name, header.value, class.as_deref()))
}

pub(crate) fn all(message: Message<'_>) -> Entries<'_> {
    let classes: HashMap<_, _> = classes(message.headers, |_| true).into_iter().collect();
    let mut all = IndexMap::new();
    for header in message.headers.iter().filter(|header| is_visible(header.name)) {
        let name = String::from_utf8_lossy(header.name);
        let value = decode(&name, header.value, classes.get(&name).map(|class| &**class));
        all.insert(name, value);
    }
    for name in IMPLIED {
        if let Some(value) = implied(message, name) {
            all.entry(name.into()).or_insert(value);
        }
    }
    all.into_iter().collect()
}

/// No header of the record can pose as its key or origin.
fn is_visible(name: &[u8]) -> bool {
    name != TYPES_HEADER.as_bytes()
        && name != b"kafka_offset"
        && !name.starts_with(b"kafka_received")
}

/// The Java classes of the wanted names. Like Spring, this ignores a broken table.
fn classes<'a>(
    headers: Headers<'a>,
    wanted: impl Fn(&str) -> bool,
) -> Vec<(Cow<'a, str>, Cow<'a, str>)> {
    let mut classes = Vec::new();
    let table = json::members(headers.get(TYPES_HEADER).unwrap_or_default(), |member| {
        if let Value::Text(class) = member.value
            && wanted(&member.name)
        {
            classes.push((member.name, class));
        }
    });
    if table.is_ok() { classes } else { Vec::new() }
}

/// A value that does not parse as its class stays bytes, as in Spring.
fn decode<'a>(name: &str, bytes: Option<&'a [u8]>, class: Option<&str>) -> Value<'a> {
    let Some(bytes) = bytes else { return Value::Null };
    let class = class.or(TRACING.contains(&name).then_some("java.lang.String"));
    let typed = class.and_then(|class| {
        if class == "java.lang.String" && !bytes.starts_with(b"\"") {
            return Some(Value::Text(String::from_utf8_lossy(bytes)));
        }
        let value = json::parse(bytes).ok()?;
        Some(match (class, &value) {
            ("java.util.UUID", _) => Value::Uuid(value.as_str()?.parse().ok()?),
            ("java.lang.Integer", Value::Number(n)) => {
                Value::Number(Number::Int(n.to_i64()?.try_into().ok()?))
            }
            ("java.lang.Long", Value::Number(n)) => Value::Number(Number::Long(n.to_i64()?)),
            ("java.lang.Double", _) => Value::Number(Number::Double(value.as_f64()?)),
            _ => {
                let trusted =
                    ["java.lang.", "java.util.", "java.net.", "org.springframework.util."];
                trusted.iter().any(|package| class.starts_with(package)).then_some(value)?
            }
        })
    });
    typed.unwrap_or(Value::Bytes(bytes.into()))
}

fn implied<'a>(message: Message<'a>, name: &str) -> Option<Value<'a>> {
    let origin = message.origin;
    Some(match name {
        CONTENT_TYPE => Value::Text("application/json".into()),
        "id" => Value::Uuid(id(message)),
        "timestamp" | "kafka_receivedTimestamp" => Value::Number(Number::Long(message.timestamp)),
        "kafka_receivedMessageKey" => Value::Bytes(message.key?.into()),
        "kafka_receivedTopic" => Value::Text(origin.topic?.into()),
        "kafka_receivedPartitionId" => {
            Value::Number(Number::Int(origin.topic.and(Some(origin.partition))?))
        }
        "kafka_offset" => Value::Number(Number::Long(origin.topic.and(Some(origin.offset))?)),
        _ => return None,
    })
}

/// Spring draws the id at random. Deriving it keeps it the same when a record is redelivered.
fn id(message: Message<'_>) -> Uuid {
    let mut record = Vec::new();
    wire::put_bytes(&mut record, message.origin.topic.map(str::as_bytes));
    wire::put_i64(&mut record, message.origin.partition.into());
    wire::put_message(&mut record, message);
    Uuid::new_v5(&Uuid::NAMESPACE_OID, &record)
}
