use serde::{Deserialize, Serialize};

use crate::rules;

/// A picture that a client may show beside a skill.
///
/// ```
/// # use skills_contract::Icon;
/// let mut icon = Icon::new("https://example.com/note.png");
/// icon.sizes.push("48x48".into());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Icon {
    /// An `https:` URL, or a `data:` URI that holds the picture.
    pub src: String,
    /// The picture's media type, such as `image/png`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// The sizes at which it can be shown, such as `48x48`, or `any`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<String>,
    /// The background that it is made for: `light` or `dark`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub theme: Option<String>,
}

impl Icon {
    /// An icon for any size and background.
    pub fn new(src: impl Into<String>) -> Self {
        Self { src: src.into(), mime_type: None, sizes: Vec::new(), theme: None }
    }

    /// The result of each check, with the key that it is about.
    #[doc(hidden)]
    pub fn checks(&self) -> [(&'static str, Result<(), String>); 4] {
        [
            ("src", rules::icon_source(&self.src)),
            ("mime_type", self.mime_type.as_deref().map_or(Ok(()), rules::icon_type)),
            ("sizes", self.sizes.iter().try_for_each(|size| rules::icon_size(size))),
            ("theme", self.theme.as_deref().map_or(Ok(()), rules::icon_theme)),
        ]
    }
}
