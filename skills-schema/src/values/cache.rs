//! What is worked out once for a schema, since each item of a long list or map asks the same.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;
use skills_contract::schema::walk::addresses;

use super::shape::Shape;
use crate::pattern::{BUDGET, Patterns};

pub(super) type Shapes<'a> = Rc<[Shape<'a>]>;

pub(super) struct Cache<'a> {
    root: &'a Value,
    shapes: RefCell<HashMap<Vec<*const Value>, Shapes<'a>>>,
    /// The keys of `patternProperties`.
    patterns: RefCell<Patterns<'a>>,
}

impl<'a> Cache<'a> {
    pub(super) fn new(root: &'a Value) -> Rc<Self> {
        Rc::new(Self { root, shapes: RefCell::default(), patterns: RefCell::default() })
    }

    /// The shapes of a value that meets all of `schemas`.
    pub(super) fn shapes(&self, schemas: &[&'a Value]) -> Shapes<'a> {
        let all = || Shape::all(self.root, schemas).into();
        Rc::clone(self.shapes.borrow_mut().entry(addresses(schemas)).or_insert_with(all))
    }

    /// The schemas that apply to the member with this name.
    pub(super) fn member(&self, object: &Shape<'a>, name: &str) -> Vec<&'a Value> {
        let mut patterns = self.patterns.borrow_mut();
        object.member_schemas(name, |pattern| patterns.matches(pattern, name, &BUDGET.into()))
    }
}
