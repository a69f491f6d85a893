//! Takes the credentials out of the environment, where every child process would find them.
//!
//! A process cannot safely remove a variable, and Linux would still show it in `/proc`. So the program
//! replaces itself with a copy that has none. The copy's standard input is at first a socket, which holds
//! the credentials and the real standard input.

use std::env;
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg, sockopt,
};
use skills_core::extend::credentials::{self, Credentials};

/// The variable that marks a restarted program. It holds the [`identity`] of the socket.
const SOCKET_VARIABLE: &str = "SKILLS_RESTARTED";
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(1));

/// Returns only in a process that was started without credentials in its environment.
pub(crate) fn without_credentials() -> io::Result<()> {
    if env::var(SOCKET_VARIABLE).is_ok_and(|sent| identity(io::stdin()).is_ok_and(|it| it == sent))
    {
        return receive().map(Credentials::keep);
    }
    let found = Credentials::in_environment();
    if found.is_empty() {
        return Ok(());
    }
    let socket = send(&found)?;
    let mut arguments = env::args_os();
    Err(credentials::remove_from(&mut Command::new(env::current_exe()?))
        .arg0(arguments.next().unwrap_or_default())
        .args(arguments)
        .env(SOCKET_VARIABLE, identity(&socket)?)
        .stdin(socket)
        .exec())
}

/// The process id and the socket's inode. A child process inherits the variable, but matches neither.
fn identity(socket: impl AsFd) -> io::Result<String> {
    Ok(format!("{}:{}", process::id(), rustix::fs::fstat(socket)?.st_ino))
}

/// Sends the credentials and standard input into a new socket, and gives its receiving end.
fn send(credentials: &Credentials) -> io::Result<OwnedFd> {
    let message = serde_json::to_vec(credentials)?;
    let (sender, receiver) = UnixStream::pair()?;
    // Nobody reads before the restart, so the message must fit the socket's buffer.
    sender.set_nonblocking(true)?;
    let _ = sockopt::set_socket_send_buffer_size(&sender, 2 * message.len() + 4096);

    let stdin = io::stdin();
    let (descriptors, mut space) = ([stdin.as_fd()], [MaybeUninit::uninit(); CONTROL_BYTES]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    if sendmsg(&sender, &[IoSlice::new(&message)], &mut control, SendFlags::empty())?
        < message.len()
    {
        return Err(io::Error::other("they are too long: put the tokens in a file"));
    }
    Ok(receiver.into())
}

/// Takes the credentials, and puts the real standard input back.
fn receive() -> io::Result<Credentials> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (mut message, mut space) = (vec![0], [MaybeUninit::uninit(); CONTROL_BYTES]);
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(&socket, &mut [IoSliceMut::new(&mut message)], &mut control, RecvFlags::empty())?;
    let stdin = control.drain().find_map(|received| match received {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    let stdin = stdin.ok_or_else(|| io::Error::other("`main` has read standard input"))?;
    rustix::stdio::dup2_stdin(stdin)?;
    (&socket).read_to_end(&mut message)?;
    Ok(serde_json::from_slice(&message)?)
}
