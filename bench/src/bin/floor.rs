//! The floor: a bare rdkafka loop that moves a job's records and headers, and does nothing else.
//! It has Ferroflow's allocator and client settings, and parses nothing.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use clap::Parser;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::message::{Header, OwnedHeaders};
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{ClientConfig, Message};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SEQUENCE_TYPES: &str = r#"{"contentType":"java.lang.String","correlationId":"java.util.UUID","sequenceNumber":"java.lang.Integer","sequenceSize":"java.lang.Integer"}"#;

#[derive(Parser)]
struct Options {
    #[arg(long)]
    brokers: String,
    #[arg(long)]
    group: String,
    #[arg(long)]
    input: String,
    #[arg(long)]
    output: String,
    /// Writes payloads to standard output instead.
    #[arg(long)]
    log: bool,
    #[arg(long)]
    port: u16,
    /// Cuts each input, an array, into elements of this many bytes.
    #[arg(long)]
    element_size: Option<usize>,
    /// Sends only the inputs that begin with this.
    #[arg(long, default_value = "")]
    prefix: String,
}

fn main() {
    let options = Options::parse();
    let health = TcpListener::bind(("127.0.0.1", options.port)).unwrap();
    std::thread::spawn(move || {
        for mut client in health.incoming().flatten() {
            client
                .read(&mut [0; 1024])
                .and_then(|_| client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"))
                .ok();
        }
    });
    let config = |settings: &str| {
        let mut config = ClientConfig::new();
        config.extend(
            settings
                .split(' ')
                .filter_map(|pair| pair.split_once('='))
                .map(|(name, value)| (name.into(), value.into())),
        );
        config.set("bootstrap.servers", &options.brokers).clone()
    };
    let producer: ThreadedProducer<DefaultProducerContext> =
        config("enable.idempotence=true delivery.report.only.error=true queue.buffering.max.messages=20000 queue.buffering.max.kbytes=8192").create().unwrap();
    let consumer: BaseConsumer = config(
        "auto.offset.reset=earliest auto.commit.interval.ms=100 queued.max.messages.kbytes=4096 \
         queued.min.messages=20000 fetch.max.bytes=2097152 fetch.queue.backoff.ms=2 fetch.wait.max.ms=200",
    )
    .set("group.id", &options.group)
    .create()
    .unwrap();
    consumer.subscribe(&[&options.input]).unwrap();

    let mut unacknowledged = 0;
    let mut send = |payload: &[u8], headers: Option<OwnedHeaders>| {
        // librdkafka spins while records wait behind a batch that is under way.
        unacknowledged += payload.len();
        if unacknowledged > 600_000 {
            while producer.in_flight_count() > 0 {
                std::thread::sleep(Duration::from_millis(1));
            }
            unacknowledged = 0;
        }
        let record =
            BaseRecord::<(), _> { headers, ..BaseRecord::to(&options.output).payload(payload) };
        producer.send(record).map_err(|(error, _)| error).unwrap();
    };
    let mut stdout = std::io::BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    loop {
        let Some(Ok(input)) = consumer.poll(Duration::from_millis(100)) else {
            stdout.flush().unwrap();
            continue;
        };
        let payload = input.payload().unwrap_or_default();
        match options.element_size {
            _ if !payload.starts_with(options.prefix.as_bytes()) => {}
            _ if options.log => {
                [b" : ", payload, b"\n"].iter().for_each(|part| stdout.write_all(part).unwrap())
            }
            None => send(payload, input.headers().map(|headers| headers.detach())),
            Some(size) => payload[1..]
                .chunks(size + 1)
                .for_each(|element| send(&element[..size], Some(sequence_headers()))),
        }
    }
}

fn sequence_headers() -> OwnedHeaders {
    let headers = [
        ("contentType", "\"application/json\""),
        ("spring_json_header_types", SEQUENCE_TYPES),
        ("correlationId", "\"00000000-0000-4000-8000-000000000000\""),
        ("sequenceSize", "50"),
        ("sequenceNumber", "10"),
    ];
    headers.into_iter().fold(OwnedHeaders::new(), |list, (key, value)| {
        list.insert(Header { key, value: Some(value) })
    })
}
