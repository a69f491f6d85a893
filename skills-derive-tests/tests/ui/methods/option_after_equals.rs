use skills_core::prelude::*;

struct Ruler;

#[skills]
impl Ruler {
    /// Counts the bytes of a text.
    #[skill = "measure"]
    fn text_measure(&self, text: &str) -> usize {
        text.len()
    }
}

fn main() {
    Ruler.text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
