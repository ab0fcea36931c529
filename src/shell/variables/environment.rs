//! The environment: what a new shell starts with, and what it passes on.

use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::*;
use crate::shell::{Function, Interpreter, Setting};
use crate::syntax::{Kind, Parser, Text, print};

const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// Set in every shell, whatever the environment says.
const FIXED: [(&str, &str); 5] = [
    ("COMP_WORDBREAKS", " \t\n\"'@><=;|&(:"),
    ("IFS", " \t\n"),
    ("BASH", "/usr/bin/bash"),
    ("BASH_VERSION", "5.2.15(1)-release"),
    ("OPTERR", "1"),
];

/// Set unless the environment has them.
const DEFAULTS: [(&str, &str); 7] = [
    ("PATH", DEFAULT_PATH),
    ("PS4", "+ "),
    ("SHELL", "/bin/bash"),
    ("HOSTNAME", "grasp"),
    ("OSTYPE", "linux-gnu"),
    ("HOSTTYPE", "x86_64"),
    ("MACHTYPE", "x86_64-pc-linux-gnu"),
];

impl Interpreter {
    pub(in crate::shell) fn import(&mut self, environment: Vec<(BString, BString)>) {
        let mut table = NameMap::with_capacity_and_hasher(environment.len() + 24, Default::default());
        table.extend(DEFAULTS.map(|(name, value)| (Name::new(name), Variable::new(value.into(), 0))));
        for (name, value) in environment {
            match name.strip_prefix(b"BASH_FUNC_").and_then(|name| name.strip_suffix(b"%%")) {
                Some(function) => self.import_function(function, &value),
                None => table.extend([(Name::new(&name[..]), Variable::new(Vec::from(value).into(), EXPORTED))]),
            }
        }
        for (name, variable) in table.extract_if(|name, _| computed::exists(name)) {
            self.import_computed(name, variable.value.scalar().unwrap_or_default());
        }
        table.insert(OPTIND.clone(), Variable::new("1".into(), INTEGER));
        table.extend(FIXED.map(|(name, value)| (Name::new(name), Variable::new(value.into(), 0))));
        let text = |name: &Name| table.get(name).and_then(|variable| variable.value.scalar());
        let is_here = |path: &Text| {
            **path == *self.fs.cwd()
                || (path.starts_with(b"/") && self.fs.real_path(path).is_ok_and(|real| real == self.fs.cwd()))
        };
        let folder = text(&PWD).filter(is_here).unwrap_or_else(|| self.fs.cwd().into());
        let level = text(&Name::new("SHLVL")).and_then(|level| level.to_str_lossy().parse::<i32>().ok()).unwrap_or(0);
        table.insert(Name::new("SHLVL"), Variable::new(Value::Number(i64::from(level) + 1), EXPORTED));
        table.insert(PWD.clone(), Variable::new(folder.clone().into(), EXPORTED));
        let before = table.remove(&OLDPWD).and_then(|variable| variable.value.scalar());
        let before = before.filter(|path| self.fs.stat(path).is_ok_and(|found| found.is_folder()));
        table.insert(OLDPWD.clone(), Variable::new(before.map_or(Value::Unset, Value::Text), EXPORTED));
        self.set_logical_folder(&folder);
        self.variables.fill(table);
    }

    fn import_computed(&mut self, name: Name, text: Text) {
        match &*name {
            b"_" => self.last_argument = text,
            b"SHELLOPTS" | b"BASHOPTS" => {
                let settings = text.split_str(":").filter_map(|option| Setting::named(option, name[0] == b'S'));
                settings.for_each(|setting| self.options.set(setting, true));
                self.memory_mut().exported.push(name);
            }
            _ => {}
        }
    }

    /// Takes only the definition from `text`, so that nothing in an environment is ever run.
    fn import_function(&mut self, name: &[u8], text: &[u8]) {
        let source = [b"f ", text].concat();
        let mut parser = Parser::new(&source, 1);
        parser.extglob = true;
        if let Ok(Some(list)) = parser.next_command()
            && let Some(Kind::Function { body, .. }) = list.first().and_then(|first| Some(&first.lone_command()?.kind))
        {
            let function = Function { body: body.clone(), file: Some("environment".into()), flags: EXPORTED };
            Arc::make_mut(&mut self.functions).insert(Name::new(name), function);
        }
    }

    pub(in crate::shell) fn exported(&self, name: &Name) -> Option<BString> {
        if self.memory.exported.contains(name) && self.variables.get(name).is_none() {
            return Some(computed::get(&mut self.clone(), name)?.value.scalar()?[..].into());
        }
        // A local variable with no value leaves the one that it hides in the environment.
        let variable = self.variables.get(name)?.chain().find(|variable| variable.is_set())?;
        let text = variable.value.scalar().filter(|_| variable.has(EXPORTED) && variable.value.array().is_none())?;
        Some(text[..].into())
    }

    /// `_`, as the running program has it.
    pub(in crate::shell) fn program_path(&self) -> Option<BString> {
        let name = Some(&self.program).filter(|name| !name.is_empty())?;
        Some(self.locate(name)?.path(name)[..].into())
    }

    pub(in crate::shell) fn exports(&self) -> Vec<(BString, BString)> {
        let names = self.variables.iter().map(|(name, _)| name).chain(&self.memory.exported);
        let variables = names.filter_map(|name| self.exported(name).map(|value| (name[..].into(), value)));
        let functions =
            self.functions.iter().filter(|(_, function)| function.flags & EXPORTED != 0).map(|(name, function)| {
                (format!("BASH_FUNC_{name}%%").into(), print::function(name, &function.body)[name.len() + 1..].into())
            });
        let mut all: Vec<(BString, BString)> = variables.chain(functions).collect();
        all.extend(self.program_path().map(|path| ("_".into(), path)));
        all.sort();
        all.dedup_by(|a, b| a.0 == b.0);
        all
    }

    /// Replaces the exported variables, as `env` does for the program that it runs.
    pub(in crate::shell) fn set_exports(&mut self, environment: Vec<(BString, BString)>) {
        let variable = |(name, value): (BString, BString)| {
            (Name::new(&name[..]), Variable::new(Vec::from(value).into(), EXPORTED))
        };
        let mut table: NameMap<Variable> = environment.into_iter().map(variable).collect();
        table.entry(PATH.clone()).or_insert(Variable::new(DEFAULT_PATH.into(), 0));
        self.variables = self.variables.emptied();
        self.variables.fill(table);
        self.program = Text::default();
        if !self.memory.exported.is_empty() {
            self.memory_mut().exported.clear();
        }
        self.functions = Arc::default();
    }
}
