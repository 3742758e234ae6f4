//! A loopback TCP proxy that makes the server seem far away.
//!
//! Bytes are read as fast as they come and queued with the time they are due, so the delay does not limit throughput.
//! It uses threads because tokio's timers round up to a millisecond.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

pub struct Proxy {
    pub address: SocketAddr,
    closed: Arc<AtomicBool>,
}

impl Proxy {
    pub fn start(server: SocketAddr, round_trip: Duration) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { address: listener.local_addr()?, closed: Arc::default() };
        let closed = proxy.closed.clone();
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !closed.load(Ordering::SeqCst)).flatten() {
                // On failure the connection is dropped, which the client reports.
                let _ = connect(client, server, round_trip);
            }
        });
        Ok(proxy)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // Wakes the listener, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

fn connect(client: TcpStream, server: SocketAddr, round_trip: Duration) -> io::Result<()> {
    let server = TcpStream::connect(server)?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    // A distant client could send nothing until TCP's own handshake had made a round trip.
    let open = Instant::now() + round_trip;
    relay(client.try_clone()?, server.try_clone()?, open, round_trip / 2);
    relay(server, client, open, round_trip / 2);
    Ok(())
}

fn relay(mut from: TcpStream, mut to: TcpStream, open: Instant, delay: Duration) {
    let (queue, queued) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if queue.send((Instant::now().max(open) + delay, buffer[..count].to_vec())).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (due, bytes) in queued {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn carries_every_byte_in_order_and_then_the_end() {
        let echo = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let proxy = Proxy::start(echo.local_addr().unwrap(), Duration::from_millis(10)).unwrap();
        thread::spawn(move || {
            let (stream, _) = echo.accept().unwrap();
            io::copy(&mut &stream, &mut &stream).unwrap();
        });
        let sent: Vec<u8> = (0..500_000u32).flat_map(u32::to_le_bytes).collect();
        let mut client = TcpStream::connect(proxy.address).unwrap();
        client.write_all(&sent).unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        let mut received = Vec::new();
        client.read_to_end(&mut received).unwrap();
        assert!(received == sent);
    }
}
