use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use skills_core::{Contract, Executor, Limits, Registry, Reply};
use tokio_util::sync::CancellationToken;

use super::batch;
use crate::cli::Call;
use crate::failure::Failure;
use crate::program::{self, Setup};
use crate::{input, output};

/// What a shell reports for a program that Ctrl-C has ended.
const INTERRUPTED: u8 = 130;

/// The skill to call, and how.
pub(super) struct Line {
    pub(super) executor: Executor,
    name: String,
    timeout: Option<Duration>,
    pub(super) interrupt: CancellationToken,
}

impl Line {
    pub(super) async fn call(&self, input: &[u8]) -> Reply {
        let call = self.executor.call_json(&self.name, input).cancel_on(self.interrupt.cancelled());
        call.timeout(self.timeout.unwrap_or(Duration::MAX)).await
    }
}

pub(super) fn run(arguments: &Call, setup: Setup<'_>) -> Result<ExitCode, Failure> {
    program::block_on(call(arguments, setup))
}

async fn call(arguments: &Call, setup: Setup<'_>) -> Result<ExitCode, Failure> {
    let mut builder = setup.builder().await?;
    let is_serial = arguments.batch.is_some() && arguments.jobs.is_none_or(|jobs| jobs.get() == 1);
    if is_serial
        && Registry::linked()?.get(&arguments.name).is_ok_and(|contract| !contract.read_only)
    {
        // A thread that has timed out may still be writing, and keeps the one seat until it stops.
        builder = builder.max_concurrency(&arguments.name, 1);
    }
    let line = Arc::new(Line {
        executor: builder.build_for(&arguments.name)?,
        name: arguments.name.clone(),
        timeout: arguments.timeout,
        interrupt: CancellationToken::new(),
    });
    let input = match (line.executor.registry().get(&line.name), &arguments.batch) {
        (Ok(contract), Some(path)) => {
            let jobs = arguments
                .jobs
                .map_or_else(|| default_jobs(contract, line.executor.limits()), usize::from);
            return finish(&line, batch::run(&line, path, jobs)).await;
        }
        (Ok(contract), None) => input::assemble(
            &arguments.input,
            &contract.input_schema,
            line.executor.limits().input_bytes,
        )?,
        // The executor words the reply for an unknown skill.
        (Err(_), _) => Vec::new(),
    };
    finish(&line, async {
        let reply = line.call(&input).await;
        output::print(format!("{reply}\n"))?;
        Ok(reply.is_ok())
    })
    .await
}

/// Calls that change something happen in the order of the file, and none has to queue.
fn default_jobs(contract: &Contract, limits: &Limits) -> usize {
    let seats = contract
        .max_concurrency
        .map(|seats| seats as usize)
        .or(contract.isolate.map(|_| limits.workers_per_skill));
    if contract.read_only { seats.unwrap_or(usize::MAX).clamp(1, 16) } else { 1 }
}

/// Runs `calls`, which tells whether all succeeded, and lets undo steps end.
async fn finish(
    line: &Line,
    calls: impl Future<Output = Result<bool, Failure>>,
) -> Result<ExitCode, Failure> {
    tokio::spawn(watch_for_ctrl_c(line.interrupt.clone()));
    let all_succeeded = calls.await;
    if all_succeeded.is_err() {
        line.interrupt.cancel();
    }
    line.executor.drain().await;
    Ok(match all_succeeded? {
        _ if line.interrupt.is_cancelled() => ExitCode::from(INTERRUPTED),
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    })
}

/// The first Ctrl-C cancels the calls, and the second ends the program.
async fn watch_for_ctrl_c(interrupt: CancellationToken) {
    while tokio::signal::ctrl_c().await.is_ok() {
        if interrupt.is_cancelled() {
            std::process::exit(INTERRUPTED.into());
        }
        interrupt.cancel();
    }
}
