use skills_core::prelude::*;

#[payload]
struct Wish {
    guests: Vec<String>,
}

/// Books a table.
#[skill]
async fn table_book(#[inject] cx: &Context) -> bool {
    cx.ask::<Wish>("Which?").await.is_ok()
}

fn main() {}
