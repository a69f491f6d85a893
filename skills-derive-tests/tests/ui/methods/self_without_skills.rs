use skills_core::prelude::*;

struct Ruler;

impl Ruler {
    /// Counts the bytes of a text.
    #[skill]
    fn text_measure(&self, text: &str) -> usize {
        text.len()
    }
}

fn main() {
    Ruler.text_measure("a");
}
