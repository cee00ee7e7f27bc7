//! What is compared with what.

use crate::contender::Contender;
use crate::contender::Program::{Ferroflow, Floor, Fused, Spring, Streams};
use crate::output::{Output, WINDOW_MILLIS};
use crate::workload::{RECORDED, Workload};

const SPLIT: &str = "--splitter.expression=#jsonPath(payload,'$.*')";
pub const THRESHOLD: &str = "--data-quality.value-threshold=12";
const GAP: &str = "--inactivity-gap=10m";
const STREAMS_GAP: &str = "--gap-ms=600000";
/// As seldom as Ferroflow commits under a backlog.
const STREAMS_COMMITS: &str = "--streams.commit.interval.ms=400";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Articles,
    Arrays,
    Requests,
}

#[derive(Clone)]
pub struct Job {
    pub name: String,
    pub workload: Workload,
    pub input: Input,
    pub output: Output,
    /// Each is compared with each rival.
    pub ours: Vec<Contender>,
    /// Each with the least ratio of our records per CPU-second to its.
    pub rivals: Vec<(Contender, Option<f64>)>,
    pub max_megabytes: Option<f64>,
    /// A round has the usual number of records divided by this.
    pub divisor: usize,
}

impl Job {
    fn new(name: &str, input: Input, output: Output, ours: Contender) -> Self {
        let (workload, ours, rivals) = (Workload::USUAL, vec![ours], Vec::new());
        Self {
            name: name.into(),
            workload,
            input,
            output,
            ours,
            rivals,
            max_megabytes: None,
            divisor: 1,
        }
    }

    fn against(mut self, rival: Contender, target: f64) -> Self {
        self.rivals.push((rival, Some(target)));
        self
    }

    /// The same job on other input, against its first rival and with no target.
    fn varied(&self, how: &str, workload: Workload, divisor: usize) -> Self {
        Self {
            name: format!("{}, {how}", self.name),
            ours: self.ours[..1].into(),
            rivals: vec![(self.rivals[0].0.clone(), None)],
            max_megabytes: None,
            workload,
            divisor,
            input: self.input,
            output: self.output,
        }
    }
}

pub fn ours(binary: &'static str, options: &[&str]) -> Contender {
    Contender::new("Ferroflow", Ferroflow(binary), options)
}

pub fn spring(peer: &'static str, options: &[&str]) -> Contender {
    Contender::new("Spring", Spring(peer), options)
}

pub fn streams_dedup(options: &[&str]) -> Contender {
    let options = [&[STREAMS_GAP], options].concat();
    Contender::new("Streams, Processor API", Streams("streams-dedup"), &options)
}

fn stateless(
    binary: &'static str,
    input: Input,
    output: Output,
    options: &[&str],
    floor: &[&str],
) -> Job {
    let name = binary.rsplit_once('-').unwrap().0;
    Job::new(name, input, output, ours(binary, options))
        .against(spring(name, options), 10.0)
        .against(Contender::new("floor", Floor, floor), 0.85)
}

fn splitter() -> Job {
    let cut = format!("--element-size={}", Workload::USUAL.record_size);
    let job = stateless("splitter-processor", Input::Arrays, Output::Every, &[SPLIT], &[&cut]);
    Job { max_megabytes: Some(64.0), ..job }
}

fn dedup() -> Job {
    let first = Contender { name: "emit=first", ..ours("dedup-processor", &[GAP]) };
    let close = Contender { name: "emit=close", ..ours("dedup-processor", &[GAP, "--emit=close"]) };
    let sessions = Contender::new(
        "Streams, session windows",
        Streams("streams-session"),
        &[STREAMS_GAP, STREAMS_COMMITS],
    );
    let mut job = Job::new("dedup", Input::Articles, Output::OnePerUrl, first)
        .against(streams_dedup(&[STREAMS_COMMITS]), 2.0)
        .against(sessions.holding_back(), 10.0);
    job.ours.push(close.holding_back());
    job
}

pub fn with_targets() -> Vec<Job> {
    use Input::{Arrays, Articles, Requests};
    let firsts = format!("--prefix={}", Workload::FIRST_COPY);
    let (filter, transform) = (
        "--filter.function.expression=#jsonPath(payload,'$.c')==0",
        "--spel.function.expression=payload.replace('English','ENGLISH')",
    );
    let window = format!("--window={WINDOW_MILLIS}ms");
    let count = ours("window-count-processor", &["--key-expression=payload.value", &window]);
    let streams_count = Contender::new(
        "Streams, Processor API",
        Streams("streams-count"),
        &[
            &format!("--window-ms={WINDOW_MILLIS}"),
            "--streams.statestore.cache.max.bytes=100000000",
            STREAMS_COMMITS,
        ],
    );
    let fused = Contender::new("Ferroflow", Fused("splitter | dedup"), &[SPLIT, GAP]);
    let java_news = Contender { name: "Spring and Streams", ..spring("splitter", &[SPLIT]) };
    let http = Job::new("http", Requests, Output::Every, ours("http-source", &[]));
    vec![
        splitter(),
        stateless("data-quality-processor", Articles, Output::Judged, &[THRESHOLD], &[]),
        stateless("filter-processor", Articles, Output::OnePerUrl, &[filter], &[&firsts]),
        stateless("transform-processor", Articles, Output::Shouted, &[transform], &[]),
        stateless("log-sink", Articles, Output::Logged, &[], &["--log"]),
        dedup(),
        Job::new("window-count", Articles, Output::Counted, count.holding_back())
            .against(streams_count.holding_back(), 2.0),
        Job::new("news", Arrays, Output::OnePerUrl, fused)
            .against(java_news.then(streams_dedup(&[STREAMS_COMMITS])), 20.0),
        Job { divisor: 5, ..http.against(spring("http", &[]), 5.0) },
    ]
}

/// One thing changed at a time.
pub fn variations() -> Vec<Job> {
    let usual = Workload::USUAL;
    let mut changes = vec![
        ("100 bytes", Workload { record_size: 100, ..usual }, 2),
        ("100 KB", Workload { record_size: 100_000, ..usual }, 200),
        ("1 partition", Workload { partitions: 1, ..usual }, 2),
        ("120 partitions", Workload { partitions: 120, ..usual }, 2),
    ];
    if !RECORDED.is_empty() {
        changes.push(("recorded articles", Workload { is_recorded: true, ..usual }, 2));
    }
    let vary = |job: Job| {
        Vec::from_iter(
            changes.iter().map(|&(how, workload, divisor)| job.varied(how, workload, divisor)),
        )
    };
    let repeats = dedup().varied("90% repeats", Workload { repeat_percent: 90, ..usual }, 2);
    [vary(splitter()), vary(dedup()), vec![repeats]].concat()
}
