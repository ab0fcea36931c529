//! Things that run: a tool, which is a file of its own, and the actions of any path, at `PATH/.actions/NAME`.
//!
//! Both read as a script for `/bin/run` that holds their help, which is all that the shell needs to execute them.

mod builtin;
mod folder;
mod policy;
pub mod schema;
mod sql;

use bstr::BString;
use serde_json::{Map, Value, json};

pub(super) use self::folder::{FOLDER, is_within_folder};
pub use self::policy::{Policy, Severity};
pub use self::sql::{Format, Statements};
use super::{Change, Follow, Fs, Metadata, Place};
use crate::error::{Code, Error, Result};

/// What a tool or an action is given.
pub type Arguments = Map<String, Value>;

/// A provider with things that run. The policy and the schema have been checked by the time that it is asked to run one.
pub trait Actions {
    /// The actions of what is at `path`, which exists.
    fn of(&self, _path: &[u8]) -> Result<Vec<Action>> {
        Ok(Vec::new())
    }

    /// The tool that the file at `path` is, if it is one. See [`Action::metadata`] and [`Action::script`].
    fn tool(&self, _path: &[u8]) -> Result<Option<Action>> {
        Ok(None)
    }

    /// Runs one of the actions of `path`, or the tool that `path` is.
    fn run(&self, path: &[u8], action: &Action, arguments: &Arguments) -> Result<Outcome>;

    /// Runs SQL, for a database, and passes its rows to `out` as they come.
    fn sql(&self, _statements: &Statements, _out: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        Err(sql::not_a_database())
    }
}

/// The description of a tool or an action.
#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    /// What the policy knows it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
    /// How far its effects reach.
    pub severity: Severity,
    /// Whether it leaves the source as it is. Nothing else runs on an `ro` or `cow` mount.
    pub read_only: bool,
    /// Whether it is a file of its own, and not one of a path's actions.
    pub is_tool: bool,
}

impl Action {
    /// An action of severity `boundary` that takes no arguments and may change the source.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Action {
        Action {
            name: name.into(),
            description: description.into(),
            schema: json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false}),
            severity: Severity::Boundary,
            read_only: false,
            is_tool: false,
        }
    }

    /// The same with another severity.
    pub fn severity(self, severity: Severity) -> Action {
        Action { severity, ..self }
    }

    /// The same, marked as changing nothing.
    pub fn read_only(self) -> Action {
        Action { read_only: true, ..self }
    }

    /// Adds an argument. `schema` is the name of a JSON type, such as `"string"`, or a whole schema.
    pub fn optional(mut self, name: &str, schema: impl Into<Value>, description: &str) -> Action {
        let mut schema = match schema.into() {
            whole @ Value::Object(_) => whole,
            kind => json!({"type": kind}),
        };
        schema["description"] = description.into();
        self.schema["properties"][name] = schema;
        self
    }

    /// Adds an argument that must be given.
    pub fn required(mut self, name: &str, schema: impl Into<Value>, description: &str) -> Action {
        if let Some(required) = self.schema["required"].as_array_mut() {
            required.push(name.into());
        }
        self.optional(name, schema, description)
    }

    /// What `--help` prints, for a caller that knows it as `command`.
    pub fn help(&self, command: &str) -> String {
        let (mut usage, mut flags) = (format!("Usage: {command}"), String::new());
        for parameter in schema::parameters(&self.schema) {
            if parameter.required {
                usage += &format!(" {}", parameter.synopsis());
            }
            flags += format!("  {:28}  {}", parameter.synopsis(), parameter.help()).trim_end();
            flags.push('\n');
        }
        let effect = if self.read_only { "read-only" } else { "may make changes" };
        let gap = if flags.is_empty() { "" } else { "\n" };
        let description = self.description.trim();
        format!("{usage}\n{}: {description}\n\n{flags}{gap}Severity: {}; {effect}.\n", self.name, self.severity)
    }

    /// The contents of its file.
    pub fn script(&self) -> String {
        format!("#!/bin/run\n{}", self.help(&self.name))
    }

    /// What `stat` says of its file.
    pub fn metadata(&self) -> Metadata {
        Metadata::file(self.script().len() as u64).with_mode(0o555)
    }

    /// `{name, description, inputSchema, severity, readOnly}`.
    pub fn to_json(&self) -> Value {
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.schema,
            "severity": self.severity,
            "readOnly": self.read_only,
        })
    }
}

/// What came of running something.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The result.
    pub data: Value,
    /// What to print, where that is not the result as JSON.
    pub output: Option<Vec<u8>>,
    /// Why it failed, or what was wrong with its arguments.
    pub error: Option<Error>,
}

impl From<Value> for Outcome {
    fn from(data: Value) -> Outcome {
        Outcome { data, ..Outcome::default() }
    }
}

/// Something that runs, found.
struct Target {
    action: Action,
    /// The tool, or the path whose action it is, as the caller sees it.
    subject: BString,
    /// The same behind any binds, on the mount whose policy counts.
    origin: Place,
    is_builtin: bool,
}

impl Place {
    /// The same place behind any binds.
    pub(crate) fn origin(&self) -> Result<Place> {
        self.mount.visible(self.inner())?.bound(self.inner())?.map_or_else(|| Ok(self.clone()), |next| next.origin())
    }

    fn target(&self) -> Result<Target> {
        let metadata = self.stat_following()?;
        let origin = self.origin()?;
        if let (Some((subject, Some(name))), Some((seen, _))) = (folder::split(&origin.path), folder::split(&self.path))
        {
            let origin = Place { path: subject.into(), ..origin.clone() };
            let mut all = origin.mount.actions(origin.inner())?.into_iter();
            if let Some((action, is_builtin)) = all.find(|(action, _)| action.name.as_bytes() == name) {
                return Ok(Target { action, subject: seen.into(), origin, is_builtin });
            }
        }
        metadata.kind.require_file()?;
        let tool = origin.mount.provider()?.actions().map(|actions| actions.tool(origin.inner())).transpose()?;
        let action = tool.flatten().ok_or_else(|| {
            Error::unsupported("not a tool or an action").hint("a path's actions are in PATH/.actions")
        })?;
        Ok(Target { action, subject: self.path.clone(), origin, is_builtin: false })
    }
}

impl Fs {
    /// The actions of what is at `path`, whether or not the policy allows them.
    pub fn actions(&self, path: &[u8]) -> Result<Vec<Action>> {
        self.at(path, Follow::All, |place| {
            place.stat_following()?;
            let origin = place.origin()?;
            Ok(origin.mount.actions(origin.inner())?.into_iter().map(|(action, _)| action).collect())
        })
    }

    /// Describes the tool or the `PATH/.actions/NAME` at `path`. Any other file is [`Code::Unsupported`].
    pub fn action(&self, path: &[u8]) -> Result<Action> {
        self.at(path, Follow::All, Place::target).map(|target| target.action)
    }

    /// Fails as [`Fs::run`] would if the mount's mode or policy forbids running `path`.
    pub fn may_run(&self, path: &[u8]) -> Result<()> {
        self.allowed_target(path).map(drop)
    }

    /// Runs a tool or an action. An `Err` means that it was not found, was refused or was cancelled; bad arguments and
    /// its own failure are in [`Outcome::error`].
    pub fn run(&self, path: &[u8], arguments: &Arguments) -> Result<Outcome> {
        let target = self.allowed_target(path)?;
        match schema::check(&target.action.schema, arguments).and_then(|()| self.start(&target, arguments)) {
            Err(error) if !error.is_fatal() => Ok(Outcome { error: Some(error), ..Outcome::default() }),
            outcome => outcome,
        }
    }

    fn allowed_target(&self, path: &[u8]) -> Result<Target> {
        let target = self.at(path, Follow::All, Place::target)?;
        policy::check(&target).map(|()| target).map_err(|error| error.about(path).at(&self.absolute(path)))
    }

    fn start(&self, Target { action, subject, origin, is_builtin }: &Target, arguments: &Arguments) -> Result<Outcome> {
        if *is_builtin {
            return builtin::run(self, subject, action, arguments).map(Outcome::from);
        }
        let outcome =
            origin.mount.provider()?.actions().ok_or(Code::NotFound)?.run(origin.inner(), action, arguments)?;
        if !action.read_only && !action.is_tool && outcome.error.is_none() {
            origin.announce(Change::Write);
        }
        Ok(outcome)
    }
}
