use skills_core::prelude::*;

type Wish = bool;

/// Books a table.
#[skill]
async fn table_book(#[inject] cx: &Context) -> bool {
    cx.ask::<Wish>("Which?").await.is_ok()
}

fn main() {}
