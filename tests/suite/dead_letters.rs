use ferroflow_tests::{Process, Record, ferroflow, texts};

use crate::support::{Stream, assert_mentions};

#[test]
fn a_bad_record_keeps_its_bytes_and_gets_springs_headers() {
    let stream = Stream::new(2);
    let bad = Record::new(b"[1,\xff").keyed("k").at(1234).on(1).with("trace", b"\x00\x01");
    stream.produce([Record::new("[1]").on(1), bad.clone(), Record::new("[2]").on(1)]);
    let splitter = stream.start("splitter-processor", &[]);
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 2)), ["1", "2"]);

    let [letter] = &stream.kafka.wait_for(&stream.dead_letters(), 1)[..] else {
        panic!("more than one")
    };
    assert_eq!(
        (&letter.key, &letter.value, letter.partition, &letter.headers[0]),
        (&bad.key, &bad.value, Some(1), &bad.headers[0])
    );
    for (name, value) in [
        ("x-original-topic", stream.input.as_bytes()),
        ("x-original-partition", &1i32.to_be_bytes()),
        ("x-original-offset", &1i64.to_be_bytes()),
        ("x-original-timestamp", &1234i64.to_be_bytes()),
        ("x-original-timestamp-type", b"CreateTime"),
        ("x-exception-fqcn", b"ferroflow.BadRecord"),
    ] {
        assert_eq!(letter.header(name), Some(value), "{name}");
    }
    assert_mentions(letter.header_text("x-exception-message"), &["UTF-8"]);
    assert!(letter.header("x-exception-stacktrace").is_some());
    let count = |outcome| splitter.metric(&["ferroflow_records_total", outcome]);
    assert_eq!((count("\"sent\""), count("dead_lettered")), (2.0, 1.0));
}

#[test]
fn a_fused_step_sends_its_own_input_where_a_separate_app_would() {
    let stream = Stream::new(1);
    stream.produce([Record::new(r#"[{"url":"a"},{"title":"no url"}]"#)]);
    let definition = format!(
        "{} = :{} > splitter | urls: dedup > :{}",
        stream.name, stream.input, stream.output
    );
    let _run = Process::start("ferroflow", &["run", &definition, &stream.kafka.argument()]);
    let letters =
        stream.kafka.wait_for(&format!("error.{}.{}", stream.topic("splitter"), stream.name), 1);
    assert_eq!(
        (texts(&letters), letters[0].header_text("x-ferroflow-step")),
        (vec![r#"{"title":"no url"}"#], "urls")
    );
}

#[test]
fn an_output_too_large_for_its_topic_takes_back_its_siblings() {
    let stream = Stream::new(1);
    stream.kafka.create(&stream.output, 1, &[("max.message.bytes", "5000")]);
    let large = format!(r#"["small","{}"]"#, "x".repeat(5000));
    stream.produce([Record::new(&large), Record::new(format!("[{}1]", "1,".repeat(199)))]);
    let _splitter = stream.start("splitter-processor", &[]);
    assert_eq!(texts(&stream.kafka.wait_for(&stream.output, 200)), ["1"; 200]);
    let letters = stream.kafka.wait_for(&stream.dead_letters(), 1);
    assert_eq!(texts(&letters), [large]);
    assert_mentions(letters[0].header_text("x-exception-message"), &["max.message.bytes is 5000"]);
}

#[test]
fn the_largest_input_fits_its_dead_letter_topic_or_leaves_a_stub() {
    let large = Record::new(vec![b'x'; 1_048_400]);
    let (roomy, cramped) = (Stream::new(1), Stream::new(1));
    cramped.kafka.create(&cramped.dead_letters(), 1, &[("max.message.bytes", "10000")]);
    let [whole, stub] = [roomy, cramped].map(|stream| {
        stream.produce([large.clone()]);
        let _splitter = stream.start("splitter-processor", &[]);
        stream.kafka.wait_for(&stream.dead_letters(), 1).remove(0)
    });
    assert!(whole.value == large.value);
    assert_eq!((&stub.value, stub.header("x-original-offset")), (&None, Some(&[0; 8][..])));
}

#[test]
fn if_the_dead_letter_cannot_be_written_the_offset_stays() {
    let stream = Stream::new(1);
    stream.kafka.create(&stream.dead_letters(), 1, &[("max.message.bytes", "100")]);
    stream.produce([Record::new("bad")]);
    let finished = stream.start("splitter-processor", &[]).wait();
    assert_eq!(finished.code, Some(1));
    assert_mentions(&finished.stderr, &["cannot write to topic", &stream.dead_letters()]);
    assert_eq!(stream.kafka.watch_group(&stream.name, &stream.input)(), 0);
}

/// Runs `ferroflow dead-letters`, and returns the letters that it lists.
fn dead_letters(stream: &Stream<'_>, topic: &str, flags: &[&str]) -> Vec<serde_json::Value> {
    let finished =
        ferroflow(&[&["dead-letters", topic, &stream.kafka.argument()], flags].concat(), "");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn letters_are_listed_and_replayed_once() {
    let (stream, bad) =
        (Stream::new(2), Record::new(r#"{"items":[1]}"#).keyed("k").at(1234).on(1).with("h", "v"));
    stream.produce([bad.clone()]);
    let (topic, splitter) = (stream.dead_letters(), stream.start("splitter-processor", &[]));
    stream.kafka.wait_for_group(&stream.name, &stream.input);
    splitter.stop();
    let letter = dead_letters(&stream, &topic, &[]).remove(0);
    assert_eq!(
        [&letter["step"], &letter["payload"], &letter["origin"]["topic"]],
        ["splitter", bad.text(), &stream.input]
    );
    assert_mentions(letter["reason"].as_str().unwrap(), &["array"]);
    assert_eq!(letter["replayed"], false);

    for _ in 0..2 {
        dead_letters(&stream, &topic, &["--replay"]);
        assert_eq!(stream.kafka.read(&stream.input), [bad.clone(), bad.clone()]);
    }
    assert_eq!(dead_letters(&stream, &topic, &[])[0]["replayed"], true);
    assert_eq!(
        ferroflow(&["dead-letters", "misspelt", "--replay", &stream.kafka.argument()], "").code,
        Some(1)
    );
}

#[test]
fn a_fused_steps_letters_are_replayed_through_the_mended_stream() {
    let stream = Stream::new(1);
    let Stream { name, input, output, kafka } = &stream;
    let definition = |member| {
        format!(
            "{name} = :{input} > splitter | transform --expression=#jsonPath(payload,'$.{member}') | dedup --key-expression=payload > :{output}"
        )
    };
    stream.produce([Record::new(r#"[{"old":"a"},{"new":"a"},{"new":"b"},{}]"#)]);
    let _run = Process::start("ferroflow", &["run", &definition("old"), &kafka.argument()]);
    let topic = format!("error.{name}.splitter.{name}");
    kafka.wait_for(&topic, 3);
    assert_mentions(
        &ferroflow(&["dead-letters", &topic, "--replay", &kafka.argument()], "").stderr,
        &["--stream"],
    );

    dead_letters(&stream, &topic, &["--replay", "--stream", &definition("new")]);
    assert_eq!(texts(&stream.settle()), ["a", "b"]);
    let letters = dead_letters(&stream, &topic, &[]);
    let waiting = Vec::from_iter(
        letters
            .iter()
            .filter(|letter| letter["replayed"] == false)
            .map(|letter| &letter["payload"]),
    );
    assert_eq!(waiting, ["{}"]);
}

#[test]
fn a_key_whose_output_was_refused_can_still_pass() {
    let stream = Stream::new(1);
    stream.kafka.create(&stream.output, 1, &[("max.message.bytes", "1000")]);
    let large = format!(r#"{{"url":"a","text":"{}"}}"#, "x".repeat(1000));
    stream.produce([&large, r#"{"url":"a"}"#].map(Record::new));
    let _dedup = stream.start("dedup-processor", &[]);
    assert_eq!(texts(&stream.settle()), [r#"{"url":"a"}"#]);
    assert_eq!(texts(&stream.kafka.read(&stream.dead_letters())), [large]);
}
