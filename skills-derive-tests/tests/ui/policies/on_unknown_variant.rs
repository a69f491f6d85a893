use skills_core::prelude::*;

#[derive(Debug, thiserror::Error, SkillError)]
enum PostError {
    /// Nothing was posted.
    #[error("busy")]
    Busy,
    #[error("broken")]
    #[skill_error(internal)]
    Broken,
}

/// Posts a text.
#[skill(retry(on = [Bussy]))]
fn text_post(text: &str) -> Result<usize, PostError> {
    text.parse().map_err(|_| if text.is_empty() { PostError::Busy } else { PostError::Broken })
}

fn main() {
    let _ = text_post("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextPostSkill::call(&executor, "a".to_owned());
}
