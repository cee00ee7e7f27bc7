//! What librdkafka has to say, and what it means for the user.

use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use openssl::ssl::{HandshakeError, SslConnector, SslMethod};
use openssl::x509::store::X509StoreBuilder;
use openssl::x509::{X509, X509VerifyResult};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;
use rdkafka::{ClientConfig, ClientContext};

use crate::cluster::REQUEST_TIMEOUT;
use crate::error::is_cut_off;

/// Words of a complaint that waiting will not mend, and its cause.
const REFUSALS: [(&str, &str); 4] = [
    ("SASL authentication error", "it does not accept the user name and password"),
    ("mechanism handshake failed", "it does not offer this sasl.mechanism"),
    (UNVERIFIED, "its certificate is not trusted"),
    (
        "SSL alert number",
        "it does not accept this client's TLS certificate, or needs one (ssl.keystore.*)",
    ),
];
const UNVERIFIED: &str = "certificate verify failed";

/// A broker that is away makes librdkafka say a lot, so only the last complaint is kept.
#[derive(Clone, Default)]
pub struct Complaints(Arc<Mutex<String>>);

impl Complaints {
    pub fn note(&self, complaint: &str) {
        tracing::debug!("librdkafka: {complaint}");
        complaint
            .split_once("]: ")
            .map_or(complaint, |(_thread, rest)| rest)
            .clone_into(&mut self.last());
    }

    pub fn last(&self) -> MutexGuard<'_, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Why the broker and this client refuse each other, if the last complaint shows that they do.
    pub fn refusal(&self, config: &ClientConfig) -> Option<String> {
        let complaint = Some(self.last().clone()).filter(|it| !is_cut_off(it))?;
        let (words, cause) = REFUSALS.iter().find(|(words, _)| complaint.contains(words))?;
        let verdict = if *words == UNVERIFIED { verify(config) } else { None };
        Some(verdict.map_or(format!("{cause} ({complaint})"), |verdict| {
            format!("its certificate fails the check: {verdict}")
        }))
    }
}

/// librdkafka has the same words for a wrong host name and an unknown issuer, so this asks again.
fn verify(config: &ClientConfig) -> Option<String> {
    let broker = config.get("bootstrap.servers")?.split(',').next()?;
    let mut connector = SslConnector::builder(SslMethod::tls_client()).ok()?;
    if let Some(trusted) = config.get("ssl.ca.pem") {
        let mut store = X509StoreBuilder::new().ok()?;
        X509::stack_from_pem(trusted.as_bytes())
            .ok()?
            .into_iter()
            .try_for_each(|one| store.add_cert(one))
            .ok()?;
        connector.set_cert_store(store.build());
    } else if let Some(file) = config.get("ssl.ca.location") {
        connector.set_ca_file(file).ok()?;
    }
    let socket = broker
        .to_socket_addrs()
        .ok()?
        .find_map(|address| TcpStream::connect_timeout(&address, REQUEST_TIMEOUT).ok())?;
    socket.set_read_timeout(Some(REQUEST_TIMEOUT)).ok()?;
    let host = broker.rsplit_once(':')?.0.trim_matches(['[', ']']);
    let Err(HandshakeError::Failure(failed)) = connector.build().connect(host, socket) else {
        return None;
    };
    let verdict = Some(failed.ssl().verify_result())
        .filter(|verdict| *verdict != X509VerifyResult::OK)?
        .error_string();
    Some(match verdict.contains("mismatch") {
        true => format!("it is not for the host name {host:?} ({verdict})"),
        false => format!("it is not trusted ({verdict}); see ssl.truststore.location"),
    })
}

impl ClientContext for Complaints {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        match facility {
            "FAIL" => self.note(line),
            _ => tracing::debug!("librdkafka: {line}"),
        }
    }

    fn error(&self, _: KafkaError, reason: &str) {
        tracing::debug!("librdkafka: {reason}");
    }
}

impl ConsumerContext for Complaints {}
