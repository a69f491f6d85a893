//! The bounds on a skill's parameters and return type.

use std::any::Any;
use std::convert::Infallible;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::define::job::{self, Arguments, Injector, JobResult, ReadError};
use crate::define::skill_error::Declaration;
use crate::define::write::{self, WriteResult};
use crate::define::{Dependency, Sendable};
use crate::{Flow, Internal, SkillError};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the input of a skill",
    label = "needs `Deserialize` and `JsonSchema`",
    note = "put `#[skills_core::payload]` on the type, or derive both",
    note = "if the executor is to supply it, write `#[inject] name: &{Self}`",
    note = "if it derives `JsonSchema` already, check that the derive is from schemars 1 (`cargo tree -i schemars`)"
)]
pub trait Input: Sized {
    const IS_VALID: bool = true;

    fn schema(generator: SchemaGenerator) -> Schema;
    fn read(arguments: Arguments<'_>) -> Result<Self, ReadError>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema> Input for T {
    fn schema(generator: SchemaGenerator) -> Schema {
        generator.into_root_schema_for::<T>()
    }

    fn read(arguments: Arguments<'_>) -> Result<Self, ReadError> {
        arguments.read()
    }
}

/// The type itself, unless the constant fails to compile.
pub trait Checked<const IS_VALID: bool> {
    type Type: ?Sized;
}

impl<T: ?Sized> Checked<true> for T {
    type Type = T;
}

// The input of a skill without fields. A doc comment would become its description.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoInput {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the output of a skill",
    label = "needs `Serialize` and `JsonSchema`",
    note = "put `#[skills_core::payload]` on the type, or derive both",
    note = "if it derives `JsonSchema` already, check that the derive is from schemars 1 (`cargo tree -i schemars`)"
)]
pub trait Output {
    fn schema(generator: SchemaGenerator) -> Schema;
    fn finish(self) -> JobResult;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> Output for T {
    fn schema(generator: SchemaGenerator) -> Schema {
        generator.into_root_schema_for::<T>()
    }

    fn finish(self) -> JobResult {
        job::succeeded(write::write_output(&self))
    }
}

/// [`SkillError`] without its supertraits, each of which would be an error of its own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the error of a skill, because it declares no codes",
    label = "not a `SkillError`",
    note = "for errors that callers should see, use an enum with `#[derive(SkillError)]`",
    note = "for a text that callers should see, use `skills_core::Failed`",
    note = "for errors that only belong in the log, use `skills_core::Internal`, which takes any error through `?`"
)]
pub trait Failure {
    const CODES: &'static [Declaration];
    fn finish(self) -> JobResult;
}

#[diagnostic::do_not_recommend]
impl<E: SkillError> Failure for E {
    const CODES: &'static [Declaration] = E::CODES;

    fn finish(self) -> JobResult {
        SkillError::finish(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be injected into a skill",
    label = "must be `Send + Sync + Sized`",
    note = "calls share it between threads: use `Arc` for `Rc`, and `Mutex` for `Cell` or `RefCell`",
    note = "for a trait object, provide and inject `Arc<dyn Trait + Send + Sync>`"
)]
pub trait Injected {
    const DEPENDENCY: Dependency;
    fn get(injector: &Injector) -> &Self;
}

#[diagnostic::do_not_recommend]
impl<T: Any + Send + Sync> Injected for T {
    const DEPENDENCY: Dependency = Dependency::of::<T>();

    fn get(injector: &Injector) -> &T {
        injector.get()
    }
}

/// A return type as an output and an error.
pub trait Returns<const IS_RESULT: bool> {
    type Output;
    type Error;

    fn into_result(self) -> Result<Self::Output, Self::Error>;
}

impl<T> Returns<false> for T {
    type Output = T;
    type Error = Infallible;

    fn into_result(self) -> Result<T, Infallible> {
        Ok(self)
    }
}

impl<T, E> Returns<true> for Result<T, E> {
    type Output = T;
    type Error = E;

    fn into_result(self) -> Self {
        self
    }
}

/// The input of a registered pipeline, as its first step wants it.
pub struct Encoded(WriteResult);

opaque_debug!(Encoded);

impl Encoded {
    pub fn new<F: Flow>(_flow: fn() -> F, input: F::Input) -> Self {
        Self(F::encode(input))
    }
}

impl Sendable for Encoded {
    fn write(self) -> WriteResult {
        self.0
    }
}

#[diagnostic::on_unimplemented(
    message = "the function has `{Self}` where its contract file has `{Expected}`",
    label = "use `{Expected}`",
    note = "a function that implements a contract takes `#[input] input: module::Input`, and returns `module::Output` or `Result<module::Output, module::Error>`"
)]
pub trait Matches<Expected>: Sized {
    fn from_contract(value: Expected) -> Self;
    fn to_contract(self) -> Expected;
}

#[diagnostic::do_not_recommend]
impl<T> Matches<T> for T {
    fn from_contract(value: T) -> T {
        value
    }

    fn to_contract(self) -> T {
        self
    }
}

/// An error that a function may have where its contract file has `Declared`.
#[diagnostic::on_unimplemented(
    message = "the function fails with `{Self}`, whose codes are not those of its contract file",
    label = "use `{Declared}`",
    note = "a function that implements a contract fails with the module's `Error`, or with `skills_core::Internal`"
)]
pub trait Answers<Declared> {
    fn finish(self) -> JobResult;
}

/// Marks the `Error` that `contract!` generates.
pub trait ContractError: SkillError {}

#[diagnostic::do_not_recommend]
impl<E: ContractError> Answers<E> for E {
    fn finish(self) -> JobResult {
        job::failed(self)
    }
}

#[diagnostic::do_not_recommend]
impl<Declared> Answers<Declared> for Internal {
    fn finish(self) -> JobResult {
        job::failed(self)
    }
}

#[diagnostic::do_not_recommend]
impl<Declared> Answers<Declared> for Infallible {
    fn finish(self) -> JobResult {
        match self {}
    }
}

/// Reads the `Input` of a contract file, whose schema is the file's and not the type's.
pub fn read<T: DeserializeOwned>(arguments: Arguments<'_>) -> Result<T, ReadError> {
    arguments.read()
}

/// Writes the `Output` of a contract file.
pub fn write<T: Serialize>(output: &T) -> JobResult {
    job::succeeded(write::write_output(output))
}
