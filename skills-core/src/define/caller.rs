use std::any::Any;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::define::TypeMap;
use crate::{CallError, Contract, codes};

/// Who makes a call: an id, scopes and typed extensions. It is cheap to clone.
///
/// ```
/// use skills_core::Caller;
///
/// struct Tenant(u32);
///
/// let caller = Caller::new("billing").with_scopes(["ledger:read"]).with_extension(Tenant(7));
/// assert!(caller.has_scope("ledger:read") && !caller.has_scope("ledger:write"));
/// assert_eq!(caller.extension::<Tenant>().unwrap().0, 7);
/// ```
#[derive(Clone)]
pub struct Caller(Arc<Identity>);

#[derive(Clone)]
struct Identity {
    id: String,
    /// A hash of the id. The owner has none.
    key: Option<u64>,
    scopes: Vec<String>,
    extensions: TypeMap,
    /// The skills, as `name@major`, that are suspended at the gateway that this caller came through.
    suspended: Option<Arc<[String]>>,
}

pub(crate) static OWNER: LazyLock<Caller> = LazyLock::new(|| {
    let mut owner = Caller::new("owner");
    Arc::make_mut(&mut owner.0).key = None;
    owner
});

impl Caller {
    /// A caller who holds no scope.
    pub fn new(id: impl Into<String>) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let id = id.into();
        Self(Arc::new(Identity {
            key: Some(HASHER.hash_one(&id)),
            id,
            scopes: Vec::new(),
            extensions: TypeMap::default(),
            suspended: None,
        }))
    }

    /// The program's owner, who holds every scope. A call that names no caller acts as the owner.
    pub fn owner() -> Self {
        OWNER.clone()
    }

    /// Grants more scopes.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.0).scopes.extend(scopes.into_iter().map(Into::into));
        self
    }

    /// Attaches a value that skills can read, in place of any other of its type.
    #[must_use]
    pub fn with_extension<T: Any + Send + Sync>(mut self, value: T) -> Self {
        Arc::make_mut(&mut self.0).extensions.insert(value);
        self
    }

    /// The id, which is `owner` for the owner.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whether this is [`Caller::owner`]. The id alone never makes it so.
    pub fn is_owner(&self) -> bool {
        self.0.key.is_none()
    }

    /// The key under which shared limits count this caller. `None` for the owner.
    #[inline]
    pub(crate) fn key(&self) -> Option<u64> {
        self.0.key
    }

    /// The scopes that were granted by name.
    pub fn scopes(&self) -> &[String] {
        &self.0.scopes
    }

    /// Whether the caller holds this scope.
    pub fn has_scope(&self, scope: &str) -> bool {
        self.is_owner() || self.0.scopes.iter().any(|held| held == scope)
    }

    /// Checks that the caller holds every scope that the contract asks for.
    ///
    /// # Errors
    ///
    /// The `FORBIDDEN` that a call would get.
    pub fn may_call(&self, contract: &Contract) -> Result<(), CallError> {
        match contract.scopes.iter().find(|scope| !self.has_scope(scope)) {
            Some(scope) => Err(CallError::new(
                codes::FORBIDDEN,
                format!("the caller lacks the scope `{scope}`"),
            )),
            None => Ok(()),
        }
    }

    /// The attached value of this type.
    pub fn extension<T: Any>(&self) -> Option<&T> {
        self.0.extensions.get()
    }

    pub(crate) fn has_extensions(&self) -> bool {
        !self.0.extensions.is_empty()
    }
}

/// A caller without its extensions, which cannot leave their process.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct PlainCaller {
    owner: bool,
    id: String,
    scopes: Vec<String>,
}

impl From<&Caller> for PlainCaller {
    fn from(caller: &Caller) -> Self {
        Self {
            owner: caller.is_owner(),
            id: caller.id().to_owned(),
            scopes: caller.scopes().to_vec(),
        }
    }
}

impl From<PlainCaller> for Caller {
    fn from(plain: PlainCaller) -> Self {
        if plain.owner { Self::owner() } else { Self::new(plain.id) }.with_scopes(plain.scopes)
    }
}

#[cfg(feature = "runtime")]
impl Caller {
    pub(crate) fn with_suspended(mut self, skills: Arc<[String]>) -> Self {
        Arc::make_mut(&mut self.0).suspended = Some(skills);
        self
    }

    pub(crate) fn suspended(&self) -> &[String] {
        self.0.suspended.as_deref().unwrap_or_default()
    }

    /// Whether the skill is suspended at the gateway that this caller came through.
    #[inline]
    pub(crate) fn is_kept_from(&self, contract: &Contract) -> bool {
        self.0.suspended.as_ref().is_some_and(|skills| skills.contains(&contract.id()))
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Caller").field("id", &self.0.id).field("scopes", &self.0.scopes))
            .finish_non_exhaustive()
    }
}
