//! Applies an operator's stored suspensions before a program runs skills.

use std::io::ErrorKind;

use skills_core::Executor;

use super::{Error, History, Reader};

impl History {
    /// Suspends the skills that an operator has suspended. Call it before [`record`](Self::record),
    /// which only logs an order that it cannot read.
    ///
    /// ```no_run
    /// # let executor = skills_core::Executor::builder().build()?;
    /// let history = skills_host::history::History::of_program()?;
    /// history.apply_orders(&executor)?;
    /// let _recorder = history.record(&executor);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is a history and it cannot be read, so that it may hold an order.
    pub fn apply_orders(&self, executor: &Executor) -> Result<(), Error> {
        if self.path().try_exists().is_err_and(|error| error.kind() == ErrorKind::NotADirectory) {
            return Ok(());
        }
        let unlocked =
            || self.database().read_unlocked(|connection| Reader(connection).notices_after(0));
        let read = self.read(|reader| reader.notices_after(0));
        let (summaries, _) = read.or_else(|error| unlocked().ok_or(error))?;
        let suspended = summaries.iter().filter(|(_, notice_summary)| notice_summary.is_suspended);
        suspended.filter_map(|(skill, _)| executor.health(skill).ok()).for_each(|it| it.suspend());
        Ok(())
    }
}
