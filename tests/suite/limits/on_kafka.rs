use std::ops::ControlFlow;

use ferroflow_app::{Header, HeadersBuf, Message};
use ferroflow_kafka::Producer;
use ferroflow_tests::{Record, ferroflow, now_millis, texts};

use crate::support::{Stream, assert_mentions};

const DAY: i64 = 86_400_000;

/// Runs apps over all of the stream's input, and returns what they print.
fn run_once(stream: &Stream<'_>, apps: &str) -> String {
    let Stream { name, input, output, kafka } = stream;
    let end = if apps == "log" { String::new() } else { format!("> :{output}") };
    let definition = format!("{name} = :{input} > {apps} {end}");
    ferroflow(&["run", &definition, "--trigger=once", &kafka.argument()], "").success()
}

#[test]
fn a_null_value_and_invalid_text_stop_no_app() {
    let (null, binary, sound) = (None, Some(&b"\xff"[..]), Some(&br#"{"a":[1]}"#[..]));
    for (apps, passed, refused) in [
        ("filter", &[null, binary, sound][..], &[][..]),
        ("transform", &[binary, sound], &[]),
        ("dedup --key-expression=payload", &[binary, sound], &[]),
        ("splitter --expression=payload.a", &[Some(b"1")], &[null, binary]),
        ("data-quality --rules.a=true", &[Some(br#"{"a":[1],"invalid":false}"#)], &[null, binary]),
    ] {
        let stream = Stream::new(1);
        let record =
            |value: Option<&[u8]>| Record { value: value.map(Into::into), ..Record::default() };
        stream.produce([null, binary, sound].map(record));
        run_once(&stream, apps);
        for (topic, expected) in [(&stream.output, passed), (&stream.dead_letters(), refused)] {
            let records = stream.kafka.read(topic);
            assert_eq!(
                Vec::from_iter(records.iter().map(|it| it.value.as_deref())),
                expected,
                "{apps}"
            );
        }
        if apps == "filter" {
            let other = |name: &str| Stream {
                name: format!("{}-{name}", stream.name),
                input: stream.input.clone(),
                output: stream.topic("counts"),
                ..stream
            };
            assert_mentions(&run_once(&other("log"), "log"), &[": null\n", ": \\xff\n"]);
            run_once(&other("count"), "window-count --window=36500d --output-mode=update");
            assert_mentions(
                stream.kafka.read(&stream.topic("counts")).last().unwrap().text(),
                &[r#""count":2"#],
            );
        }
    }
}

#[test]
fn a_record_with_too_many_headers_is_a_dead_letter() {
    let with_headers = |text, count| Record {
        headers: vec![("h".into(), Vec::new()); count],
        ..Record::new(text)
    };
    for apps in ["filter", "dedup --key-expression=payload"] {
        let stream = Stream::new(1);
        stream.produce([with_headers("past", 100_001), with_headers("within", 100_000)]);
        run_once(&stream, apps);
        let (output, letters) =
            (stream.kafka.read(&stream.output), stream.kafka.read(&stream.dead_letters()));
        assert_eq!((texts(&output), output[0].headers.len()), (vec!["within"], 100_000));
        assert_eq!(texts(&letters), ["past"]);
        assert_mentions(letters[0].header_text("x-exception-message"), &["100,000"]);
    }
}

#[test]
fn large_headers_are_not_multiplied_without_bound() {
    let stream = Stream::new(1);
    let many = Record::new(format!("[{}1]", "1,".repeat(200_000))).with("h", vec![b'a'; 500_000]);
    stream.produce([many, Record::new("[2]")]);
    let splitter = stream.start("splitter-processor", &[]);
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 1)), ["2"]);
    let letters = stream.kafka.wait_for(&stream.dead_letters(), 1);
    assert_mentions(letters[0].header_text("x-exception-message"), &["200001 outputs"]);
    assert!(splitter.peak_memory() < 512 << 20 && splitter.cpu_time().as_secs() < 10);
}

/// The tests' own client takes only text for a name, so the product's writes and reads here.
#[test]
fn a_header_name_that_is_not_text_passes_unchanged() {
    let (stream, odd) = (Stream::new(1), Header { name: b"a\xff", value: None });
    let (cluster, _) = stream.connect(&[]);
    let (mut producer, mut headers) =
        (Producer::open(&cluster, &[], None).unwrap(), HeadersBuf::default());
    headers.push(odd);
    let message = Message { headers: headers.as_headers(), ..Message::new(b"[1]") };
    producer.send(&stream.input, None, message).and_then(|()| producer.commit(None)).unwrap();

    run_once(&stream, "splitter | dedup --key-expression=payload | transform --expression=headers");
    let mut seen = Vec::new();
    let note = |output: Message<'_>| {
        let shown = String::from_utf8_lossy(output.payload.unwrap()).contains("a\u{fffd}");
        seen.push((output.headers.iter().any(|header| header == odd), shown));
        ControlFlow::Continue(())
    };
    cluster.scan("scan", &stream.output, &[(0, 0)].into(), note).unwrap();
    assert_eq!(seen, [(true, true)]);
}

#[test]
fn an_old_record_is_not_left_for_retention_to_delete() {
    let (stream, now) = (Stream::new(1), now_millis());
    stream.kafka.create(&stream.output, 1, &[("retention.ms", &(10 * DAY).to_string())]);
    stream.produce([Record::new("old").at(now - 30 * DAY), Record::new("recent").at(now - DAY)]);
    run_once(&stream, "filter");
    let output = stream.kafka.read(&stream.output);
    let days_ago = |record: &Record| (now + DAY / 2 - record.timestamp.unwrap()) / DAY;
    assert_eq!(Vec::from_iter(output.iter().map(days_ago)), [9, 1]);

    let later = Stream { input: stream.output.clone(), output: stream.topic("later"), ..stream };
    run_once(&later, "filter");
    assert_eq!(later.kafka.read(&later.output), later.kafka.read(&stream.input));
}
