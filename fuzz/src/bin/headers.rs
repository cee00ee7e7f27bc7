//! The input is read twice: as the names and values of headers, and as a stored message.
#![no_main]

use std::collections::BTreeMap;

use ferroflow_fuzz::{MIB, field, headers, within_memory};
use ferroflow_message::wire::{self, Reader};
use ferroflow_message::{Declarations, Headers, HeadersBuf, JavaType, Message, TYPES_HEADER};

libfuzzer_sys::fuzz_target!(|input: &[u8]| within_memory(MIB, input, check));

fn check(input: &[u8]) {
    let built = headers(input);
    let headers = built.as_headers();
    let mut copy = HeadersBuf::default();
    headers.iter().for_each(|header| copy.push(header));
    assert_eq!(copy, built);
    let message = Message { headers, key: Some(field(input).0), ..Message::default() };
    assert_eq!(Reader(&stored(message)).message(), Some(message));
    inheriting_keeps_the_rest(headers);

    let mut reader = Reader(input);
    if let Some(message) = reader.message() {
        assert_eq!([&stored(message), reader.0].concat(), input);
        inheriting_keeps_the_rest(message.headers);
    }

    let (name, text) = field(input);
    if let (Ok(name), Ok(text)) = (str::from_utf8(name), str::from_utf8(text)) {
        let written = HeadersBuf::of_texts(&[(name, text)]);
        assert_eq!(written.as_headers().text(name).unwrap(), text);
        // A header's text is what stands between its quotes, or else all of it.
        if let Some(read) = headers.text(name) {
            let raw = str::from_utf8(headers.get(name).unwrap()).unwrap();
            match serde_json::from_str::<String>(raw) {
                Ok(unquoted) if raw.trim() == raw => assert_eq!(read, unquoted),
                _ => assert!(read == raw || format!("\"{read}\"") == raw),
            }
        }
    }
}

fn stored(message: Message<'_>) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_message(&mut out, message);
    out
}

fn inheriting_keeps_the_rest(inherited: Headers<'_>) {
    let mut declarations = Declarations::new([("count", JavaType::Long)]);
    let mut out = HeadersBuf::default();
    // What is remembered from one record must not reach the next.
    for inherited in [inherited, inherited, Headers::default(), inherited] {
        declarations.inherit(inherited, &mut out);
        let not_table = |name: &[u8]| name != TYPES_HEADER.as_bytes();
        let kept = inherited.iter().filter(|it| not_table(it.name) && it.name != b"count");
        assert!(out.as_headers().iter().filter(|it| not_table(it.name)).eq(kept));
        let mut types = java_types(inherited);
        types.insert("count".into(), "java.lang.Long".into());
        assert_eq!(java_types(out.as_headers()), types);
    }
}

fn java_types(headers: Headers<'_>) -> BTreeMap<String, String> {
    serde_json::from_slice(headers.get(TYPES_HEADER).unwrap_or_default()).unwrap_or_default()
}
