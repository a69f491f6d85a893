//! Ports for servers that are told where to listen.

use std::fmt::{self, Display, Formatter};
use std::net::{Ipv4Addr, TcpStream};

use tokio::net::TcpSocket;

/// A port of the loopback that stays reserved before its server has started, and while that is down.
///
/// The socket is bound and does not listen. Linux then gives the port to nobody who asks for any
/// free one, but lets a server with `SO_REUSEADDR` listen on it, which all servers here set.
pub(crate) struct Port(TcpSocket);

impl Port {
    pub(crate) fn reserve() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self(socket)
    }

    pub(crate) fn has_server(&self) -> bool {
        TcpStream::connect(self.0.local_addr().unwrap()).is_ok()
    }
}

impl Display for Port {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.0.local_addr().unwrap().port().fmt(formatter)
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_reserved_port_goes_to_its_server_and_to_nobody_else() {
    use std::net::TcpListener;

    let ports = [(); 20].map(|()| Port::reserve());
    let addresses = ports.each_ref().map(|port| port.0.local_addr().unwrap());
    // Of 14,000 ports that Linux chooses from, released ones would be given out about 28 times.
    for _ in 0..20_000 {
        let other = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        assert!(!addresses.contains(&other));
    }
    assert!(!ports[0].has_server());
    let _server = TcpListener::bind(addresses[0]).unwrap();
    assert!(ports[0].has_server());
}
