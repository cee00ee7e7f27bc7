//! Finding the articles in a reply.

use ferroflow_app::{json, without_byte_order_mark};

use crate::repair::repair;

/// A reply without a byte order mark or white space around it.
pub fn trimmed(reply: &[u8]) -> &[u8] {
    without_byte_order_mark(reply).trim_ascii()
}

/// The array of articles in a reply or a bare array: byte for byte, unless it had to be mended.
/// `None` if the reply is `{}`.
pub fn articles(reply: &[u8]) -> Result<Option<Vec<u8>>, String> {
    let reply = trimmed(reply);
    find(reply).or_else(|fault| {
        find(repair(&String::from_utf8_lossy(reply)).as_bytes()).map_err(|_| fault)
    })
}

fn find(reply: &[u8]) -> Result<Option<Vec<u8>>, String> {
    if reply.starts_with(b"[") {
        return json::parse(reply).map(|_| Some(reply.into())).map_err(|error| error.to_string());
    }
    let (mut found, mut is_empty) = (None, true);
    let note = |member: json::Member<'_>| {
        is_empty = false;
        if member.name == "articles" {
            found = Some(&reply[member.span]);
        }
    };
    json::members(reply, note).map_err(|error| error.to_string())?;
    match found {
        Some(array @ [b'[', ..]) => Ok(Some(array.into())),
        None if is_empty => Ok(None),
        _ => Err("it has no array of `articles`".into()),
    }
}
