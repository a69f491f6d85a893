//! A skill's function, bound to its arguments and with its types erased.

use std::any::Any;

use crate::call::BoxFuture;
use crate::json::{ReadError, WriteError, Written};
use crate::skill_error::{Disclosure, describe};
use crate::{CallError, Context, SkillError};

/// Does nothing until it is polled. For a sync skill, one poll runs it all.
pub(crate) type Job = BoxFuture<'static, Returned>;
pub(crate) type Started = Result<Job, ReadError>;
/// The output as JSON text, not yet validated.
pub(crate) type Returned = Result<Vec<u8>, Box<Refusal>>;

/// Why a function gave no output.
pub enum Refusal {
    Declared {
        code: String,
        message: String,
        error: Box<dyn Any + Send + Sync>,
    },
    Forbidden {
        message: String,
        error: Box<dyn Any + Send + Sync>,
    },
    Internal {
        cause: String,
    },
    Unwritable(Box<WriteError>),
    /// A step of a pipeline failed, and has been logged and counted as itself.
    Step(CallError),
}

/// Erases the type of a call to a function.
pub fn job(future: impl Future<Output = Returned> + Send + 'static) -> Started {
    Ok(Box::pin(future))
}

pub(crate) fn succeeded(output: Written) -> Returned {
    output.map_err(|error| Box::new(Refusal::Unwritable(error)))
}

pub(crate) fn failed<E: SkillError>(error: E) -> Returned {
    Err(Box::new(match error.disclose() {
        Disclosure::Declared(code, message) => Refusal::Declared {
            code: code.to_owned(),
            message: message.to_string(),
            error: Box::new(error),
        },
        Disclosure::Forbidden(message) => Refusal::Forbidden {
            message: message.to_string(),
            error: Box::new(error),
        },
        Disclosure::Internal(cause, backtrace) => Refusal::Internal {
            cause: describe(cause, backtrace),
        },
    }))
}

/// Supplies `#[inject]` parameters. It is empty for a skill that has none,
/// which spares that skill the making of a context.
pub struct Injector(pub(crate) Option<Context>);

impl Injector {
    pub(crate) fn context(&self) -> &Context {
        self.0
            .as_ref()
            .expect("a skill that injects is given a context")
    }

    pub(crate) fn get<T: Any>(&self) -> &T {
        let context = self.context();
        ((context as &dyn Any).downcast_ref())
            .or_else(|| context.0.executor.provided())
            .expect("dependencies are checked when the executor is built")
    }
}
