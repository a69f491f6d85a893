use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use skills_core::extend::LateWrites;
use skills_core::{Contract, Executor, Limits, Registry, Reply};
use tokio_util::sync::CancellationToken;

use super::batch;
use crate::cli::args::Call;
use crate::cli::signals::{self, INTERRUPTED};
use crate::cli::store_flags::warn_if_in_memory;
use crate::cli::terminal::Terminal;
use crate::cli::{Failure, Remote, Result, Setup, output};
use crate::selection::is_named;
use crate::{call_input, stderr};

/// The skill to call, and how.
pub(super) struct CallSpec {
    target: Target,
    name: String,
    timeout: Option<Duration>,
    is_lenient: bool,
    idempotency_key: Option<String>,
    /// `None` for a skill that cannot ask.
    terminal: Option<Terminal>,
    pub(super) limits: Limits,
    /// In a batch of one job, the writes that were still running when their lines were answered.
    pub(super) late_writes: Option<LateWrites>,
    pub(super) interrupt: CancellationToken,
}

enum Target {
    Skills(Executor),
    /// For a dry run, which needs nothing that `setup` provides.
    Contracts(Registry),
}

impl CallSpec {
    async fn open(arguments: &Call, setup: Setup<'_>) -> Result<Self> {
        let (limits, target) = if arguments.dry_run {
            let registry = setup.remote.registry_or_folder(arguments.from.as_deref())?;
            let registry = arguments.executor_flags.overrides_flag.enabled(registry)?;
            registry.verify(registry.get(&arguments.name))?;
            (Limits::default(), Target::Contracts(registry))
        } else {
            let flags = &arguments.executor_flags;
            let builder = match is_plain_read(&arguments.name) && setup.remote.url().is_none() {
                true => setup.builder().await?,
                false => flags.builder(setup).await?,
            };
            let executor = flags.apply(&builder.build_for(&arguments.name)?)?;
            warn_if_in_memory(&executor, executor.registry().get(&arguments.name).into_iter());
            (*executor.limits(), Target::Skills(executor))
        };
        let is_serial =
            arguments.batch.is_some() && arguments.jobs.is_none_or(|jobs| jobs.get() == 1);
        let may_ask = matches!(&target, Target::Skills(it) if it.takes_context(&arguments.name));
        let is_stdin_free = arguments.batch.as_ref().is_none_or(|path| path != "-");
        Ok(Self {
            terminal: may_ask.then(|| Terminal::new(arguments.yes, is_stdin_free)),
            late_writes: is_serial.then(LateWrites::default),
            target,
            name: arguments.name.clone(),
            timeout: arguments.timeout,
            is_lenient: arguments.lenient,
            idempotency_key: arguments.idempotency_key.clone(),
            limits,
            interrupt: CancellationToken::new(),
        })
    }

    fn contract(&self) -> Option<&Contract> {
        match &self.target {
            Target::Skills(executor) => executor.registry().get(&self.name).ok(),
            Target::Contracts(registry) => registry.get(&self.name).ok(),
        }
    }

    fn executor(&self) -> Option<&Executor> {
        match &self.target {
            Target::Skills(executor) => Some(executor),
            Target::Contracts(_) => None,
        }
    }

    pub(super) async fn call(&self, input: &[u8]) -> Reply {
        match &self.target {
            Target::Contracts(registry) => registry.dry_run(&self.name, input, self.is_lenient),
            Target::Skills(executor) => {
                let mut call = executor
                    .call_json(&self.name, input)
                    .cancel_on(self.interrupt.cancelled())
                    .timeout(self.timeout.unwrap_or(Duration::MAX));
                if let Some(collector) = &self.late_writes {
                    call = call.collect_late_writes(collector);
                }
                if let Some(key) = &self.idempotency_key {
                    call = call.idempotency_key(key);
                }
                if let Some(terminal) = &self.terminal {
                    call = terminal.answer_for(call);
                }
                if self.is_lenient { call.lenient().await } else { call.await }
            }
        }
    }
}

/// A read that can call no other skill leaves nothing in the journal, so it is spared the opening
/// of the store.
fn is_plain_read(name: &str) -> bool {
    Registry::linked().is_ok_and(|linked| {
        linked.get(name).is_ok_and(|contract| contract.read_only) && !linked.takes_context(name)
    })
}

pub(super) fn run(arguments: &Call, setup: Setup<'_>) -> Result {
    if arguments.unchecked {
        return call_unchecked(arguments, setup.remote);
    }
    setup.block_on(call(arguments, setup))
}

/// Calls a tool of another server as `test` does, so that it can repeat what that has found.
fn call_unchecked(arguments: &Call, remote: &Remote) -> Result {
    remote.refuse_fleet("--unchecked")?;
    let (name, tools) = (&arguments.name, remote.mcp.foreign_tools()?.0.into_iter());
    let named = tools.filter(|tool| is_named(tool.contract(), name));
    let Some(mut tool) = named.max_by_key(|tool| tool.contract().version.major) else {
        let rule = "--unchecked is only for the tools of --mcp and --mcp-config";
        return Err(Failure::new(format!("{rule}, and `{name}` is none of them")));
    };
    let (contract, limit) = (tool.contract(), Limits::default().input_bytes);
    let input = call_input::assemble(&arguments.input, &contract.input_schema, limit)?;
    let timeout = arguments.timeout.unwrap_or(contract.timeout());
    let failure = match tool.call(&String::from_utf8_lossy(&input), timeout) {
        Ok(seen) => seen.error().map(|error| format!("{}: {}", error.code, error.message)),
        Err(violation) => Some(violation.text),
    };
    if let Some(answer) = tool.last_answer() {
        output::print(format!("{answer}\n"))?;
    }
    let Some(failure) = failure else { return Ok(ExitCode::SUCCESS) };
    stderr::error(failure);
    Ok(ExitCode::FAILURE)
}

async fn call(arguments: &Call, setup: Setup<'_>) -> Result {
    let spec = Arc::new(CallSpec::open(arguments, setup).await?);
    let input = match (spec.contract(), &arguments.batch) {
        (Some(contract), Some(path)) => {
            let jobs = arguments.jobs.map_or_else(|| default_jobs(contract, &spec), usize::from);
            return finish(spec.executor(), &spec.interrupt, batch::run(&spec, path, jobs)).await;
        }
        (Some(contract), None) => {
            call_input::assemble(&arguments.input, &contract.input_schema, spec.limits.input_bytes)?
        }
        // The skill is unknown, which the executor will report.
        (None, _) => Vec::new(),
    };
    finish(spec.executor(), &spec.interrupt, async {
        let reply = spec.call(&input).await;
        output::print(format!("{reply}\n"))?;
        Ok(reply.is_ok())
    })
    .await
}

/// Writes run one at a time, in the order of the file. Reads run as many at once as need not queue.
fn default_jobs(contract: &Contract, spec: &CallSpec) -> usize {
    let limit = spec.executor().and_then(|executor| executor.concurrency_limit(&spec.name));
    if contract.read_only { limit.unwrap_or(usize::MAX).clamp(1, 16) } else { 1 }
}

/// Runs `calls`, which tells whether all succeeded, and lets late writes and undo steps end.
pub(super) async fn finish(
    executor: Option<&Executor>,
    interrupt: &CancellationToken,
    calls: impl Future<Output = Result<bool>>,
) -> Result {
    signals::cancel_on_signal(interrupt.clone())?;
    let all_succeeded = calls.await;
    if all_succeeded.is_err() {
        interrupt.cancel();
    }
    if let Some(executor) = executor {
        executor.drain().await;
        let _ = executor.journal().close().await;
    }
    Ok(match all_succeeded? {
        _ if interrupt.is_cancelled() => ExitCode::from(INTERRUPTED),
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    })
}
