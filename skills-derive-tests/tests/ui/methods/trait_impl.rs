use skills_core::prelude::*;

struct Ruler;

trait Measure {
    fn text_measure(&self, text: &str) -> usize;
}

#[skills]
impl Measure for Ruler {
    /// Counts the bytes of a text.
    #[skill]
    fn text_measure(&self, text: &str) -> usize {
        text.len()
    }
}

fn main() {
    Ruler.text_measure("a");
    let executor = Executor::builder().build().unwrap();
    let _ = TextMeasureSkill::call(&executor, "a".to_owned());
}
