//! Stand-ins that let skills type-check without the feature `runtime`. None of them can run, since
//! only an executor makes [`Arguments`] or a [`Call`].

#![expect(missing_docs, reason = "only generated code names these")]

use std::convert::Infallible;

use super::call::{BoxFuture, Call, Request};
use super::flow::Flow;
use super::job::{Injector, JobResult, StartResult};

#[derive(Clone, Copy, Debug)]
pub struct Arguments<'a>(&'a Infallible);

#[derive(Debug)]
pub enum ReadError {}

impl Arguments<'_> {
    pub(crate) fn read<T>(self) -> Result<T, ReadError> {
        match *self.0 {}
    }
}

pub fn start_pipeline<F: Flow>(
    _: fn() -> F,
    _: fn(F::Output) -> JobResult,
    arguments: Arguments<'_>,
    _: Injector,
) -> StartResult {
    match *arguments.0 {}
}

impl<'a, R: Request<'a>> IntoFuture for Call<'a, R> {
    type Output = R::Response;
    type IntoFuture = BoxFuture<'a, R::Response>;

    fn into_future(self) -> Self::IntoFuture {
        unreachable!("a call needs an executor, or a context that an executor has made")
    }
}
