//! When `export` and `import` may replace a file: only if nobody's work is lost by it.

use crate::cli::{Failure, Result};
use crate::contracts::folder::File;
use crate::files;

/// Given an existing file, says what would be lost if it were replaced.
pub(crate) type OverwriteCheck<'a> = &'a dyn Fn(&File) -> Option<String>;

/// Writes the drafts. Without `force`, it writes none if replacing any file would lose something.
pub(crate) fn write(drafts: &[File], force: bool, check: OverwriteCheck<'_>) -> Result<()> {
    drafts.iter().try_for_each(|draft| files::refuse_special("write", &draft.path))?;
    let (mut changed, mut losses) = (Vec::new(), Vec::new());
    for draft in drafts {
        let path = &draft.path;
        match path.exists().then(|| files::read_text(path)) {
            // The file differs at most in its encoding and line ends, so it is left alone.
            Some(Ok(text)) if text.lines().eq(draft.text.lines()) => continue,
            Some(Ok(text)) if !force => {
                let loss = check(&File { path: path.clone(), text });
                losses.extend(loss.map(|loss| format!("{}: {loss}", path.display())));
            }
            Some(Err(failure)) if !force => losses.push(failure.to_string()),
            _ => {}
        }
        changed.push(draft);
    }
    refuse(losses)?;
    Ok(changed.iter().try_for_each(|draft| files::replace(&draft.path, &draft.text))?)
}

/// Fails if there is any reason not to write.
pub(crate) fn refuse(reasons: impl IntoIterator<Item = String>) -> Result<()> {
    let lines = reasons.into_iter().map(|reason| format!("\n{reason}").replace('\n', "\n  "));
    match lines.collect::<String>() {
        none if none.is_empty() => Ok(()),
        lines => Err(Failure::new(format!(
            "nothing was written, because of these files:{lines}\n\
             Mend or move them, choose another folder, or write all the same with `--force`."
        ))),
    }
}

/// Refuses to replace a page that lacks `mark`, the line that an export puts in its own pages.
pub(crate) fn unless_marked(page: &File, mark: &str) -> Option<String> {
    (!page.text.lines().any(|line| line == mark)).then(|| "no export wrote it".to_owned())
}
