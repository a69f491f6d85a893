//! Skills as the tools of a model provider: the definitions to send, and the way back.
//!
//! ```standalone_crate
//! use skills_core::provider::{Dialect, Toolset};
//! use skills_core::{Executor, skill};
//!
//! /// Doubles a number.
//! #[skill(read_only)]
//! fn math_double(number: u8) -> u16 {
//!     u16::from(number) * 2
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let executor = Executor::builder().build()?;
//! let tools = Toolset::new(Dialect::Anthropic, executor.registry().iter());
//! assert_eq!(tools.definitions()[0]["name"], "math_double");
//!
//! let response = r#"{"role": "assistant", "content": [
//!     {"type": "tool_use", "id": "toolu_1", "name": "math_double", "input": {"number": "21"}}
//! ]}"#;
//! let turn = executor.call_tools(&tools, response).await?;
//! assert_eq!(turn.results[0]["content"][0]["content"], "42");
//! # Ok(()) }
//! ```

mod arguments;
mod dialect;
mod mend;
mod response;
mod results;
mod run;
mod said;
mod stop;
mod tool;
mod toolset;
mod turn;

pub use dialect::Dialect;
pub use response::ResponseError;
pub use said::Said;
pub use stop::Stop;
pub use tool::Tool;
pub use toolset::Toolset;
pub use turn::{ToolCalls, Turn};
