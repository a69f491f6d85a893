//! How a skill is offered: as a tool, a resource or a prompt, and under which title and icons.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Contract;
use crate::rules;
use crate::schema::pointer::{self, Pointers};
use crate::schema::{Place, content, walk};
use crate::uri::UriTemplate;

/// Where a skill that is offered as a resource is found.
///
/// ```
/// # use skills_contract::{Contract, Resource};
/// let mut contract = Contract::new("note_index", "Lists the notes.");
/// contract.read_only = true;
/// contract.resource = Some(Resource::new("notes://index"));
/// assert!(!contract.is_tool());
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Resource {
    /// A URI, or a template such as `notes://{name}` whose variables are the input's fields.
    pub uri: String,
    /// The media type of what is read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime: Option<String>,
}

impl Resource {
    /// A resource whose media type follows from its output.
    pub fn new(uri: impl Into<String>) -> Self {
        Self { uri: uri.into(), mime: None }
    }
}

impl Contract {
    /// Whether models are offered the skill, which is so unless it is a resource or a prompt.
    pub fn is_tool(&self) -> bool {
        self.resource.is_none() && !self.prompt
    }

    /// `tool`, `resource` or `prompt`.
    pub fn kind(&self) -> &'static str {
        match (&self.resource, self.prompt) {
            (Some(_), _) => "resource",
            (None, true) => "prompt",
            (None, false) => "tool",
        }
    }

    /// Whether the output is a `Content`: blocks for a reader, and not data for a program.
    pub fn gives_content(&self) -> bool {
        content::is_content(&self.output_schema)
    }

    /// States in the input schema what a URI's variables cannot hold, so that a call by name cannot
    /// reach a path that no URI can.
    pub(super) fn restrict_variables(&mut self) {
        let template = self.resource.as_ref().and_then(|it| UriTemplate::parse(&it.uri).ok());
        for (name, pattern) in template.iter().flat_map(UriTemplate::refused_patterns) {
            let root = &self.input_schema;
            let (input, pointers) = (Place::root(root), Pointers::new(root));
            let fields = input.keyword("properties").filter_map(|fields| fields.get(name));
            let rule =
                |it| Some((pointers.of(it).to_owned(), unsafe_values(&input.part(it), pattern)?));
            for (pointer, refused) in Vec::from_iter(fields.filter_map(rule)) {
                refuse(self.input_schema.pointer_mut(&pointer).expect("it is there"), refused);
            }
        }
    }

    pub(super) fn check_offering(&self, check: &mut impl FnMut(&str, Result<(), String>)) {
        check("/title", self.title.as_deref().map_or(Ok(()), rules::title));
        for (index, icon) in self.icons.iter().enumerate() {
            for (key, result) in icon.checks() {
                check(&format!("/icons/{index}/{key}"), result);
            }
        }
        for key in self.meta.keys() {
            check(&pointer::child("/meta", key), rules::meta_key(key));
        }
        check("/output_schema", content::check(&self.output_schema));
        if self.is_tool() {
            return;
        }
        let kind = self.kind();
        if !self.read_only {
            let advice = format!("a {kind} changes nothing: add `read_only: true`");
            check(&format!("/{kind}"), Err(advice));
        }
        check("/output_schema", self.check_offered_output());
        let Some(resource) = &self.resource else { return };
        if self.prompt {
            check("/prompt", Err("a skill is a resource or a prompt: keep one".to_owned()));
        }
        check("/resource/mime", resource.mime.as_deref().map_or(Ok(()), rules::media_type));
        let template = UriTemplate::parse(&resource.uri);
        check("/resource/uri", template.and_then(|template| self.check_variables(&template)));
    }

    fn check_offered_output(&self) -> Result<(), String> {
        let (schema, output) = (&self.output_schema, Place::root(&self.output_schema));
        let is_text = output.types() == ["string"] && !output.is_blob();
        let is_messages = content::is_messages(schema);
        match self.resource {
            Some(_) if self.gives_content() || is_messages || output.types() == ["null"] => {
                Err("a resource gives text, bytes or JSON: return a `String`, a `Blob` or data"
                    .into())
            }
            None if !is_text && !is_messages => Err(format!(
                "a prompt gives a `String` or a `Vec<Message>`: as a schema, write \
                 `{{type: string}}` or `{{type: array, items: {{{}: message}}}}`",
                content::KEYWORD
            )),
            _ => Ok(()),
        }
    }

    fn check_variables(&self, template: &UriTemplate) -> Result<(), String> {
        let input = Place::root(&self.input_schema);
        rules::uri_variables(template, &input.field_names(), "input field")
            .map_err(|(_, message)| message)?;
        let secret = template.variables().find(|name| self.holds_secret(name));
        secret.map_or(Ok(()), |name| Err(rules::secret_in_uri(name)))
    }
}

/// A schema for the values of a field that are a text with this pattern, or a list that has one.
fn unsafe_values(field: &Place<'_>, pattern: &str) -> Option<Value> {
    let mut refused = json!({"pattern": pattern, "type": "string"});
    if field.types().contains(&"array") && takes_text(&field.child("0")) {
        refused = json!({"contains": refused, "pattern": pattern, "type": ["array", "string"]});
    } else if !takes_text(field) {
        return None;
    }
    refused["description"] = "it is empty, or could name a path outside its folder".into();
    Some(refused)
}

/// Whether a text of the caller's own may stand here, and not just one of an `enum`.
fn takes_text(place: &Place<'_>) -> bool {
    let is_free =
        |it: &&Value| walk::types(it).any(|it| it == "string") && walk::choices(it).is_none();
    place.types().is_empty() || place.schemas.iter().any(is_free)
}

/// Adds `refused` to the schema's `not`. A second call changes nothing.
fn refuse(schema: &mut Value, refused: Value) {
    if schema == true {
        *schema = json!({});
    }
    if schema.is_object() {
        schema["not"] = match schema["not"].take() {
            Value::Null => refused,
            own if own == refused || own["anyOf"][1] == refused => own,
            own => json!({"anyOf": [own, refused]}),
        };
        schema.sort_all_objects();
    }
}
