//! What large state costs: memory, and the time to restore it.

use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use ferroflow_tests::{Kafka, Process, Record, binary, eventually, now_millis};

use crate::contender::Program::{Ferroflow, Streams};
use crate::contender::{Contender, Wiring};
use crate::report::{Report, Sample, Target, megabytes};

const MILLION: usize = 1_000_000;
const RESTORED_KEYS: usize = 5 * MILLION;

pub fn memory(report: &mut Report) {
    let mut peak = |millions: usize, options: &str| {
        let (began, bytes) = (Instant::now(), peak_for(millions * MILLION, options));
        let row = format!(
            "{millions} | `{options}` | {:.0} | {:.1}",
            megabytes(bytes),
            began.elapsed().as_secs_f64()
        );
        report.row("Million keys | Options | Peak MB | Seconds", row);
        bytes
    };
    let peaks = [1, 2, 4, 7, 10].map(|millions| peak(millions, "--max-memory=1GB"));
    let spilled = peak(50, "--inactivity-gap=never --max-memory=256MB");
    let per_key = (peaks[4] - peaks[0]) as f64 / (9 * MILLION) as f64;
    report.judge(
        "dedup: peak memory for each key from 1 to 10 million",
        per_key,
        Target::AtMost(40.0),
        " bytes",
    );
    report.judge(
        "dedup: peak memory with 50 million keys",
        megabytes(spilled),
        Target::AtMost(400.0),
        " MB",
    );
}

/// Pipes the numbers below `keys` through dedup, with one repeat in ten, and checks the answer.
fn peak_for(keys: usize, options: &str) -> u64 {
    let (reader, writer) = std::io::pipe().unwrap();
    let stream = format!("dedup --key-expression=payload {options}");
    let mut process =
        Process::spawn_to(Command::new(binary("ferroflow")).args(["run", &stream]), writer);
    let mut stdin = BufWriter::new(process.stdin());
    let feeder = std::thread::spawn(move || {
        let mut random = fastrand::Rng::with_seed(1);
        for key in 0..keys {
            if key % 9 == 8 {
                writeln!(stdin, "{:040}", random.usize(..key)).unwrap();
            }
            writeln!(stdin, "{key:040}").unwrap();
        }
        // Kept open, so that the process is still there to be measured.
        stdin.into_inner().unwrap()
    });
    let passed = BufReader::new(reader)
        .lines()
        .take(keys)
        .map(|line| line.unwrap().parse::<usize>().unwrap());
    assert!(passed.eq(0..keys), "wrong answer");
    let _stdin = feeder.join().unwrap();
    process.peak_memory()
}

pub fn restore(kafka: &Kafka, report: &mut Report) {
    let streams =
        |name, store| Contender::new(name, Streams("streams-dedup"), &["--gap-ms=never", store]);
    let ours = restore_seconds(
        kafka,
        &Contender::new("Ferroflow", Ferroflow("dedup-processor"), &["--inactivity-gap=never"]),
        report,
    );
    for rival in [
        streams("Streams, RocksDB", "--store=rocksdb"),
        streams("Streams, hash map", "--store=memory"),
    ] {
        let ratio = restore_seconds(kafka, &rival, report) / ours;
        report.judge(
            &format!("dedup: speed of restoring against {}", rival.name),
            ratio,
            Target::AtLeast(3.0),
            "×",
        );
    }
}

/// From the start of a process in an empty folder until it says that its state is whole.
fn restore_seconds(kafka: &Kafka, contender: &Contender, report: &mut Report) -> f64 {
    let (wiring, time) = (Wiring::new(kafka, 12), now_millis());
    let record = |key: usize| {
        Record::new(format!(r#"{{"url":"https://news.example/2026/03/{key}"}}"#))
            .at(time)
            .on(key as i32 % 12)
    };
    let stop = |process: Process| {
        process.signal(ferroflow_tests::Signal::TERM);
        process.wait()
    };
    kafka.produce(&wiring.input, (0..RESTORED_KEYS).map(record));
    let first = wiring.start(contender).process;
    while kafka.end(&wiring.output) < RESTORED_KEYS as i64 {
        let before = kafka.end(&wiring.output);
        eventually("the state grows", || kafka.end(&wiring.output) > before);
        std::thread::sleep(std::time::Duration::from_secs(2));
    }
    std::thread::sleep(std::time::Duration::from_secs(3));
    stop(first);

    let runs = [1, 2, 3].map(|run| {
        let (began, process) = (Instant::now(), wiring.start(contender).process);
        // Both write: restored N records in M ms.
        let line = process.wait_for_log("restored ");
        let (whole, peak) = (began.elapsed().as_secs_f64(), megabytes(process.peak_memory()));
        let words: Vec<_> = line.split(' ').collect();
        assert!(words[0].parse::<usize>().unwrap() >= RESTORED_KEYS, "restored only {line}");

        let before = kafka.end(&wiring.output);
        kafka.produce(
            &wiring.input,
            (0..RESTORED_KEYS).step_by(1000).chain([RESTORED_KEYS + run]).map(record),
        );
        eventually("the new key passes", || kafka.end(&wiring.output) > before);
        std::thread::sleep(std::time::Duration::from_secs(1));
        stop(process);
        [whole, words[3].parse::<f64>().unwrap() / 1000.0, peak]
    });
    let mut passed = 0;
    kafka.scan(&wiring.output, |_| passed += 1);
    assert_eq!(
        passed,
        RESTORED_KEYS + runs.len(),
        "restored state must drop known keys and pass new ones"
    );

    let [whole, reading, peak] =
        [0, 1, 2].map(|column| Sample::from_iter(runs.map(|run| run[column])));
    let row = format!("{} | {whole:.1} | {reading:.1} | {:.0}", contender.name, peak.median());
    report.row("Restoring 5 million keys | Seconds from start | Seconds reading | Peak MB", row);
    reading.median()
}
