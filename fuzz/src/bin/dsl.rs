//! The input is a stream definition.
#![no_main]

use ferroflow_dsl::{Stream, parse, point_at};
use ferroflow_fuzz::{MIB, within_memory};

libfuzzer_sys::fuzz_target!(|input: &[u8]| within_memory(MIB, input, check));

fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    match parse(text, None) {
        Ok(stream) => positions_hold(text, &stream),
        Err(error) => {
            assert!(text.is_char_boundary(error.position));
            assert!(!error.to_string().contains(char::is_control));
            let shown = point_at(text, error.position);
            let (line, caret) = shown.split_once('\n').unwrap();
            assert!(line.chars().count() <= 106 && !line.contains(char::is_control));
            assert_eq!(caret.trim_start_matches(' '), "^");
        }
    }

    let quoted = parse(&format!("a --k='{}' | b", text.replace('\'', "''")), None).unwrap();
    assert_eq!(quoted.apps[0].options[0].value, text);

    if !text.contains('§') {
        let shown = point_at(&format!("{text} --password=§"), text.len());
        assert!(!shown.contains('§'), "a secret is shown: {shown}");
    }
}

fn positions_hold(text: &str, stream: &Stream) {
    assert!(!stream.apps.is_empty());
    for (index, app) in stream.apps.iter().enumerate() {
        let at = &text[app.position..];
        assert!(at.starts_with(&app.name) || app.name == "bridge" && at.starts_with('>'));
        assert!(stream.apps[..index].iter().all(|earlier| earlier.label != app.label));
        for option in &app.options {
            assert!(text[option.position..].starts_with(&format!("--{}=", option.name)));
        }
    }
    for destination in stream.source.iter().chain(&stream.sink) {
        assert!(text[destination.position..].starts_with(&destination.name));
    }
}
