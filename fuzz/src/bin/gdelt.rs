//! The input is read twice: as a reply of the GDELT API, and as a title in one.
#![no_main]

#[allow(dead_code)]
#[path = "../../../apps/gdelt-source/src/article.rs"]
mod article;
#[path = "../../../apps/gdelt-source/src/repair.rs"]
mod repair;
#[path = "../../../apps/gdelt-source/src/reply.rs"]
mod reply;

use ferroflow_app::{Millis, json};
use ferroflow_fuzz::{MIB, is_json, within_memory};

const HOUR: Millis = 3_600_000;

// The patterns keep caches.
libfuzzer_sys::fuzz_target!(|input: &[u8]| within_memory(8 * MIB, input, check));

fn check(input: &[u8]) {
    let is_valid = json::parse(input).is_ok();
    if let Ok(Some(array)) = reply::articles(input) {
        assert!(is_json(&array));
        assert!(!is_valid || input.windows(array.len()).any(|part| part == array));
        let articles = article::Article::all_of(&array, 500_000 * HOUR).unwrap();
        assert!(articles.iter().all(|article| is_json(&article.json)));
    }

    let text = String::from_utf8_lossy(input);
    let mended = repair::repair(&text);
    assert!(!is_valid || mended == text, "valid JSON became {mended}");
    let mut rest = mended.chars();
    assert!(text.chars().filter(|it| *it >= ' ').all(|kept| rest.any(|it| it == kept)));

    // One broken article must not cost the sound ones around it.
    let title = serde_json::Value::from(&*text);
    let sound = format!(r#"{{"title": {title}, "domain": {title}}}"#);
    let array = |broken| format!(r#"[{sound}, {{"title": "{broken}"}}, {sound}]"#);
    let found = reply::articles(format!(r#"{{"articles": {}}}"#, array(r#"5" \ x"#)).as_bytes());
    assert_eq!(String::from_utf8(found.unwrap().unwrap()).unwrap(), array(r#"5\" \\ x"#));
}
