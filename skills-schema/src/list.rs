/// Appends the items that the list did not have before.
pub(crate) fn add_new<T: PartialEq>(list: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let new: Vec<_> = items.into_iter().filter(|item| !list.contains(item)).collect();
    list.extend(new);
}
