//! The static description that `#[skill]` puts in the binary for each skill.

#![expect(unsafe_code, reason = "linkme places its statics in a section of their own")]

use std::any::{TypeId, type_name};
use std::fmt;

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use crate::define::skill_error::Declaration;
use crate::define::{Arguments, Injector, StartResult};
use crate::{Contract, ErrorCode};

/// Every skill in the program, in no order.
#[linkme::distributed_slice]
pub static SKILLS: [Option<Descriptor>];

/// Keeps the slice from being empty, which has crashed lld on Windows.
#[linkme::distributed_slice(SKILLS)]
static SENTINEL: Option<Descriptor> = None;

/// The path of each test that `worker_test!` has defined.
#[linkme::distributed_slice]
pub static WORKER_TESTS: [Option<&'static str>];

#[linkme::distributed_slice(WORKER_TESTS)]
static NO_TEST: Option<&str> = None;

#[doc(hidden)]
#[derive(Debug)]
pub struct Descriptor {
    pub name: &'static str,
    pub major: u64,
    pub location: Location,
    /// The contract as JSON, without the parts that `source` supplies.
    pub contract_json: &'static str,
    pub source: Source,
    /// The name and major of a fallback that was given as a type.
    pub fallback: Option<(&'static str, u64)>,
    pub needs: &'static [Dependency],
    pub is_blocking: bool,
    pub start: fn(Arguments<'_>, Injector) -> StartResult,
}

pub(crate) type SchemaFn = fn(SchemaGenerator) -> Schema;

/// Where the rest of a contract comes from.
#[doc(hidden)]
#[derive(Debug)]
pub enum Source {
    /// A contract file has it all.
    File,
    Types {
        docs: &'static str,
        input: SchemaFn,
        output: SchemaFn,
        errors: &'static [Declaration],
    },
    Pipeline {
        docs: &'static str,
        plan: fn() -> super::flow::plan::Plan,
    },
}

/// The type of an `#[inject]` parameter.
#[derive(Debug)]
pub struct Dependency {
    pub(crate) id: TypeId,
    pub(crate) name: fn() -> &'static str,
}

impl Dependency {
    pub(crate) const fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T> }
    }
}

/// A place in a program's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    /// The path, as the compiler was given it.
    pub file: &'static str,
    /// The line, counted from 1.
    pub line: u32,
}

impl Location {
    #[track_caller]
    pub(crate) fn caller() -> Self {
        let caller = std::panic::Location::caller();
        Self { file: caller.file(), line: caller.line() }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            // A place that is no file, such as a fleet, has no lines.
            0 => f.write_str(self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

impl Descriptor {
    /// The contract before it is normalised, and before a pipeline's steps are added to it.
    pub(crate) fn contract(&self) -> Contract {
        let mut contract: Contract =
            serde_json::from_str(self.contract_json).expect("the macro wrote a contract");
        if let Source::Types { docs, .. } | Source::Pipeline { docs, .. } = self.source {
            contract.description = unindent(docs);
        }
        if let Source::Types { input, output, errors, .. } = self.source {
            contract.input_schema = derive_readable(input);
            contract.output_schema = derive_output(output);
            contract.error_codes = errors.iter().map(error_code).collect();
            let retried = contract.retry_policy.iter_mut().flat_map(|retry| &mut retry.on);
            for name in
                retried.chain(contract.fallback.iter_mut().flat_map(|fallback| &mut fallback.on))
            {
                if let Some(error) = errors.iter().find(|error| error.variant == name) {
                    error.code.clone_into(name);
                }
            }
        }
        if let (Some(fallback), Some((name, major))) = (&mut contract.fallback, self.fallback) {
            fallback.skill = format!("{name}@{major}");
        }
        contract
    }
}

pub(crate) fn derive_output(schema: SchemaFn) -> Value {
    derive(schema, SchemaSettings::draft2020_12().for_serialize())
}

/// The schema for deserialising a type, which may differ from the one for serialising it.
pub(crate) fn derive_readable(schema: SchemaFn) -> Value {
    derive(schema, SchemaSettings::draft2020_12().for_deserialize())
}

fn derive(schema: SchemaFn, settings: SchemaSettings) -> Value {
    let mut schema = schema(settings.into_generator());
    // The title is the name of a Rust type, which is no part of a contract.
    schema.remove("title");
    schema.to_value()
}

fn error_code(declaration: &Declaration) -> ErrorCode {
    let mut error = ErrorCode::new(declaration.code, unindent(declaration.docs));
    error.retryable = declaration.retryable;
    error.fault = declaration.fault;
    error
}

/// Removes the indentation that all lines of a doc comment share.
fn unindent(docs: &str) -> String {
    let margin_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin =
        docs.lines().filter(|line| !line.trim().is_empty()).map(margin_of).min().unwrap_or(0);
    let lines: Vec<_> =
        docs.lines().map(|line| line.get(margin..).unwrap_or_default().trim_end()).collect();
    lines.join("\n").trim().to_owned()
}
