use std::sync::Arc;

use ferroflow_kafka::{Cluster, InputBinding, KafkaOptions, Watch};
use ferroflow_properties::{Launch, Properties};
use ferroflow_tests::{Kafka, Process, Record, ferroflow, repository, unique};
use serde_json::Value;

/// The lines that a stream with no broker makes of `input`. It must succeed.
#[track_caller]
pub fn lines(stream: &str, input: impl AsRef<[u8]>) -> Vec<String> {
    let finished = ferroflow(&["run", stream], input);
    assert_eq!(finished.code, Some(0), "{stream}: {}", finished.stderr);
    finished.stdout.lines().map(String::from).collect()
}

/// The reason why a stream makes a dead letter of `input`, and emits nothing.
#[track_caller]
pub fn dead_letter(stream: &str, input: impl AsRef<[u8]>) -> String {
    let finished = ferroflow(&["run", stream], input);
    assert_eq!((finished.code, &*finished.stdout), (Some(1), ""), "{stream}: {}", finished.stderr);
    assert!(finished.stderr.starts_with("dead letter from"), "{}", finished.stderr);
    finished.stderr
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
}

/// New topics and partitions are noticed in half a second, not in 30.
pub const QUICK_REFRESH: &str =
    "--spring.cloud.stream.kafka.binder.configuration.metadata.max.age.ms=500";

/// The texts that `log` has written.
pub fn logged(process: &Process) -> Vec<String> {
    process.stdout().lines().map(|line| line.split_once(" : ").unwrap().1.into()).collect()
}

pub fn launch_cases() -> Value {
    serde_json::from_slice(&std::fs::read(repository("tests/cases/launch-cases.json")).unwrap())
        .unwrap()
}

struct Unwatched;

impl Watch for Unwatched {
    fn is_stopping(&self) -> bool {
        false
    }
}

/// A stream with a name and topics of its own, whose apps start as under Data Flow.
pub struct Stream<'a> {
    pub kafka: &'a Kafka,
    pub name: String,
    pub input: String,
    pub output: String,
}

impl Stream<'static> {
    /// A stream between two new topics on the shared broker.
    pub fn new(partitions: i32) -> Self {
        Self::on(Kafka::shared(), partitions)
    }
}

impl<'a> Stream<'a> {
    pub fn on(kafka: &'a Kafka, partitions: i32) -> Self {
        let name = unique("s");
        let stream =
            Self { kafka, input: format!("{name}-in"), output: format!("{name}-out"), name };
        kafka.create(&stream.input, partitions, &[]);
        stream
    }

    /// The product's own client, in this process, and a binding to the stream's input.
    pub fn connect(&self, options: &[&str]) -> (Cluster, InputBinding) {
        let broker = self.kafka.argument();
        let launch = Launch::of_args(&[options, &[&broker]].concat());
        let KafkaOptions { binder, input, .. } =
            KafkaOptions::read(&Properties::load(&launch).unwrap(), false).unwrap();
        (Cluster::new(binder, Arc::new(Unwatched)).unwrap(), input.of_whole_topic(&self.input))
    }

    /// Starts a processor between the stream's two topics.
    pub fn start(&self, binary: &str, options: &[&str]) -> Process {
        let label = binary.rsplit_once('-').unwrap().0;
        self.deploy(binary, label, Some(&self.input), Some(&self.output), options)
    }

    /// Starts an app with the arguments and environment that Data Flow gives it.
    pub fn deploy(
        &self,
        binary: &str,
        label: &str,
        input: Option<&str>,
        output: Option<&str>,
        options: &[&str],
    ) -> Process {
        let (name, kind) = (&self.name, binary.rsplit('-').next().unwrap());
        let recorded = launch_cases()["cases"][0]["instances"][0]["argv"].take();
        let recorded = recorded
            .as_array()
            .unwrap()
            .iter()
            .map(|argument| argument.as_str().unwrap().to_owned());
        let mut args = Vec::from_iter(
            recorded
                .filter(|arg| arg.starts_with("--management") || arg.starts_with("--wavefront")),
        );
        let mut set = |key: &str, value: &str| args.push(format!("--spring.cloud.{key}={value}"));
        set("dataflow.stream.name", name);
        set("dataflow.stream.app.label", label);
        set("dataflow.stream.app.type", kind);
        if let Some(input) = input {
            set("stream.bindings.input.destination", input);
            set("stream.bindings.input.group", name);
        }
        if let Some(output) = output {
            set("stream.bindings.output.destination", output);
            set("stream.bindings.output.producer.requiredGroups", name);
        }
        let mut command = std::process::Command::new(ferroflow_tests::binary(binary));
        command
            .args(args)
            .args(options)
            .env("SERVER_PORT", "0")
            .env("SPRING_CLOUD_APPLICATION_GROUP", name);
        let process = Process::spawn(
            command.env("SPRING_CLOUD_STREAM_KAFKA_BINDER_BROKERS", &self.kafka.address),
        );
        process.wait_for_log("listening on");
        process
    }

    pub fn topic(&self, suffix: &str) -> String {
        format!("{}.{suffix}", self.name)
    }

    pub fn dead_letters(&self) -> String {
        format!("error.{}.{}", self.input, self.name)
    }

    pub fn produce(&self, records: impl IntoIterator<Item = Record>) {
        self.kafka.produce(&self.input, records);
    }

    /// Waits until dedup has committed all of the input, and returns the output.
    pub fn settle(&self) -> Vec<Record> {
        self.kafka.wait_for_group(&self.name, &self.input);
        self.kafka.wait_for_group(&self.name, &self.topic("dedup-shuffle"));
        self.kafka.read(&self.output)
    }
}
