//! `set -x`.

use crate::shell::expand::characters;
use crate::shell::variables::Item;
use crate::shell::{Flow, Interpreter, Setting, Stop};
use crate::syntax::Text;
use crate::text::quote;

impl Interpreter {
    pub(super) fn trace(&mut self, text: &[u8]) -> Flow<()> {
        // A command in PS4 must neither be traced nor change `$?`.
        let saved = (self.status, self.substitution_status);
        self.options.set(Setting::XTRACE, false);
        let template = self.var("PS4").unwrap_or_default();
        let prompt = self.expand_prompt(&template);
        self.options.set(Setting::XTRACE, true);
        (self.status, self.substitution_status) = saved;
        let prompt = match self.attempt("", prompt) {
            Ok(None) | Err(Stop::Abort | Stop::Fail) => template,
            prompt => prompt?.unwrap_or_default(),
        };
        let lead = characters(&prompt).next().unwrap_or_default().repeat(self.depth.trace);
        let number = self.var("BASH_XTRACEFD").and_then(|text| u32::try_from(super::integer(&text)?).ok());
        let _ = self
            .fs
            .fds
            .get_or_closed(number.filter(|&number| self.fs.fds.get(number).is_some()).unwrap_or(2))
            .write(&[&lead, &prompt[..], text, b"\n"].concat());
        Ok(())
    }

    pub(super) fn trace_words(&mut self, words: &[Text]) -> Flow<()> {
        self.trace(&bstr::join(" ", words.iter().map(|word| quote::if_needed(word))))
    }

    /// An array that is an argument of `declare` or its kin.
    pub(super) fn trace_array(&mut self, target: &[u8], items: &[Item]) -> Flow<()> {
        let show = |item: &Item| {
            let key = item.key.as_ref().map(|key| [b"[", &quote::single(key)[..], b"]="].concat());
            [key.unwrap_or_default(), quote::single(&item.value)].concat()
        };
        self.trace(&[target, b"(", &bstr::join(" ", items.iter().map(show)), b")"].concat())
    }

    /// `target` is the assignment up to its value.
    pub(in crate::shell) fn trace_assignment(&mut self, target: &[u8], value: &[u8]) -> Flow<()> {
        self.trace(&[target, &if value.is_empty() { Vec::new() } else { quote::if_needed(value) }].concat())
    }

    #[inline]
    pub(super) fn trace_test(&mut self, sign: &str, words: &[&[u8]]) -> Flow<()> {
        if !self.on(Setting::XTRACE) {
            return Ok(());
        }
        let words = bstr::join(" ", words.iter().map(|word| if word.is_empty() { b"''" } else { *word }));
        self.trace(&[b"[[ ", sign.as_bytes(), &words, b" ]]"].concat())
    }
}
