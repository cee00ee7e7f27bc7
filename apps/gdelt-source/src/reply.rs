//! Finding the articles in a reply.

use ferroflow_app::json;

/// The array of articles, byte for byte, in a reply or a bare array. `None` if the reply is `{}`.
pub fn articles(reply: &[u8]) -> Result<Option<&[u8]>, String> {
    let reply = reply.strip_prefix("\u{feff}".as_bytes()).unwrap_or(reply).trim_ascii();
    if reply.starts_with(b"[") {
        return json::parse(reply).map(|_| Some(reply)).map_err(|error| error.to_string());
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
        Some(array @ [b'[', ..]) => Ok(Some(array)),
        None if is_empty => Ok(None),
        _ => Err("it has no array of `articles`".into()),
    }
}
