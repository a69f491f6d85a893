use skills_core::prelude::*;

#[payload]
struct Guest {
    name: String,
}

#[payload]
struct Wish {
    guest: Guest,
}

/// Books a table.
#[skill]
async fn table_book(#[inject] cx: &Context) -> bool {
    cx.ask::<Wish>("Which?").await.is_ok()
}

fn main() {}
