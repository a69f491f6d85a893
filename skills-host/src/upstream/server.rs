//! How a server is started or reached.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use super::url::Url;
use super::{Error, Result, config, variables};

/// An MCP server: a command that speaks on its standard input and output, or a URL.
///
/// ```
/// use skills_host::upstream::Server;
///
/// let local = Server::command("python", ["server.py"]).env("DATABASE", "shop.db").named("shop");
/// let hosted = Server::url("https://mcp.example.com/mcp").header("Authorization", "Bearer abc");
/// ```
#[derive(Clone)]
pub struct Server {
    /// It is the tag of its tools, and their prefix where names clash.
    name: Option<String>,
    pub(super) endpoint: Endpoint,
    pub(super) variables: Vec<(String, String)>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) folder: Option<PathBuf>,
}

#[derive(Clone)]
pub(super) enum Endpoint {
    Command(String, Vec<String>),
    Url(String),
}

impl Server {
    fn new(endpoint: Endpoint) -> Self {
        Self { name: None, endpoint, variables: Vec::new(), headers: Vec::new(), folder: None }
    }

    /// A program to start. Of this process's environment it gets only what any program needs, such
    /// as `PATH` and `HOME`.
    pub fn command(
        program: impl Into<String>,
        arguments: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        Self::new(Endpoint::Command(
            program.into(),
            arguments.into_iter().map(Into::into).collect(),
        ))
    }

    /// A server on Streamable HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Endpoint::Url(url.into()))
    }

    /// The servers in a file that has `mcpServers`, as MCP clients keep one.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, has a mistake, or names a variable that is not set.
    pub fn from_config(path: impl AsRef<Path>) -> Result<Vec<Self>> {
        config::read(path.as_ref())
    }

    /// A URL, or a command as a shell would split it, which may begin with `NAME=VALUE`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if is_url(text) {
            return Ok(Self::url(variables::expand(text).map_err(Error)?));
        }
        let words = shlex::split(text).ok_or_else(|| Error("a quote is not closed".to_owned()))?;
        let words = words.iter().map(|word| variables::expand(word).map_err(Error));
        let words = words.collect::<Result<Vec<_>>>()?;
        // A variable may hold the whole URL.
        if let [only] = &words[..]
            && is_url(only)
        {
            return Ok(Self::url(only));
        }
        let mut words = words.into_iter().peekable();
        let assignment = |word: &String| {
            let (name, value) = word.split_once('=').filter(|(it, _)| variables::is_name(it))?;
            Some((name.to_owned(), value.to_owned()))
        };
        let variables =
            std::iter::from_fn(|| assignment(&words.next_if(|it| assignment(it).is_some())?));
        let variables = variables.collect();
        let program = words.next().ok_or_else(|| Error("it names no command or URL".to_owned()))?;
        Ok(Self { variables, ..Self::command(program, words) })
    }

    /// Gives it a name, which becomes a tag of its tools, and their prefix where names clash.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets a variable for a command.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Sets the working folder of a command.
    #[must_use]
    pub fn current_dir(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Adds a header to each request to a URL.
    #[must_use]
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// As [`header`](Self::header), for the text `Name: value`.
    pub(crate) fn header_line(self, line: &str) -> Result<Self> {
        let form = || Error("write a header as `Name: value`".to_owned());
        let (name, value) = line.split_once(':').ok_or_else(form)?;
        Ok(self.header(name.trim(), variables::expand(value.trim()).map_err(Error)?))
    }

    pub(crate) fn is_url(&self) -> bool {
        matches!(self.endpoint, Endpoint::Url(_))
    }

    /// Its name, in the letters that tags and skill names share.
    pub(crate) fn tag(&self) -> Option<String> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
        Some(self.name.as_ref()?.to_lowercase().replace(|c| !is_allowed(c), "_"))
    }

    /// What tells it from another server. Variables, headers and a URL's credentials are left
    /// out, since tokens are renewed.
    pub(crate) fn identity(&self) -> String {
        match &self.endpoint {
            Endpoint::Command(program, rest) => format!("{program:?} {rest:?} {:?}", self.folder),
            Endpoint::Url(url) => {
                format!("{:?}", Url::parse(url).map_or(url.clone(), |it| it.without_credentials()))
            }
        }
    }
}

fn is_url(text: &str) -> bool {
    let scheme = text.trim().split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    matches!(scheme.as_deref(), Some("http" | "https"))
}

/// Shows its name, or else its program or host, since the rest may hold a token.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = |url| Url::parse(url).map(|url| Url::origin(&url.uri));
        let shown = match (&self.name, &self.endpoint) {
            (Some(name), _) | (_, Endpoint::Command(name, _)) => name.clone(),
            (_, Endpoint::Url(url)) => origin(url).unwrap_or_default(),
        };
        write!(f, "{}", shown.escape_debug())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Server({self})")
    }
}

/// The servers, if there is one and no two share a name.
pub(super) fn distinct(servers: impl IntoIterator<Item = Server>) -> Result<Vec<Server>> {
    let (servers, mut tags) = (Vec::from_iter(servers), HashSet::new());
    match servers
        .iter()
        .filter_map(Server::tag)
        .find(|tag| tag.is_empty() || !tags.insert(tag.clone()))
    {
        Some(tag) if tag.is_empty() => Err(Error("a server's name is empty".to_owned())),
        Some(tag) => Err(Error(format!("two servers have the name `{tag}`: rename one"))),
        None if servers.is_empty() => Err(Error("no server is given".to_owned())),
        None => Ok(servers),
    }
}
