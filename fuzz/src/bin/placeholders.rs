//! The input is lines of `key=value`. They come as overrides, which can name no file to be read.
#![no_main]

use std::sync::LazyLock;

use ferroflow_fuzz::{MIB, within_memory};
use ferroflow_properties::{Launch, Properties};

static BASE: LazyLock<Properties> = LazyLock::new(|| {
    let env = vec![("MY_NAME".into(), "${a:b}".into())];
    Properties::load(&Launch { env, ..Launch::of_args(&["--password=§", "--flag"]) }).unwrap()
});

// Placeholders may expand to 8 MiB, which is copied a few times.
libfuzzer_sys::fuzz_target!(|input: &[u8]| within_memory(64 * MIB, input, check));

fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let lines = text.lines().map(|line| line.split_once('=').unwrap_or(("a", line)));
    let pairs = Vec::from_iter(lines.map(|(key, value)| (key.to_owned(), value.to_owned())));
    let Some((key, value)) = pairs.last() else { return };
    let properties = BASE.with_overrides(&pairs);

    let expanded = properties.get(key);
    if !value.contains("${") && value != "\"\"" {
        assert_eq!(expanded, Ok(Some(value.clone())));
    }
    if let Ok(expanded) = expanded {
        let expanded = expanded.unwrap();
        assert!(expanded.len() <= 8 * MIB);
        // A default is expanded as a value is, if its braces let it be one.
        if !text.contains('¶') && !value.contains(['{', '}']) && value != "\"\"" {
            let outer = properties.with_overrides(&[("¶".into(), format!("<${{¶¶:{value}}}>"))]);
            assert_eq!(outer.get("¶"), Ok(Some(format!("<{expanded}>"))));
        }
    }

    let refusal = properties.parse(key, |_| Err::<(), _>("no")).unwrap_err();
    let refusal = refusal.to_string();
    assert!(text.contains('§') || !refusal.contains('§'), "a secret is shown: {refusal}");
    assert!(key.contains(char::is_control) || !refusal.contains(char::is_control));
}
