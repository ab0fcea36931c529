//! A compiled filter: nodes in one vector, with every name resolved.
//!
//! At run time variables, labels and filter arguments live in one chain of frames, and a node names a frame by how
//! far up the chain it is.

use crate::commands::jq::builtins::{Action, Builtin};
use crate::commands::jq::eval::Operator;
use crate::commands::jq::value::Value;

/// A node's position in its program. Children come before their parents.
pub type Id = usize;

pub enum Node {
    Identity,
    Constant(Value),
    Variable(usize),
    /// `target[key]`. If it is optional, a target that can't be indexed yields nothing.
    Index {
        target: Id,
        key: Id,
        optional: bool,
    },
    Iterate {
        target: Id,
        optional: bool,
    },
    Pipe(Id, Id),
    Comma(Vec<Id>),
    /// Operands are listed as they are evaluated: right, then left.
    Binary(Operator, [Id; 2]),
    If(Id, Id, Id),
    Alternative(Id, Id),
    Try(Id, Option<Id>),
    Collect(Id),
    /// Keys and values in turn.
    Object(Vec<Id>),
    Builtin(&'static Builtin, Vec<Id>),
    Bind(Binding, Id),
    Reduce {
        binding: Binding,
        start: Id,
        update: Id,
    },
    Foreach {
        binding: Binding,
        start: Id,
        update: Id,
        extract: Id,
    },
    Label(Id),
    Break(usize),
    /// `up` frames separate the caller from the place where the function was defined.
    Call {
        function: usize,
        up: usize,
        arguments: Vec<Id>,
    },
    /// Runs a filter that was passed as an argument. `parameter` numbers it within the whole program.
    Argument {
        up: usize,
        parameter: usize,
    },
    /// `paths |= filter`.
    Update(Id, Id),
    Assign(Assignment, Id, Id),
}

#[derive(Clone, Copy)]
pub enum Assignment {
    Replace,
    /// `//=`
    Default,
    Combine(Operator),
}

/// `source as pattern ?// pattern …`, which adds a frame for each of its variables.
pub struct Binding {
    pub source: Id,
    pub patterns: Vec<Pattern>,
    pub variables: usize,
}

/// Destructuring, flattened. Part 0 is the whole value, and each step makes the next part.
#[derive(Default)]
pub struct Pattern {
    /// A part, and the key to look up in it.
    pub steps: Vec<(usize, Id)>,
    /// A variable, and the part that it takes.
    pub captures: Vec<(usize, usize)>,
}

impl Binding {
    /// Whether it is just `source as $name`.
    pub fn is_plain(&self) -> bool {
        matches!(&self.patterns[..], [only] if only.steps.is_empty())
    }
}

pub struct Function {
    pub body: Id,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Copy)]
pub enum Parameter {
    /// `$name`
    Value,
    /// A filter, with its number within the whole program.
    Filter(usize),
}

#[derive(Default)]
pub struct Program {
    pub nodes: Vec<Node>,
    pub functions: Vec<Function>,
    pub filter_parameters: usize,
    pub root: Id,
    /// For each node, whether it yields exactly one value unless it fails. Such a node needs no continuation, and its
    /// input can be handed over rather than shared, which is what lets updates work in place.
    pub single: Vec<bool>,
}

impl Program {
    pub fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn constant(&mut self, value: impl Into<Value>) -> Id {
        self.add(Node::Constant(value.into()))
    }

    pub fn as_constant(&self, id: Id) -> Option<&Value> {
        if let Node::Constant(value) = &self.nodes[id] { Some(value) } else { None }
    }

    /// Whether the outputs for an input depend on nothing else, and nothing else comes of it.
    pub fn is_stateless(&self) -> bool {
        !self.nodes.iter().any(|node| matches!(node, Node::Builtin(builtin, _) if builtin.has_effects))
    }

    /// Fills `single`. Recursion makes it circular, so it assumes the best and corrects itself until nothing changes.
    pub fn find_single_nodes(&mut self) {
        self.single = vec![true; self.nodes.len()];
        let mut single_arguments = vec![true; self.filter_parameters];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (id, node) in self.nodes.iter().enumerate() {
                if self.single[id] && !self.is_single(node, &single_arguments) {
                    self.single[id] = false;
                    changed = !self.functions.is_empty();
                }
                let Node::Call { function, arguments, .. } = node else { continue };
                for (parameter, &argument) in self.functions[*function].parameters.iter().zip(arguments) {
                    if let Parameter::Filter(number) = *parameter {
                        single_arguments[number] &= self.single[argument];
                    }
                }
            }
        }
    }

    fn is_single(&self, node: &Node, single_arguments: &[bool]) -> bool {
        let all = |ids: &[Id]| ids.iter().all(|&id| self.single[id]);
        let binds_once = |binding: &Binding| {
            let one_key = |pattern: &Pattern| pattern.steps.iter().all(|&(_, key)| self.single[key]);
            self.single[binding.source] && binding.patterns.iter().all(one_key)
        };
        match node {
            Node::Identity | Node::Constant(_) | Node::Variable(_) | Node::Collect(_) | Node::Update(..) => true,
            Node::Iterate { .. } | Node::Comma(_) | Node::Try(_, None) | Node::Foreach { .. } => false,
            Node::Label(_) | Node::Break(_) => false,
            Node::Index { target, key, optional } => !optional && all(&[*target, *key]),
            Node::Pipe(a, b) | Node::Alternative(a, b) | Node::Try(a, Some(b)) => all(&[*a, *b]),
            Node::Binary(_, operands) => all(operands),
            Node::If(condition, yes, no) => all(&[*condition, *yes, *no]),
            Node::Object(parts) => all(parts),
            Node::Builtin(builtin, arguments) => match builtin.action {
                Action::Compute(_) | Action::Math(_) => all(arguments),
                Action::Summarize(_) => true,
                Action::Generate(_) | Action::Control(_) | Action::Expand(_) => false,
            },
            Node::Bind(binding, body) => binds_once(binding) && all(&[*body]),
            Node::Reduce { start: only, .. } | Node::Assign(_, _, only) => all(&[*only]),
            Node::Call { function, arguments, .. } => {
                let function = &self.functions[*function];
                let one_value = |(parameter, &id)| matches!(parameter, &Parameter::Filter(_)) || all(&[id]);
                all(&[function.body]) && function.parameters.iter().zip(arguments).all(one_value)
            }
            Node::Argument { parameter, .. } => single_arguments[*parameter],
        }
    }
}
