//! What is compared with what, and what each must produce.

use serde_json::{Value, json};

use crate::contender::Contender;
use crate::contender::Program::{Ferroflow, Floor, Spring, Streams};
use crate::workload::Workload;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Articles,
    /// Articles whose sessions stay open until the next round.
    Sessions,
    Arrays,
    Requests,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Output {
    Every,
    /// Every article, on standard output.
    Logged,
    /// Every article, with `invalid` and any `violations`.
    Judged,
    OnePerUrl,
}

impl Output {
    /// What must come of article `n`.
    pub fn expected(self, workload: Workload, n: usize) -> Value {
        let mut article: Value = serde_json::from_str(&workload.article(n)).unwrap();
        if self == Self::Judged {
            article["invalid"] = (Workload::value(n) >= 12.0).into();
            if article["invalid"] == true {
                article["violations"] = json!([
                    {"rule": "value-threshold", "path": "/value", "message": "is not below 12"}
                ]);
            }
        }
        article
    }
}

pub struct Job {
    pub name: &'static str,
    pub workload: Workload,
    pub input: Input,
    pub output: Output,
    pub ours: Contender,
    /// The others, each with the least ratio of our records per CPU-second to theirs.
    pub rivals: Vec<(Contender, Option<f64>)>,
    pub max_megabytes: Option<f64>,
}

pub fn all() -> Vec<Job> {
    let workload = Workload::USUAL;
    let job = |name, input, output, binary, options: &[&str], rivals: &[_]| Job {
        name,
        workload,
        input,
        output,
        ours: Contender::new("Ferroflow", Ferroflow(binary), options),
        rivals: rivals.to_vec(),
        max_megabytes: None,
    };
    let floor = |options: &[&str]| (Contender::new("floor", Floor, options), None);
    let spring =
        |peer, options: &[&str], target| (Contender::new("Spring", Spring(peer), options), target);
    let streams = |name, peer, gap| (Contender::new(name, Streams(peer), &[gap]), None);

    let split = "--splitter.expression=#jsonPath(payload,'$.*')";
    let cut = format!("--element-size={}", workload.record_size);
    let threshold = "--data-quality.value-threshold=12";
    let firsts = format!("--prefix={}", Workload::FIRST_COPY);
    vec![
        Job {
            max_megabytes: Some(64.0),
            ..job(
                "splitter",
                Input::Arrays,
                Output::Every,
                "splitter-processor",
                &[split],
                &[floor(&[&cut]), spring("splitter", &[split], Some(5.0))],
            )
        },
        job(
            "data-quality",
            Input::Articles,
            Output::Judged,
            "data-quality-processor",
            &[threshold],
            &[floor(&[]), spring("data-quality", &[threshold], None)],
        ),
        job(
            "log",
            Input::Articles,
            Output::Logged,
            "log-sink",
            &[],
            &[floor(&["--log"]), spring("log", &[], None)],
        ),
        job(
            "dedup, emit=first",
            Input::Articles,
            Output::OnePerUrl,
            "dedup-processor",
            &[],
            &[
                floor(&[&firsts]),
                streams("Streams, Processor API", "streams-dedup", "--gap-ms=86400000"),
            ],
        ),
        job(
            "dedup, emit=close",
            Input::Sessions,
            Output::OnePerUrl,
            "dedup-processor",
            &["--emit=close", "--inactivity-gap=10m"],
            &[streams("Streams, session windows", "streams-session", "--gap-ms=600000")],
        ),
        job(
            "http",
            Input::Requests,
            Output::Every,
            "http-source",
            &[],
            &[spring("http", &[], None)],
        ),
    ]
}
