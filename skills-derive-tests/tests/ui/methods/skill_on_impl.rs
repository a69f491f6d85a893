use skills_core::prelude::*;

struct Ruler;

#[skill]
impl Ruler {
    /// Counts the bytes of a text.
    fn text_measure(&self, text: &str) -> usize {
        text.len()
    }
}

fn main() {
    Ruler.text_measure("a");
}
