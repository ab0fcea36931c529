//! A parsed awk program. Variables are slots, functions are indices, and regexes are compiled.

use std::cell::OnceCell;
use std::sync::Arc;

use super::value::Text;
use crate::text::regex::Regex;

/// The variables that awk itself reads or sets, which are the first globals. Those before `FILENAME` are settings,
/// which take effect when they are assigned.
#[rustfmt::skip]
pub const SPECIAL_NAMES: [&str; 22] = [
    "FS", "FPAT", "FIELDWIDTHS", "RS", "OFS", "ORS", "SUBSEP", "CONVFMT", "OFMT", "IGNORECASE", "FILENAME", "NR", "FNR",
    "RT", "RSTART", "RLENGTH", "ARGC", "ARGV", "ARGIND", "ENVIRON", "PROCINFO", "ERRNO",
];

/// The slots of [`SPECIAL_NAMES`].
pub mod slot {
    pub const FS: usize = 0;
    pub const FPAT: usize = 1;
    pub const FIELDWIDTHS: usize = 2;
    pub const RS: usize = 3;
    pub const OFS: usize = 4;
    pub const ORS: usize = 5;
    pub const SUBSEP: usize = 6;
    pub const CONVFMT: usize = 7;
    pub const OFMT: usize = 8;
    pub const IGNORECASE: usize = 9;
    pub const FILENAME: usize = 10;
    pub const NR: usize = 11;
    pub const FNR: usize = 12;
    pub const RT: usize = 13;
    pub const RSTART: usize = 14;
    pub const RLENGTH: usize = 15;
    pub const ARGC: usize = 16;
    pub const ARGV: usize = 17;
    pub const ARGIND: usize = 18;
    pub const ENVIRON: usize = 19;
    pub const PROCINFO: usize = 20;
    pub const ERRNO: usize = 21;
}

#[derive(Default)]
pub struct Program {
    pub begin: Vec<Statement>,
    pub begin_file: Vec<Statement>,
    pub rules: Vec<Rule>,
    pub end_file: Vec<Statement>,
    pub end: Vec<Statement>,
    /// It has more than `BEGIN` rules.
    pub reads_input: bool,
    pub uses_rt: bool,
    pub uses_environ: bool,
    pub functions: Vec<Function>,
    pub globals: Vec<String>,
}

pub struct Rule {
    pub pattern: Option<Expr>,
    pub range_end: Option<Expr>,
    pub action: Statement,
}

pub struct Function {
    pub name: String,
    pub parameters: usize,
    /// `None` if it is called and never defined.
    pub body: Option<Statement>,
}

pub enum Statement {
    Expr(Expr),
    Print {
        formatted: bool,
        arguments: Vec<Expr>,
        to: Option<(Redirect, Expr)>,
    },
    Block(Vec<Statement>),
    If(Expr, Box<Statement>, Option<Box<Statement>>),
    Loop {
        test_first: bool,
        test: Option<Expr>,
        step: Option<Expr>,
        body: Box<Statement>,
    },
    ForIn {
        variable: Expr,
        array: Expr,
        body: Box<Statement>,
    },
    /// Each case, or `None` for the default, with the index in `body` at which it starts.
    Switch {
        subject: Expr,
        cases: Vec<(Option<Expr>, usize)>,
        body: Vec<Statement>,
    },
    Delete(Expr),
    Return(Option<Expr>),
    Exit(Option<Expr>),
    Break,
    Continue,
    Next,
    NextFile,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Redirect {
    File,
    Append,
    Command,
}

#[derive(Clone, Copy)]
pub enum Variable {
    Global(usize),
    Local(usize),
}

pub struct RegexLiteral {
    pub source: Text,
    pub exact: Arc<Regex>,
    /// For when `IGNORECASE` is set.
    pub folded: OnceCell<Arc<Regex>>,
}

pub enum Expr {
    Number(f64),
    Text(Text),
    /// As a value, whether it matches the record.
    Regex(Box<RegexLiteral>),
    TypedRegex(Text),
    Variable(Variable),
    FieldCount,
    Field(Box<Expr>),
    /// An array, and a subscript.
    Element(Box<[Expr; 2]>),
    /// Subscripts to be joined by `SUBSEP`, or the bracketed arguments of `print`.
    List(Vec<Expr>),
    /// A subscript, and an array.
    In(Box<[Expr; 2]>),
    Assign(Box<[Expr; 2]>),
    /// `v = v …`, which need not copy what `v` holds.
    Append(Variable, Vec<Expr>),
    /// `+=` and its like, `++` and `--`. A postfix one gives the old value.
    Update {
        operator: Operator,
        operands: Box<[Expr; 2]>,
        gives_old: bool,
    },
    Arithmetic(Operator, Box<[Expr; 2]>),
    Compare(Comparison, Box<[Expr; 2]>),
    Matches(Box<[Expr; 2]>),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Choose(Box<[Expr; 3]>),
    Concat(Vec<Expr>),
    Call(usize, Vec<Expr>),
    /// `@name(…)`, with the variable that holds the function's name.
    CallNamed(Box<Expr>, Vec<Expr>),
    Builtin(Builtin, Vec<Expr>),
    Getline {
        from: Option<(Redirect, Box<Expr>)>,
        target: Option<Box<Expr>>,
    },
}

impl Expr {
    pub fn is_place(&self) -> bool {
        matches!(self, Expr::Variable(_) | Expr::FieldCount | Expr::Field(_) | Expr::Element(_))
    }

    /// Whether its value is always a number.
    #[inline]
    pub fn is_numeric(&self) -> bool {
        use Expr::{All, Any, Arithmetic, Compare, FieldCount, Getline, In, Matches, Not, Number, Regex, Update};
        matches!(self, Number(_) | FieldCount | Update { .. } | Arithmetic(..) | Getline { .. })
            || matches!(self, Regex(_) | In(_) | Compare(..) | Matches(_) | Not(_) | All(_) | Any(_))
            || matches!(self, Expr::Builtin(Builtin::Numeric(_) | Builtin::Math(_), _))
    }

    /// Whether its value is always text.
    #[inline]
    pub fn is_textual(&self) -> bool {
        matches!(self, Expr::Text(_) | Expr::Concat(_) | Expr::List(_) | Expr::Builtin(Builtin::Textual(_), _))
    }
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

/// The outcomes for which a comparison holds: less, equal, greater.
#[derive(Clone, Copy)]
pub struct Comparison(pub [bool; 3]);

#[derive(Clone, Copy)]
pub enum Builtin {
    Math(fn(f64) -> f64),
    Numeric(Numeric),
    Textual(Textual),
}

#[derive(Clone, Copy)]
pub enum Numeric {
    Length,
    Index,
    Split,
    Patsplit,
    Sub,
    Gsub,
    Match,
    Atan2,
    Rand,
    Srand,
    System,
    Close,
    Fflush,
    Asort,
    Asorti,
    Systime,
    Mktime,
    Strtonum,
    IsArray,
    Bits(fn(u64, u64) -> u64),
}

#[derive(Clone, Copy)]
pub enum Textual {
    Substr,
    Sprintf,
    Tolower,
    Toupper,
    Gensub,
    Strftime,
    Typeof,
}

/// A built-in function, with the least and the most arguments that it takes.
pub fn builtin(name: &str) -> Option<(Builtin, usize, usize)> {
    use Builtin::{Math, Numeric as N, Textual as T};
    const MANY: usize = usize::MAX;
    Some(match name {
        "length" => (N(Numeric::Length), 0, 1),
        "index" => (N(Numeric::Index), 2, 2),
        "split" => (N(Numeric::Split), 2, 4),
        "patsplit" => (N(Numeric::Patsplit), 2, 4),
        "sub" => (N(Numeric::Sub), 2, 3),
        "gsub" => (N(Numeric::Gsub), 2, 3),
        "match" => (N(Numeric::Match), 2, 3),
        "atan2" => (N(Numeric::Atan2), 2, 2),
        "rand" => (N(Numeric::Rand), 0, 0),
        "srand" => (N(Numeric::Srand), 0, 1),
        "system" => (N(Numeric::System), 1, 1),
        "close" => (N(Numeric::Close), 1, 1),
        "fflush" => (N(Numeric::Fflush), 0, 1),
        "asort" => (N(Numeric::Asort), 1, 3),
        "asorti" => (N(Numeric::Asorti), 1, 3),
        "systime" => (N(Numeric::Systime), 0, 0),
        "mktime" => (N(Numeric::Mktime), 1, 2),
        "strtonum" => (N(Numeric::Strtonum), 1, 1),
        "isarray" => (N(Numeric::IsArray), 1, 1),
        "and" => (N(Numeric::Bits(|a, b| a & b)), 2, MANY),
        "or" => (N(Numeric::Bits(|a, b| a | b)), 2, MANY),
        "xor" => (N(Numeric::Bits(|a, b| a ^ b)), 2, MANY),
        "lshift" => (N(Numeric::Bits(|a, b| a.unbounded_shl(b.min(64) as u32))), 2, 2),
        "rshift" => (N(Numeric::Bits(|a, b| a.unbounded_shr(b.min(64) as u32))), 2, 2),
        "compl" => (Math(|it| (!(it as u64) & ((1 << f64::MANTISSA_DIGITS) - 1)) as f64), 1, 1),
        "int" => (Math(f64::trunc), 1, 1),
        "sqrt" => (Math(f64::sqrt), 1, 1),
        "exp" => (Math(f64::exp), 1, 1),
        "log" => (Math(f64::ln), 1, 1),
        "sin" => (Math(f64::sin), 1, 1),
        "cos" => (Math(f64::cos), 1, 1),
        "substr" => (T(Textual::Substr), 2, 3),
        "sprintf" => (T(Textual::Sprintf), 1, MANY),
        "tolower" => (T(Textual::Tolower), 1, 1),
        "toupper" => (T(Textual::Toupper), 1, 1),
        "gensub" => (T(Textual::Gensub), 3, 4),
        "strftime" => (T(Textual::Strftime), 0, 3),
        "typeof" => (T(Textual::Typeof), 1, 1),
        _ => return None,
    })
}
