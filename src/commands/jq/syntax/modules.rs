//! `module`, `import` and `include`.

use super::definitions::Meaning;
use super::lexer::Token;
use super::parser::{Parsed, Parser, Unit};
use super::tree::Id;
use super::{Problem, Source, Surroundings};
use crate::commands::jq::json::parse_all;
use crate::commands::jq::value::{Object, Value};

/// What a module says of itself before its definitions.
#[derive(Default)]
pub(super) struct Header {
    metadata: Object,
    dependencies: Vec<Value>,
}

impl Parser<'_, '_> {
    /// Reads the directives at the top of a source, and brings what they name into scope.
    pub(super) fn header(&mut self) -> Parsed<Header> {
        let mut header = Header::default();
        if self.accept("module") {
            header.metadata = self.metadata()?;
        }
        while self.sees("import") || self.sees("include") {
            header.dependencies.push(self.import()?.into());
        }
        Ok(header)
    }

    fn constant(&mut self, what: &str, rule: fn(&mut Self) -> Parsed<Id>) -> Parsed<Value> {
        let (start, earlier_errors) = (self.span().start, self.unit.errors.len());
        let id = rule(self)?;
        self.unit.program.as_constant(id).cloned().ok_or_else(|| {
            self.unit.errors.truncate(earlier_errors);
            Problem { message: format!("{what} must be constant"), span: self.span_from(start) }
        })
    }

    /// An optional object, and the semicolon after it.
    fn metadata(&mut self) -> Parsed<Object> {
        if self.accept(";") {
            return Ok(Object::default());
        }
        let start = self.span().start;
        let Value::Object(object) = self.constant("Module metadata", Self::query)? else {
            return Err(Problem { message: "Module metadata must be an object".into(), span: self.span_from(start) });
        };
        self.expect(";").map(|()| Object::clone(&object))
    }

    /// Carries out one directive, and returns its description.
    fn import(&mut self) -> Parsed<Object> {
        let is_include = self.sees("include");
        self.advance();
        let path = self.constant("Import path", Self::string)?;
        let (mut alias, mut is_data) = (None, false);
        if !is_include {
            self.expect("as")?;
            is_data = matches!(self.peek(), Token::Variable(_));
            alias = Some(if is_data { self.variable_name()? } else { self.name()? });
        }
        let mut directive = self.metadata()?;
        let option = |name: &str| directive.get(&name.into()).cloned().unwrap_or_default();
        let search = option("search");
        let folders = search.as_array().unwrap_or(std::slice::from_ref(&search));
        let folders: Vec<_> = folders.iter().filter_map(Value::as_string).map(ToString::to_string).collect();
        let name = path.as_string().map_or("", |path| path.as_str());
        match (self.unit.surroundings.module(name, if is_data { "json" } else { "jq" }, &folders, self.file), alias) {
            (Ok(source), Some(alias)) if is_data => self.unit.import_data(&source, alias, option("raw").is_true()),
            (Ok(source), _) => self.unit.import_functions(&source, alias),
            (Err(_), _) if option("optional").is_true() => {}
            (Err(why), _) => self.unit.errors.push(why),
        }
        alias.into_iter().for_each(|alias| directive.insert("as".into(), alias.into()));
        directive.insert("is_data".into(), is_data.into());
        directive.insert("relpath".into(), path);
        Ok(directive)
    }
}

impl Unit<'_> {
    fn import_data(&mut self, source: &Source, alias: &str, raw: bool) {
        let data =
            if raw { Ok(source.text.as_str().into()) } else { parse_all(source.text.as_bytes()).map(Value::from) };
        match data {
            Ok(data) => {
                self.scope.add(&format!("{alias}::{alias}"), Meaning::Data(data.clone()));
                self.scope.add(alias, Meaning::Data(data));
            }
            Err(why) => self.errors.push(format!("loading data file {}: {why}\n", source.path)),
        }
    }

    fn import_functions(&mut self, source: &Source, alias: Option<&str>) {
        for (name, meaning) in self.read_module(source).1 {
            self.scope.add(&alias.map_or(name.clone(), |alias| format!("{alias}::{name}")), meaning);
        }
    }

    /// Compiles a module in a scope of its own, and returns its header and its functions.
    fn read_module(&mut self, source: &Source) -> (Header, Vec<(String, Meaning)>) {
        const LONGEST_CHAIN: usize = 100;
        if self.importing.contains(&source.path) || self.importing.len() > LONGEST_CHAIN {
            self.errors.push(format!("circular import of {}\n", source.path));
            return Default::default();
        }
        self.importing.push(source.path.clone());
        let outer = std::mem::take(&mut self.scope);
        let module = Parser::run(self, &source.text, Some(&source.path), |parser| {
            let header = parser.header()?;
            let imported = parser.unit.scope.entries.len();
            parser.definitions()?;
            let own = parser.unit.scope.entries.drain(imported..);
            Ok((header, own.map(|entry| (entry.name.to_string(), entry.meaning)).collect()))
        });
        self.scope = outer;
        self.importing.pop();
        module.unwrap_or_default()
    }
}

/// What `modulemeta` says of a module.
pub fn module_metadata(name: &str, surroundings: &dyn Surroundings) -> Result<Value, String> {
    let source = surroundings.module(name, "jq", &[], None)?;
    let (Header { mut metadata, dependencies }, functions) = Unit::new(surroundings).read_module(&source);
    let signature = |(name, meaning): &(String, Meaning)| match meaning {
        Meaning::Function { arity, .. } => Some(Value::from(format!("{name}/{arity}").as_str())),
        _ => None,
    };
    metadata.insert("deps".into(), dependencies.into());
    metadata.insert("defs".into(), functions.iter().filter_map(signature).collect());
    Ok(metadata.into())
}
