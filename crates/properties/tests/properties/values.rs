use std::time::Duration;

use ferroflow_properties::value;

#[test]
fn durations() {
    let table = [
        ("250", 250),
        ("0", 0),
        ("2000000ns", 2),
        ("3000us", 3),
        ("+5MS", 5),
        (" 90s ", 90_000),
        ("2m", 120_000),
        ("24H", 86_400_000),
        ("7d", 604_800_000),
        ("PT1.5S", 1_500),
        ("pt1m", 60_000),
        ("P1DT1H", 90_000_000),
    ];
    for (text, millis) in table {
        assert_eq!(value::duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    assert_eq!(value::duration_in_seconds("250"), Ok(Duration::from_secs(250)));
    assert_eq!(value::duration_in_seconds("250ms"), Ok(Duration::from_millis(250)));

    for text in ["", "s", "1.5s", "1m30s", "1w", "P", "P1M", "1é"] {
        assert!(value::duration(text).unwrap_err().starts_with("expected"), "{text}");
    }
    assert!(value::duration("-1s").unwrap_err().contains("negative"));
    for text in ["36501d", "99999999999999999999999999999999d"] {
        assert!(value::duration(text).unwrap_err().contains("at most"), "{text}");
    }
}

#[test]
fn data_sizes() {
    for (text, bytes) in [("0", 0), ("12B", 12), ("900kb", 921_600), ("1 GB", 1 << 30)] {
        assert_eq!(value::data_size(text), Ok(bytes), "{text}");
    }
    for text in ["", "-1", "1.5MB", "1M", "MB", "99999999999TB"] {
        assert!(value::data_size(text).is_err(), "{text}");
    }
}

#[test]
fn booleans() {
    for (yes, no) in [("true", "FALSE"), ("On", "off"), ("yes", " no "), ("1", "0")] {
        assert_eq!((value::boolean(yes), value::boolean(no)), (Ok(true), Ok(false)));
    }
    assert!(value::boolean("").is_err());
}
