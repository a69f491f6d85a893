//! An output as a model reads it: one text, and the files that go beside it.

use std::borrow::Cow;

use serde_json::Value;
use skills_contract::Contract;
use skills_contract::json::from_checked;
use skills_contract::schema::content::is_content;

use crate::attachments::{Attachment, has_blobs, take_attachments};

/// What must be done to a skill's outputs before a model gets them.
#[derive(Clone, Debug)]
pub enum OutputForm {
    /// JSON, which is sent as it is.
    Plain,
    /// JSON of this schema, whose files are taken out.
    WithBlobs(Value),
    /// A `Content`, whose blocks become plain text and files.
    Content,
}

impl OutputForm {
    /// The form of this skill's outputs.
    pub fn of(contract: &Contract) -> Self {
        match &contract.output_schema {
            schema if is_content(schema) => Self::Content,
            schema if has_blobs(schema) => Self::WithBlobs(schema.clone()),
            _ => Self::Plain,
        }
    }

    /// The text for a valid output, and the files that `can_attach` accepts. A note in the text
    /// stands where each file was.
    pub fn present(
        &self,
        output: &str,
        can_attach: impl Fn(&Attachment) -> bool,
    ) -> (String, Vec<Attachment>) {
        match self {
            Self::Plain => (output.to_owned(), Vec::new()),
            Self::WithBlobs(schema) => take_attachments(output, schema, can_attach),
            Self::Content => read_blocks(output, can_attach),
        }
    }
}

/// All that the model would read as text, which is what a limit on results counts.
pub fn whole_text<'a>(text: &'a str, files: &[Attachment]) -> Cow<'a, str> {
    let attached = files.iter().filter_map(|file| file.text.as_deref());
    attached.fold(Cow::Borrowed(text), |whole, more| Cow::Owned(whole.into_owned() + "\n" + more))
}

fn read_blocks(
    output: &str,
    can_attach: impl Fn(&Attachment) -> bool,
) -> (String, Vec<Attachment>) {
    let content: Value = from_checked(output).unwrap_or_default();
    let mut files = Vec::new();
    let mut attach = |base64: &str| match Attachment::new(files.len() + 1, base64.to_owned()) {
        file if file.size > 0 && can_attach(&file) => file.attach(&mut files),
        file => file.omission(),
    };
    let read = |block: &Value| match string(&block["type"]) {
        "text" => string(&block["text"]).to_owned(),
        "resource" => {
            let resource = &block["resource"];
            let text = resource["text"].as_str().map(str::to_owned);
            let body = text.unwrap_or_else(|| attach(string(&resource["blob"])));
            format!("[resource {}]\n{body}", string(&resource["uri"]))
        }
        "resource_link" => {
            let [uri, name, about] = ["uri", "name", "description"].map(|key| string(&block[key]));
            format!("[link to {uri}: {name}] {about}").trim_end().to_owned()
        }
        _ => attach(string(&block["data"])),
    };
    let blocks = content["content"].as_array().into_iter().flatten();
    let text = Vec::from_iter(blocks.filter(is_for_model).map(read)).join("\n\n");
    // Some providers refuse an empty text.
    (if text.trim().is_empty() { "[no content]".to_owned() } else { text }, files)
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_for_model(block: &&Value) -> bool {
    let audience = block["annotations"]["audience"].as_array();
    audience.is_none_or(|roles| roles.is_empty() || roles.iter().any(|role| role == "assistant"))
}
