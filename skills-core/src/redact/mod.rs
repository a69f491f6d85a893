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
    source: Source,
}

enum Source {
    Input {
        input: Vec<u8>,
        schema: Arc<Value>,
        limits: Limits,
        /// Made on first use, since most calls never have a text to search.
        forms: OnceLock<Arc<Forms>>,
    },
    /// What interceptors have put into the inputs of a call and of all that are nested in it.
    Added(Mutex<Option<Arc<Forms>>>),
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
        let (input, schema, forms) = (input.to_vec(), Arc::clone(schema), OnceLock::new());
        let source = Source::Input { input, schema, limits: *limits, forms };
        let secrets = Arc::new(Self { outer: outer.cloned(), source });
        secrets.register();
        secrets
    }

    /// The outermost secrets of a call that meets interceptors. A skill may repeat what they
    /// [`add`](Self::add) to a nested call, so the calls further out must learn of it.
    pub(crate) fn for_interceptors() -> Arc<Self> {
        Arc::new(Self { outer: None, source: Source::Added(Mutex::default()) })
    }

    /// Makes the secrets that an interceptor has added to an input known to the outermost call,
    /// and so to each call within it. `inputs` are the one that it got, and the one that it made.
    pub(crate) fn add(
        self: &Arc<Self>,
        inputs: [&[u8]; 2],
        validator: &Validator,
        limits: &Limits,
    ) {
        match (&self.outer, &self.source, validator.schema_with_secrets()) {
            (Some(outer), ..) => outer.add(inputs, validator, limits),
            (None, Source::Added(all), Some(schema)) => {
                let [before, after] = inputs.map(|input| find(input, schema, limits));
                Arc::make_mut(all.lock().get_or_insert_default()).merge(after, &before);
                self.register();
            }
            _ => {}
        }
    }

    fn register(self: &Arc<Self>) {
        IN_USE.lock().insert(Arc::as_ptr(self).addr(), Arc::downgrade(self));
    }

    fn own_forms(&self) -> Option<Arc<Forms>> {
        match &self.source {
            Source::Input { input, schema, limits, forms } => {
                Some(Arc::clone(forms.get_or_init(|| find(input, schema, limits).into())))
            }
            Source::Added(all) => all.lock().clone(),
        }
    }

    fn with_outer(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |call| call.outer.as_deref())
    }

    fn all_forms(&self) -> Vec<Arc<Forms>> {
        self.with_outer().filter_map(Self::own_forms).collect()
    }

    /// The size of what this keeps in memory.
    pub(crate) fn bytes(&self) -> usize {
        let own = |call: &Self| match &call.source {
            Source::Input { input, .. } => input.len(),
            Source::Added(all) => all.lock().as_ref().map_or(0, |all| all.bytes),
        };
        self.with_outer().map(own).sum()
    }

    /// Hides the secrets in a text about the call.
    pub(crate) fn hide_in(&self, text: &mut String) {
        *text = forms::hide(text, &self.all_forms());
    }

    /// Whether JSON text repeats one of them.
    pub(crate) fn occur_in(&self, json: &str) -> bool {
        if self.all_forms().is_empty() {
            return false;
        }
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
        // Most calls with interceptors add nothing, and are spared the lock that all share.
        if !matches!(&self.source, Source::Added(all) if all.lock().is_none()) {
            IN_USE.lock().remove(&ptr::from_ref(self).addr());
        }
    }
}

fn find(input: &[u8], schema: &Value, limits: &Limits) -> Forms {
    // An input that cannot be read never reaches a skill.
    Forms::find(&Tree::parse(input, limits).unwrap_or(Tree::Null), &Place::root(schema))
}

/// Hides the secrets of every call that is under way.
pub(crate) fn hide_all(text: &str) -> String {
    let calls: Vec<_> = IN_USE.lock().values().filter_map(Weak::upgrade).collect();
    forms::hide(text, &Vec::from_iter(calls.iter().filter_map(|call| call.own_forms())))
}
