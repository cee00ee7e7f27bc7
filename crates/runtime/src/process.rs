//! A process's life: its servers, its source, its engine threads, signals and the exit code.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use ferroflow_app::{Inlet, Running};
use ferroflow_kafka::Cluster;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{oneshot, watch};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::assemble::{Assembly, Feed};
use crate::halt::{Halt, Result};
use crate::health::Health;
use crate::metrics::Metrics;
use crate::plan::{Input, Plan};
use crate::polling::Driver;
use crate::server::Server;
use crate::{VERSION, actuator, allocator, bindings, stdin};

/// Within the 30 seconds that Kubernetes gives a pod by default.
const SHUTDOWN_LIMIT: Duration = Duration::from_secs(25);
const BROKER_CHECK_INTERVAL: Duration = Duration::from_secs(3);
/// What a shell reports for a program that a closed pipe has ended.
const EXIT_BROKEN_PIPE: u8 = 141;

/// Runs the stream until its input ends, it fails, or a signal stops it.
pub fn run(plan: Plan) -> ExitCode {
    plan.outside.logging.start();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(fatal).and_then(|runtime| {
        let result = runtime.block_on(supervise(plan));
        // Dropping it would wait for a read of standard input that may never return.
        runtime.shutdown_background();
        result
    });
    match result {
        Ok(()) | Err(Halt::Stopped) => ExitCode::SUCCESS,
        Err(Halt::OutputClosed) => EXIT_BROKEN_PIPE.into(),
        Err(halt) => {
            tracing::error!("{halt}");
            ExitCode::FAILURE
        }
    }
}

/// Reports a mistake that keeps the process from starting.
pub fn refuse(reason: impl Display) -> ExitCode {
    writeln!(std::io::stderr(), "error: {reason}").ok();
    ExitCode::FAILURE
}

/// Like `print!`, but a closed pipe is no panic.
pub fn print(text: &str) -> ExitCode {
    std::io::stdout()
        .write_all(text.as_bytes())
        .map_or(EXIT_BROKEN_PIPE.into(), |()| ExitCode::SUCCESS)
}

async fn supervise(plan: Plan) -> Result<()> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate()).map_err(fatal)?,
        signal(SignalKind::interrupt()).map_err(fatal)?,
    );
    let (health, metrics) = (Health::new(), Metrics::default());
    let stream = plan.stream_name().to_owned();
    if plan.name_is_derived && (plan.binder.is_some() || plan.flow.state_dir.is_some()) {
        tracing::info!("this stream is named {stream}, after its topics and labels");
    }
    if !plan.flow.is_replay && (plan.binder.is_some() || plan.outside.port.is_some()) {
        let settings = plan.settings().into_iter().map(|(name, value)| format!("{name}={value:?}"));
        tracing::info!(
            "{} {VERSION} starts with {}",
            plan.outside.app_name,
            Vec::from_iter(settings).join(" ")
        );
    }
    plan.notes.iter().for_each(|note| tracing::warn!("{note}"));
    let registry =
        metrics.registry(&plan.outside.tags, plan.outside.has_source, plan.outside.has_sink);
    let actuator = actuator::routes(&health, registry, &plan.outside.app_name, &stream)
        .merge(bindings::routes(&plan, &health));

    let reads_stdin = matches!(plan.input, Input::Stdin { .. });
    let ((inlet, queue), (granter, leases)) = (Inlet::open(), watch::channel(None));
    let (feed, source) = match plan.input {
        Input::Source(source) => (Feed::Inlet(queue, granter), Some(source.start(inlet.clone()))),
        Input::Stdin { whole } => {
            (Feed::Inlet(queue, granter), Some(stdin::start(inlet.clone(), whole)))
        }
        Input::Topics(binding) => (Feed::Topics(binding), None),
    };
    let (mut routes, mut tasks) = (actuator.clone(), JoinSet::new());
    match source {
        Some(Running::Server(own)) => routes = routes.merge(own),
        Some(Running::Task(task)) => drop(tasks.spawn(task)),
        Some(Running::Poller(mut poller)) => {
            poller.register_meters(&metrics.meters.of_step(&plan.chains[0][0].label));
            let driver = Driver { poller, inlet: inlet.clone(), is_once: plan.flow.is_once };
            tasks.spawn(driver.run(leases));
        }
        None => {}
    }
    // The input ends with the last inlet. This one keeps the engine from ending before the
    // source's result is known.
    let mut last_inlet = Some(inlet);

    let (closing, mut servers) = (watch::Sender::new(()), JoinSet::new());
    if let Some(port) = plan.outside.port {
        let server = Server::bind(plan.outside.ip, port)?;
        servers.spawn(server.run(routes, actuator.clone(), closing.subscribe()));
    }
    match plan.outside.probe_port.map(|port| Server::bind(plan.outside.ip, port)) {
        Some(Ok(server)) => {
            drop(servers.spawn(server.run(actuator.clone(), actuator, closing.subscribe())))
        }
        Some(Err(halt)) => tracing::warn!("Data Flow's probes will fail: {halt}"),
        None => {}
    }

    if let Some(binder) = plan.binder {
        watch_broker(Cluster::new(binder, health.pulse())?, &health);
    }
    tokio::spawn(allocator::keep_trimming());
    let (done, mut engine) = oneshot::channel();
    let assembly = Assembly { flow: plan.flow, health: health.clone(), metrics };
    std::thread::spawn(move || done.send(assembly.run(feed, plan.chains)));

    let mut source_result = Ok(());
    let ended = loop {
        tokio::select! {
            result = &mut engine => break Some(result),
            Some(result) = tasks.join_next() => {
                source_result = result.map_err(fatal).and_then(|result| Ok(result?));
                last_inlet.take();
            }
            _ = terminate.recv() => break None,
            _ = interrupt.recv() => break None,
        }
    };
    health.stop();
    closing.send_replace(());
    let engine_result = match ended {
        Some(result) => result,
        None => {
            timeout(SHUTDOWN_LIMIT, engine).await.map_err(|_| fatal("could not drain in time"))?
        }
    };
    // The last answers are still on their way to HTTP clients.
    timeout(Duration::from_secs(1), servers.join_all()).await.ok();
    match engine_result.map_err(|_| fatal("the engine has crashed"))? {
        // A source's senders get no receipt, and try again. Standard input cannot.
        Err(Halt::Stopped) if reads_stdin => {
            Err(fatal("stopped before Kafka had taken all that was read"))
        }
        result => result.and(source_result),
    }
}

/// Keeps readiness true to the broker, also while the engine has nothing to ask of it.
fn watch_broker(cluster: Cluster, health: &Health) {
    let cluster = health.cluster.get_or_init(|| cluster).clone();
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(BROKER_CHECK_INTERVAL);
            cluster.check();
        }
    });
}

fn fatal(reason: impl Display) -> Halt {
    Halt::Fatal(reason.to_string())
}
