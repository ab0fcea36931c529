//! Simple commands: expanding the words, assigning, and finding what to run.

use bstr::BString;

use crate::error::Result;
use crate::shell::builtins::{self, Builtin};
use crate::shell::flow::invalid;
use crate::shell::variables::{EXPORTED, TEMPORARY, Value, not_identifier};
use crate::shell::{Flow, Interpreter, Setting, Stop};
use crate::syntax::{Assignment, Name, Part, Redirect, Text, Word, is_name, name_length, print};

impl Interpreter {
    pub(super) fn simple(&mut self, assignments: &[Assignment], words: &[Word], redirects: &[Redirect]) -> Flow {
        self.substitution_status = None;
        let mut fields = self.expand_command(words)?;
        if fields.is_empty() {
            assignments.iter().try_for_each(|assignment| self.run_assignment(assignment, None))?;
            self.last_argument = Text::default();
            return Ok(self.redirected(redirects, |shell| Ok(shell.substitution_status.unwrap_or(0)))?.unwrap_or(1));
        }
        if assignments.is_empty() && !self.on(Setting::KEYWORD) {
            return self.run_fields(fields, redirects);
        }
        if self.on(Setting::POSIX) && builtins::is_special(&fields[0]) {
            assignments.iter().try_for_each(|assignment| self.run_assignment(assignment, None))?;
            return self.run_fields(fields, redirects);
        }
        let scope = self.variables.open_scope();
        let assigned = assignments.iter().try_for_each(|assignment| self.run_assignment(assignment, Some(scope.level)));
        let result = assigned
            .and_then(|()| self.take_keywords(&mut fields, scope.level))
            .and_then(|()| self.run_fields(fields, redirects));
        self.variables.close_scope(scope);
        result
    }

    fn expand_command(&mut self, words: &[Word]) -> Flow<Vec<Text>> {
        let (mut fields, mut arrays) = (Vec::<Text>::with_capacity(words.len()), Vec::new());
        for word in words {
            match word.array().filter(|_| fields.first().is_some_and(|name| name != "eval" && name != "let")) {
                Some(elements) => {
                    let associative = fields.iter().any(|field| field.starts_with(b"-") && field.contains(&b'A'));
                    let target =
                        self.expand_string(&Word::new(word.parts[..word.parts.len() - 1].to_vec(), Text::default()))?;
                    let items = self.expand_elements(elements, associative)?;
                    if self.on(Setting::XTRACE) {
                        self.trace_array(&target, &items)?;
                    }
                    arrays.push((target.clone(), items));
                    fields.push(target);
                }
                None => self.expand_word(word, &mut fields)?,
            }
        }
        self.array_arguments = arrays;
        Ok(fields)
    }

    /// Under `set -k`, every `name=value` argument goes into the environment.
    fn take_keywords(&mut self, fields: &mut Vec<Text>, scope: u32) -> Flow<()> {
        let split = |field: &Text| {
            let (name, value) = bstr::ByteSlice::split_once_str(&field[..], "=").filter(|(name, _)| is_name(name))?;
            Some((Name::new(name), Text::from(value)))
        };
        let wanted = self.on(Setting::KEYWORD);
        let taken: Vec<Text> = fields.extract_if(1.., |field| wanted && split(field).is_some()).collect();
        taken
            .iter()
            .filter_map(split)
            .try_for_each(|(name, value)| self.assign_for_command(&name, value.into(), false, scope))
    }

    /// With a `scope`, the assignment is for one command.
    fn run_assignment(&mut self, assignment: &Assignment, scope: Option<u32>) -> Flow<()> {
        let Assignment { name, subscript, append, value, source } = assignment;
        if let (Some(elements), None) = (value.array(), scope) {
            if subscript.is_some() {
                return Err(invalid(name.text(), "cannot assign list to array member").into());
            }
            if self.on(Setting::XTRACE) {
                self.trace(&print::assignment(assignment))?;
            }
            let associative =
                self.variables.get(&self.holder(name)).is_some_and(|variable| variable.value.is_associative());
            let items = self.expand_elements(elements, associative)?;
            return self.assign_array(name, items, *append);
        }
        let expanded = self.expand_value(value)?;
        if self.on(Setting::XTRACE) {
            self.trace_assignment(
                &source[..source.len() - value.source.len()],
                &expanded.scalar().unwrap_or_default(),
            )?;
        }
        match (scope, subscript) {
            (Some(_), Some(subscript)) => {
                Ok(self.report(not_identifier(format!("{name}[{}]", subscript.word.source).as_bytes())).map(drop)?)
            }
            (Some(scope), None) => self.assign_for_command(name, expanded, *append, scope),
            (None, Some(subscript)) => {
                self.assign_element(name, subscript, expanded.scalar().unwrap_or_default(), *append)
            }
            (None, None) => self.assign(name, expanded, *append),
        }
    }

    pub(in crate::shell) fn assign_for_command(
        &mut self,
        name: &Name,
        value: Value,
        append: bool,
        scope: u32,
    ) -> Flow<()> {
        let name = &*self.holder(name);
        if let Err(error) = self.writable(name) {
            return Ok(self.report(error).map(drop)?);
        }
        self.variables.bind(name, scope, append);
        self.variables.update(name, |variable| variable.flags |= EXPORTED | TEMPORARY)?;
        self.assign(name, value, append)
    }

    fn run_fields(&mut self, fields: Vec<Text>, redirects: &[Redirect]) -> Flow {
        if self.on(Setting::XTRACE) {
            self.trace_words(&fields.iter().map(|field| self.shown(field)).collect::<Vec<_>>())?;
        }
        let last = self.shown(&fields[fields.len() - 1]);
        let keeps_redirects =
            !redirects.is_empty() && fields.iter().find(|word| *word != "command").is_some_and(|name| name == "exec");
        let status = if keeps_redirects {
            self.redirect_for_good(redirects)?.then(|| self.run_words(fields)).transpose()?
        } else if redirects.iter().any(|redirect| self.may_affect_shell(redirect))
            && !self.depth.replaceable
            && self.is_program(&fields[0])
        {
            Some(self.run_apart(fields, redirects)?)
        } else {
            self.redirected(redirects, |shell| shell.run_words(fields))?
        };
        self.last_argument = last;
        Ok(status.unwrap_or(1))
    }

    /// An argument as `$_` and `set -x` have it: of `name=(…)`, only the name.
    #[inline]
    fn shown(&self, field: &Text) -> Text {
        if self.array_arguments.iter().any(|(target, _)| target == field) {
            return field[..name_length(field)].into();
        }
        field.clone()
    }

    fn is_program(&self, name: &Text) -> bool {
        let name = Name::new(name.clone());
        !self.functions.contains_key(&name) && self.find_builtin(&name).is_none()
    }

    /// Whether expanding the redirection could assign a variable or end the script.
    fn may_affect_shell(&self, redirect: &Redirect) -> bool {
        fn any(parts: &[Part], nounset: bool) -> bool {
            parts.iter().any(|part| match part {
                Part::Double(inner) => any(inner, nounset),
                Part::Variable(..) => nounset,
                _ => matches!(part, Part::Parameter(_) | Part::Arithmetic(_) | Part::Bad(_)),
            })
        }
        let word = redirect.document.as_ref().and_then(|body| body.get()).unwrap_or(&redirect.target);
        any(&word.parts, self.on(Setting::NOUNSET))
    }

    /// bash expands a program's redirections in the new process, so what they assign is lost and errors end only that.
    fn run_apart(&mut self, fields: Vec<Text>, redirects: &[Redirect]) -> Flow {
        let mut child = self.fork();
        child.depth.unseen_subshells += 1;
        let status = child.live(|shell| {
            let result = shell.redirected(redirects, |shell| shell.run_words(fields));
            shell.end_substitutions(0);
            match result {
                Err(Stop::Fail) => Ok(shell.failure_status()),
                result => Ok(result?.unwrap_or(1)),
            }
        })?;
        self.after_child();
        Ok(status)
    }

    /// Asks the session's hook about a command. Whatever starts one on behalf of another must ask too.
    #[inline]
    pub(in crate::shell) fn is_refused(&self, words: &[Text]) -> Result<bool> {
        if !self.system.has_hook() {
            return Ok(false);
        }
        let words: Vec<BString> = words.iter().map(|word| word[..].into()).collect();
        self.system.before_command(&words).map_or_else(|error| self.report(error).map(|_| true), |()| Ok(false))
    }

    fn run_words(&mut self, words: Vec<Text>) -> Flow {
        if self.is_refused(&words)? {
            return Ok(126);
        }
        let name = Name::new(words[0].clone());
        if let Some(function) = self.functions.get(&name) {
            return self.call_function(function.clone(), words);
        }
        self.run_without_functions(&name, &words)
    }

    pub(in crate::shell) fn run_without_functions(&mut self, name: &Name, words: &[Text]) -> Flow {
        match self.find_builtin(name) {
            Some(builtin) => builtin.invoke(self, &words[1..]),
            None => self.run_program(words, true),
        }
    }

    #[inline]
    pub(in crate::shell) fn find_builtin(&self, name: &Name) -> Option<&'static Builtin> {
        builtins::find(name).filter(|builtin| !self.memory.disabled.contains(&builtin.name))
    }
}
