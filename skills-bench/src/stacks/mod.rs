//! The ways to call a tool by name, with JSON bytes in and JSON bytes out.

mod bare;
pub mod ours;
#[cfg(feature = "rig")]
mod rig;
pub mod rmcp;
mod usual;

use tokio::runtime::{Builder, Runtime};

#[cfg(feature = "rig")]
pub use self::rig::Rig;
pub use self::{bare::Bare, ours::Ours, rmcp::Rmcp, usual::Usual};

/// One stack, set up and ready for calls.
pub trait Stack: Sync {
    const NAME: &str;

    /// The stack's own form of an answer, so that none pays for a conversion.
    type Reply;

    async fn call(&self, tool: &str, input: &[u8]) -> Self::Reply;

    /// The output's JSON, or why there is none.
    fn output(reply: &Self::Reply) -> Result<&[u8], String>;
}

/// The runtime of one calling thread.
pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_time().build()
}

fn bytes_or_reason(reply: &anyhow::Result<impl AsRef<[u8]>>) -> Result<&[u8], String> {
    reply.as_ref().map(AsRef::as_ref).map_err(ToString::to_string)
}
