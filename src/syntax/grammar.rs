//! Lists, pipelines, `if` and `while`, by brush-parser's grammar. Only this file names its types.
//!
//! A command that is already read goes in as a placeholder word, and a compound command is parsed as soon as it
//! closes. So the grammar never sees nesting, on which it takes exponential time and overflows the stack.

use std::sync::Arc;

use brush_parser::ast;
use brush_parser::{ParseError, ParserOptions, SourcePosition, SourceSpan, Token};

use super::parser::{Parser, Result};
use super::{Command, Kind, List, Pipeline, Statement, Timing};

/// What the lexer has read of one list or compound command.
#[derive(Default)]
pub(super) struct Pieces {
    /// Each with where it starts in the input.
    pieces: Vec<(Piece, usize)>,
    commands: Vec<Option<Command>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Piece {
    Command(usize),
    Keyword(&'static str),
    Operator(&'static str),
}

impl Pieces {
    pub fn push(&mut self, piece: Piece, at: usize) {
        self.pieces.push((piece, at));
    }

    pub fn push_command(&mut self, command: Command, at: usize) {
        self.push(Piece::Command(self.commands.len()), at);
        self.commands.push(Some(command));
    }

    pub fn last(&self) -> Option<Piece> {
        self.pieces.last().map(|(piece, _)| *piece)
    }

    pub fn last_command(&mut self) -> Option<&mut Command> {
        let Piece::Command(index) = self.last()? else { return None };
        self.commands[index].as_mut()
    }

    fn tokens(&self) -> Vec<Token> {
        let token = |&(piece, index): &(Piece, usize)| {
            let start = Arc::new(SourcePosition { byte_offset: index, line: 0, column: 0 });
            let span = SourceSpan { end: start.clone(), start };
            match piece {
                Piece::Command(index) => Token::Word(index.to_string(), span),
                Piece::Keyword(word) => Token::Word(word.into(), span),
                Piece::Operator(operator) => Token::Operator(operator.into(), span),
            }
        };
        self.pieces.iter().map(token).collect()
    }

    /// The grammar tries a keyword as an assignment before it gives up, and so blames what follows it.
    fn misplaced_keyword(&self, blamed: Option<usize>) -> Option<usize> {
        let index = self.pieces.iter().position(|&(_, at)| Some(at) == blamed).unwrap_or(self.pieces.len());
        match (self.pieces[..index].last()?, self.pieces.get(index)) {
            (&(Piece::Keyword("fi" | "done"), at), _) | (&(Piece::Keyword(_), at), Some((Piece::Command(_), _))) => {
                Some(at)
            }
            _ => None,
        }
    }

    /// The commands, if nothing but single `;` and newlines stands between them. Most lists are like that.
    fn plain_list(&mut self) -> Option<List> {
        let plain = |at: usize| match self.pieces[at].0 {
            Piece::Command(_) | Piece::Operator("\n") => true,
            Piece::Operator(";") => at > 0 && matches!(self.pieces[at - 1].0, Piece::Command(_)),
            _ => false,
        };
        (0..self.pieces.len()).all(plain).then(|| self.commands.drain(..).flatten().map(Statement::from).collect())
    }

    fn list(&mut self, list: &ast::CompoundList) -> List {
        let statement = |ast::CompoundListItem(chain, separator): &ast::CompoundListItem| Statement {
            first: self.pipeline(&chain.first),
            rest: (chain.additional.iter())
                .map(|link| match link {
                    ast::AndOr::And(pipeline) => (true, self.pipeline(pipeline)),
                    ast::AndOr::Or(pipeline) => (false, self.pipeline(pipeline)),
                })
                .collect(),
            background: matches!(separator, ast::SeparatorOperator::Async),
        };
        list.0.iter().map(statement).collect()
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Pipeline {
        let timed = pipeline.timed.as_ref().map(|timed| match timed {
            ast::PipelineTimed::Timed(_) => Timing::Bash,
            ast::PipelineTimed::TimedWithPosixOutput(_) => Timing::Posix,
        });
        let commands = pipeline.seq.iter().filter_map(|command| self.placeholder(command)).map(Arc::new).collect();
        Pipeline { negated: pipeline.bang, timed, commands }
    }

    fn placeholder(&mut self, command: &ast::Command) -> Option<Command> {
        let ast::Command::Simple(simple) = command else { return None };
        self.commands.get_mut(simple.word_or_name.as_ref()?.value.parse::<usize>().ok()?)?.take()
    }

    fn compound(&mut self, program: &ast::Program) -> Option<Kind> {
        let ast::Command::Compound(compound, _) = program.complete_commands.first()?.0.first()?.0.first.seq.first()?
        else {
            return None;
        };
        match compound {
            ast::CompoundCommand::IfClause(clause) => {
                let mut branches = vec![(self.list(&clause.condition), self.list(&clause.then))];
                let mut otherwise = None;
                for branch in clause.elses.iter().flatten() {
                    match &branch.condition {
                        Some(condition) => branches.push((self.list(condition), self.list(&branch.body))),
                        None => otherwise = Some(self.list(&branch.body)),
                    }
                }
                Some(Kind::If { branches, otherwise })
            }
            ast::CompoundCommand::WhileClause(clause) | ast::CompoundCommand::UntilClause(clause) => {
                let until = matches!(compound, ast::CompoundCommand::UntilClause(_));
                Some(Kind::While { until, condition: self.list(&clause.0), body: self.list(&clause.1.list) })
            }
            _ => None,
        }
    }
}

impl Parser<'_> {
    pub(super) fn lower_list(&mut self, mut pieces: Pieces) -> Result<List> {
        if let Some(list) = pieces.plain_list() {
            return Ok(list);
        }
        let program = self.program(&pieces)?;
        Ok(program.complete_commands.iter().flat_map(|list| pieces.list(list)).collect())
    }

    /// `pieces` start with `if`, `while` or `until`.
    pub(super) fn lower_compound(&mut self, mut pieces: Pieces) -> Result<Kind> {
        let program = self.program(&pieces)?;
        pieces.compound(&program).ok_or_else(|| self.unexpected())
    }

    fn program(&mut self, pieces: &Pieces) -> Result<ast::Program> {
        brush_parser::parse_tokens(&pieces.tokens(), &ParserOptions::default()).map_err(|error| {
            let near = if let ParseError::ParsingNear(position) = error { Some(position.byte_offset) } else { None };
            self.at = pieces.misplaced_keyword(near).or(near).unwrap_or(self.at);
            self.unexpected()
        })
    }
}
