//! A stretch of network that can fall silent.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::spawn;

/// Passes connections on to another port of loopback.
pub struct Relay {
    pub port: u16,
    gate: Arc<Gate>,
}

#[derive(Default)]
struct Gate {
    is_cut: Mutex<bool>,
    changed: Condvar,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), gate: Arc::default() };
        let gate = relay.gate.clone();
        spawn(move || {
            for client in listener.incoming().flatten() {
                let gate = gate.clone();
                spawn(move || gate.join(&client, target));
            }
        });
        relay
    }

    /// While it is cut, neither end hears anything, not even a close. What was sent meanwhile
    /// arrives afterwards, as TCP would send it again.
    pub fn set_cut(&self, is_cut: bool) {
        *self.gate.is_cut.lock().unwrap() = is_cut;
        self.gate.changed.notify_all();
    }
}

impl Gate {
    fn pass(&self) {
        drop(self.changed.wait_while(self.is_cut.lock().unwrap(), |is_cut| *is_cut).unwrap());
    }

    fn join(&self, client: &TcpStream, target: u16) {
        self.pass();
        let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, target)) else { return };
        std::thread::scope(|scope| {
            scope.spawn(|| self.copy(client, &server));
            self.copy(&server, client);
        });
    }

    fn copy(&self, mut from: &TcpStream, mut to: &TcpStream) {
        to.set_nodelay(true).ok();
        let mut buffer = [0; 32 << 10];
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            self.pass();
            if count == 0 || to.write_all(&buffer[..count]).is_err() {
                to.shutdown(Shutdown::Both).ok();
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_cut_holds_back_bytes_and_the_close_until_it_heals() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Relay::to(listener.local_addr().unwrap().port());
        let mut client = TcpStream::connect((Ipv4Addr::LOCALHOST, relay.port)).unwrap();
        let (mut server, mut heard) = (listener.accept().unwrap().0, String::new());

        relay.set_cut(true);
        client.write_all(b"late").unwrap();
        drop(client);
        server.set_read_timeout(Some(Duration::from_millis(300))).unwrap();
        assert_eq!(server.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);

        relay.set_cut(false);
        server.set_read_timeout(Some(crate::PATIENCE)).unwrap();
        server.read_to_string(&mut heard).unwrap();
        assert_eq!(heard, "late");
    }
}
