//! An operator's orders, for a program that is about to run skills.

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
        let at_rest = || self.database().read_at_rest(|connection| Reader(connection).news(0));
        let read = self.read(|reader| reader.news(0));
        let (standings, _) = read.or_else(|error| at_rest().ok_or(error))?;
        let suspended = standings.iter().filter(|(_, standing)| standing.is_suspended);
        suspended.filter_map(|(skill, _)| executor.health(skill).ok()).for_each(|it| it.suspend());
        Ok(())
    }
}
