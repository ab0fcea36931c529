//! Where commands were last found, which `hash` shows. As in bash, it is trusted until `PATH` changes.

use hashbrown::HashMap;

use super::execute::Program;
use super::variables::bucket;
use super::{Interpreter, Setting};
use crate::syntax::Text;
use crate::vfs::Access;

/// The size of bash's table, which decides the order of a listing.
const BUCKETS: usize = 256;

#[derive(Clone, Default)]
pub struct Hashed {
    /// The `PATH` that the entries hold for.
    search: Text,
    entries: HashMap<Text, Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub program: Program,
    pub hits: u64,
}

impl Interpreter {
    pub(super) fn hashed(&self, name: &[u8]) -> Option<&Program> {
        let table = &self.memory.hashed;
        let entry = table.entries.get(name).filter(|_| self.on(Setting::HASHALL) && table.search == self.search_path());
        let checks = self.on(Setting::CHECKHASH) || self.on(Setting::POSIX);
        entry.map(|entry| &entry.program).filter(|found| !checks || self.fs.permits(&found.path(name), Access::Execute))
    }

    /// Each name with its path and hits, in bash's order.
    pub(super) fn all_hashed(&self) -> Vec<(Text, Text, u64)> {
        let table = &self.memory.hashed;
        let entries = table.entries.iter().filter(|_| table.search == self.search_path());
        let mut all: Vec<_> =
            entries.map(|(name, entry)| (name.clone(), entry.program.path(name), entry.hits)).collect();
        all.sort_by_key(|(name, ..)| (bucket(name, BUCKETS), name.clone()));
        all
    }

    pub(super) fn hashed_mut(&mut self) -> &mut HashMap<Text, Entry> {
        let search = self.search_path();
        let table = &mut self.memory_mut().hashed;
        if table.search != search {
            *table = Hashed { search, ..Hashed::default() };
        }
        &mut table.entries
    }

    pub(super) fn hash(&mut self, name: &Text, program: Program) {
        self.hashed_mut().insert(name.clone(), Entry { program, hits: 0 });
    }

    /// Notes that `name` is being run as `program`.
    pub(super) fn count_hit(&mut self, name: &Text, program: &Program) {
        let entry = self.hashed_mut().entry(name.clone()).or_insert(Entry { program: program.clone(), hits: 0 });
        entry.program.clone_from(program);
        entry.hits += 1;
    }
}
