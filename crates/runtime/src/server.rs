//! An HTTP server that bounds what its clients can hold.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use hyper::server::conn::http1::Builder;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, watch};

use crate::halt::{Halt, Result};

const MAX_CONNECTIONS: usize = 4096;
/// Connections past the limit that get one answer, so that probes still pass. The rest are closed.
const SPARE_CONNECTIONS: usize = 256;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For a request's head, idle time before it included: longer than load balancers keep a connection.
const HEAD_LIMIT: Duration = Duration::from_secs(75);
const SPARE_LIMIT: Duration = Duration::from_secs(2);

pub struct Server {
    listener: TcpListener,
}

impl Server {
    /// With no `ip`, on every address.
    pub fn bind(ip: Option<IpAddr>, port: u16) -> Result<Self> {
        // As the JVM does. The usual soft limit of 1,024 would leave the Kafka client no socket.
        let files = getrlimit(Resource::Nofile);
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).ok();

        let (socket, ip) = match (ip, TcpSocket::new_v6()) {
            (Some(ip @ IpAddr::V6(_)), socket) => (socket, ip),
            (None, Ok(socket)) => {
                rustix::net::sockopt::set_ipv6_v6only(&socket, false).ok();
                (Ok(socket), Ipv6Addr::UNSPECIFIED.into())
            }
            (ip, _) => (TcpSocket::new_v4(), ip.unwrap_or(Ipv4Addr::UNSPECIFIED.into())),
        };
        let address = SocketAddr::new(ip, port);
        let listen = |socket: TcpSocket| {
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            let listener = socket.listen(MAX_CONNECTIONS as u32)?;
            tracing::info!("listening on {}", listener.local_addr()?);
            Ok(listener)
        };
        socket.and_then(listen).map(|listener| Self { listener }).map_err(|error| {
            Halt::Fatal(format!("cannot listen on {address} (server.port): {error}"))
        })
    }

    /// Serves until `closing` changes, and then finishes the requests under way.
    pub async fn run(self, routes: Router, actuator: Router, mut closing: watch::Receiver<()>) {
        let refusal = format!("at most {MAX_CONNECTIONS} connections are served; try again\n");
        let refuse = async || (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], refusal);
        let tiers = [
            Tier::new(routes, MAX_CONNECTIONS, HEAD_LIMIT, true),
            Tier::new(actuator.fallback(refuse), SPARE_CONNECTIONS, SPARE_LIMIT, false),
        ];
        let connections = GracefulShutdown::new();
        loop {
            let stream = tokio::select! {
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => stream,
                    Err(error) if error.kind() == ErrorKind::ConnectionAborted => continue,
                    Err(error) => {
                        tracing::warn!("cannot accept a connection: {error}");
                        tokio::time::sleep(SPARE_LIMIT).await;
                        continue;
                    }
                },
                _ = closing.changed() => break,
            };
            let mut places = tiers
                .iter()
                .filter_map(|it| Some((it, it.places.clone().try_acquire_owned().ok()?)));
            let Some((tier, place)) = places.next() else { continue };
            stream.set_nodelay(true).ok();
            // This ends a connection whose client reads no answers.
            rustix::net::sockopt::set_tcp_user_timeout(&stream, HEAD_LIMIT.as_millis() as u32).ok();
            let service = TowerToHyperService::new(tier.routes.clone());
            let serving =
                connections.watch(tier.http.serve_connection(TokioIo::new(stream), service));
            tokio::spawn(async move { drop((serving.await, place)) });
        }
        drop(self.listener);
        connections.shutdown().await;
    }
}

/// A number of connections, and how they are served.
struct Tier {
    routes: Router,
    places: Arc<Semaphore>,
    http: Builder,
}

impl Tier {
    fn new(routes: Router, places: usize, head_limit: Duration, keeps_alive: bool) -> Self {
        let mut http = Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(head_limit);
        http.max_buf_size(MAX_HEAD_BYTES).keep_alive(keeps_alive);
        // This builds each route's service now, and not for each request.
        Self { routes: routes.with_state(()), places: Semaphore::new(places).into(), http }
    }
}
