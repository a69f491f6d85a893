//! Hides the secrets of an input wherever a skill repeats them.

mod forms;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::{iter, mem, ptr};

use parking_lot::Mutex;
use serde_json::Value;
use skills_contract::json::from_checked;
use skills_contract::schema::Place;
use skills_contract::schema::place::HIDDEN;
use skills_schema::json::Tree;
use skills_schema::validation::Validator;

use self::forms::Forms;
use crate::Limits;

/// Every [`Secrets`] of the process, by address. A panic hook cannot tell which call it is in.
static IN_USE: Mutex<BTreeMap<usize, Weak<Secrets>>> = Mutex::new(BTreeMap::new());

/// The secrets in the input of one call, and of the calls that it is nested in.
pub(crate) struct Secrets {
    outer: Option<Arc<Self>>,
    input: Vec<u8>,
    schema: Arc<Value>,
    limits: Limits,
    /// Made on first use, since most calls never have a text to search.
    forms: OnceLock<Forms>,
}

impl Secrets {
    /// None if neither this call nor an outer one can have a secret.
    #[inline]
    pub(crate) fn of_call(
        input: &[u8],
        validator: &Validator,
        limits: &Limits,
        outer: Option<&Arc<Self>>,
    ) -> Option<Arc<Self>> {
        match validator.schema_with_secrets().filter(|_| input.len() <= limits.input_bytes) {
            Some(schema) => Some(Self::new(input, schema, limits, outer)),
            None => outer.cloned(),
        }
    }

    fn new(
        input: &[u8],
        schema: &Arc<Value>,
        limits: &Limits,
        outer: Option<&Arc<Self>>,
    ) -> Arc<Self> {
        let secrets = Arc::new(Self {
            outer: outer.cloned(),
            input: input.to_vec(),
            schema: Arc::clone(schema),
            limits: *limits,
            forms: OnceLock::new(),
        });
        IN_USE.lock().insert(Arc::as_ptr(&secrets).addr(), Arc::downgrade(&secrets));
        secrets
    }

    fn own_forms(&self) -> &Forms {
        self.forms.get_or_init(|| {
            // An input that cannot be read never reaches a skill.
            let input = Tree::parse(&self.input, &self.limits).unwrap_or(Tree::Null);
            Forms::find(&input, &Place::root(&self.schema))
        })
    }

    fn with_outer(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |call| call.outer.as_deref())
    }

    fn all_forms(&self) -> Vec<&Forms> {
        self.with_outer().map(Self::own_forms).collect()
    }

    /// The size of the inputs that this keeps in memory.
    pub(crate) fn bytes(&self) -> usize {
        self.with_outer().map(|call| call.input.len()).sum()
    }

    /// Hides the secrets in a text about the call.
    pub(crate) fn hide_in(&self, text: &mut String) {
        *text = forms::hide(text, &self.all_forms());
    }

    /// Whether JSON text repeats one of them.
    pub(crate) fn occur_in(&self, json: &str) -> bool {
        let Ok(value) = from_checked::<Value>(json) else { return true };
        let mut hidden = value.clone();
        self.hide_in_value(&mut hidden);
        hidden != value
    }

    /// Hides them in each string, key and number of a value.
    pub(crate) fn hide_in_value(&self, value: &mut Value) {
        match value {
            Value::String(text) if text != HIDDEN => self.hide_in(text),
            Value::Number(number) => {
                let digits = number.to_string();
                if forms::hide(&digits, &self.all_forms()) != digits {
                    *value = HIDDEN.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in_value(item)),
            Value::Object(members) => {
                for (mut key, mut member) in mem::take(members) {
                    self.hide_in(&mut key);
                    self.hide_in_value(&mut member);
                    members.insert(key, member);
                }
            }
            _ => {}
        }
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        IN_USE.lock().remove(&ptr::from_ref(self).addr());
    }
}

/// Hides the secrets of every call that is under way.
pub(crate) fn hide_all(text: &str) -> String {
    let calls: Vec<_> = IN_USE.lock().values().filter_map(Weak::upgrade).collect();
    forms::hide(text, &Vec::from_iter(calls.iter().map(|call| call.own_forms())))
}
