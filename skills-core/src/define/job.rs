//! A skill's function, bound to its arguments and with its types erased.

use std::any::{Any, TypeId};

use serde::{Deserialize, Serialize};
use skills_contract::Violations;

use crate::define::skill_error::{Disclosure, describe};
use crate::define::{BoxFuture, WriteError, WriteResult};
use crate::{CallError, Context, SkillError};
#[cfg(feature = "runtime")]
pub use skills_schema::json::{Arguments, ReadError};

#[cfg(not(feature = "runtime"))]
pub use super::without_runtime::{Arguments, ReadError};

/// A skill's bound function, which runs when it is polled. One poll completes a sync skill.
pub(crate) type Job = BoxFuture<'static, JobResult>;
pub(crate) type StartResult = Result<Job, ReadError>;
/// The output as JSON text, not yet validated.
pub(crate) type JobResult = Result<Vec<u8>, Box<JobError>>;

/// Why a function gave no output.
#[derive(Debug, Serialize, Deserialize)]
#[doc(hidden)]
pub enum JobError {
    /// `code` is `None` for `FORBIDDEN`. The error itself stays in its process.
    Declared {
        code: Option<String>,
        message: String,
        /// For operators only.
        cause: Option<String>,
        #[serde(skip)]
        error: Option<Box<dyn Any + Send + Sync>>,
    },
    Internal {
        cause: String,
    },
    /// The skill gave up because a question of its own got no answer.
    Unanswered {
        message: String,
    },
    Unwritable(Box<WriteError>),
    /// The input was refused by its schema or by its Rust type.
    Input(Violations),
    /// A worker passed one of its limits.
    Exhausted {
        message: String,
    },
    /// A step of a pipeline failed, and has been logged as itself.
    #[serde(skip)]
    Step(CallError),
}

/// Erases the type of a call to a function.
pub fn job(future: impl Future<Output = JobResult> + Send + 'static) -> StartResult {
    Ok(Box::pin(future))
}

#[inline]
pub(crate) fn succeeded(output: WriteResult) -> JobResult {
    output.map_err(|error| Box::new(JobError::Unwritable(error)))
}

pub(crate) fn failed<E: SkillError>(error: E) -> JobResult {
    let (code, message) = match error.disclose() {
        Disclosure::Declared(code, message) => (Some(code.to_owned()), message.to_string()),
        Disclosure::Forbidden(message) => (None, message.to_string()),
        Disclosure::Internal(cause, backtrace) => {
            return Err(Box::new(match super::ask::cause_of(cause) {
                Some(unanswered) => JobError::Unanswered { message: unanswered.to_string() },
                None => JobError::Internal { cause: describe(cause, backtrace) },
            }));
        }
    };
    let cause = error.hidden_cause();
    Err(Box::new(JobError::Declared { code, message, cause, error: Some(Box::new(error)) }))
}

/// Supplies `#[inject]` parameters. It is empty for a skill that has none, to save an allocation.
#[derive(Debug)]
pub struct Injector(pub(crate) Option<Context>);

impl Injector {
    pub(crate) fn context(&self) -> &Context {
        self.0.as_ref().expect("a skill that injects is given a context")
    }

    pub(crate) fn get<T: Any>(&self) -> &T {
        let context = self.context();
        ((context as &dyn Any).downcast_ref())
            .or_else(|| context.0.provided(TypeId::of::<T>())?.downcast_ref())
            .expect("dependencies are checked when the executor is built")
    }
}
