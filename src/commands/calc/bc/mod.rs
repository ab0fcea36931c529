//! `bc`: GNU's calculator language.

mod math;
mod number;
mod parse;

use std::rc::Rc;

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::command::{Args, Command, Context, Opt, Status, options};
use crate::error::{Error, Result};
use crate::stream::{Input, Limit, check};
use number::{MOST_DIGITS, Number};
use parse::{Expr, Function, Parser, Statement};

pub const BC: Command = Command::new("bc", "calculate with any number of digits", run).options(OPTIONS);

options! {
    LIBRARY = Opt::flag('l', "mathlib", "define s, c, a, l, e and j, and set scale to 20");
    QUIET = Opt::flag('q', "quiet", "print no greeting (always so)");
}

type Array = HashMap<i64, Number>;

enum Flow {
    Normal,
    Break,
    Continue,
    Return(Number),
}

struct Calculator<'a, 'c> {
    cx: &'a mut Context<'c>,
    has_library: bool,
    /// Scope is dynamic: a call sets aside the variables that it hides, and puts them back when it returns.
    variables: HashMap<String, Number>,
    arrays: HashMap<String, Array>,
    functions: HashMap<String, Rc<Function>>,
    scale: usize,
    input_base: usize,
    output_base: usize,
    /// How many characters fit on a line of output, where 0 is any number.
    width: usize,
    column: usize,
    depth: usize,
    /// The bytes in all variables and arrays, those that calls have set aside among them.
    held: usize,
    has_halted: bool,
}

fn run(cx: &mut Context, args: &Args) -> Result<Status> {
    let line_length =
        cx.env("BC_LINE_LENGTH").and_then(|it| it.to_str().ok()?.parse().ok()).filter(|&it| it == 0 || it > 2);
    let mut calculator = Calculator {
        cx,
        has_library: args.has(&LIBRARY),
        variables: HashMap::default(),
        arrays: HashMap::default(),
        functions: HashMap::default(),
        scale: if args.has(&LIBRARY) { 20 } else { 0 },
        input_base: 10,
        output_base: 10,
        width: line_length.unwrap_or(70usize).saturating_sub(2),
        column: 0,
        depth: 0,
        held: 0,
        has_halted: false,
    };
    for &name in args.operands().iter().chain([&&b"-"[..]]) {
        let mut input = calculator.cx.open(name)?;
        calculator.read(&mut input)?;
    }
    // As in GNU bc, an error in the program is reported and leaves the status alone.
    Ok(0)
}

/// About what a number takes in a table.
fn bytes(number: &Number) -> usize {
    2 * size_of::<Number>() + number.units.bits() as usize / 8
}

fn parse_line(parser: &mut Parser) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    loop {
        parser.skip(";\n");
        if parser.rest.is_empty() {
            return Ok(statements);
        }
        statements.push(parser.whole_statement()?);
    }
}

impl Calculator<'_, '_> {
    /// Runs each line once it completes its statements.
    fn read(&mut self, input: &mut Input) -> Result<()> {
        let (mut source, mut line_number) = (String::new(), 0);
        while !self.has_halted {
            if input.buffered().is_empty() {
                self.cx.out.flush()?;
            }
            let line = input.line(b'\n')?;
            source += &line.unwrap_or_default().to_str_lossy();
            line_number += 1;
            let in_comment = source.rsplit_once("/*").is_some_and(|(_, rest)| !rest.contains("*/"));
            if line.is_some() && (source.ends_with("\\\n") || in_comment) {
                continue;
            }
            let mut parser = Parser::new(&source);
            let done = match parse_line(&mut parser) {
                Err(_) if parser.rest.is_empty() && line.is_some() => continue,
                Err(error) => Err(error.about(format!("line {line_number}"))),
                Ok(statements) => {
                    self.execute(&Statement::Block(statements)).map_err(|error| error.about("Runtime error"))
                }
            };
            if !self.has_halted {
                self.cx.ok(done)?;
            }
            self.has_halted |= parser.has_quit;
            if line.is_none() {
                break;
            }
            source.clear();
        }
        Ok(())
    }

    fn write(&mut self, text: &str) -> Result<()> {
        for byte in text.bytes() {
            if byte != b'\n' && self.column == self.width && self.width > 0 {
                self.cx.out.write(b"\\\n")?;
                self.column = 0;
            }
            self.column = if byte == b'\n' { 0 } else { self.column + 1 };
            self.cx.out.byte(byte)?;
        }
        Ok(())
    }

    fn print(&mut self, expr: &Expr, end: &str) -> Result<()> {
        let value = self.evaluate(expr)?;
        self.write(&(value.format(self.output_base) + end))?;
        self.variables.insert("last".to_owned(), value);
        Ok(())
    }

    fn execute(&mut self, statement: &Statement) -> Result<Flow> {
        match statement {
            Statement::Expr(expr @ Expr::Assign(..)) => _ = self.evaluate(expr)?,
            Statement::Expr(expr @ Expr::Call(name, _)) if self.functions.get(name).is_some_and(|it| it.is_void) => {
                self.evaluate(expr)?;
            }
            Statement::Expr(expr) => self.print(expr, "\n")?,
            Statement::Print(expr) => self.print(expr, "")?,
            Statement::Text(text) => self.write(text)?,
            Statement::Block(statements) => {
                for statement in statements {
                    match self.execute(statement)? {
                        Flow::Normal => {}
                        flow => return Ok(flow),
                    }
                }
            }
            Statement::If(condition, then, _) if !self.evaluate(condition)?.is_zero() => return self.execute(then),
            Statement::If(_, _, otherwise) => {
                return otherwise.as_ref().map_or(Ok(Flow::Normal), |it| self.execute(it));
            }
            Statement::Loop([start, test, step], body) => {
                self.optional(start.as_ref())?;
                while test.is_none() || !self.optional(test.as_ref())?.is_zero() {
                    check()?;
                    match self.execute(body)? {
                        Flow::Break => break,
                        Flow::Normal | Flow::Continue => _ = self.optional(step.as_ref())?,
                        flow => return Ok(flow),
                    }
                }
            }
            Statement::Define(name, function) => _ = self.functions.insert(name.clone(), Rc::clone(function)),
            Statement::Return(value) => return self.optional(value.as_ref()).map(Flow::Return),
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Halt => {
                // The error only unwinds the calls; `read` does not report it.
                self.has_halted = true;
                return Err(Error::invalid("halted"));
            }
        }
        Ok(Flow::Normal)
    }

    fn optional(&mut self, expr: Option<&Expr>) -> Result<Number> {
        expr.map_or(Ok(Number::default()), |expr| self.evaluate(expr))
    }

    fn evaluate(&mut self, expr: &Expr) -> Result<Number> {
        stacker::maybe_grow(256 << 10, 4 << 20, || {
            Ok(match expr {
                Expr::Number(digits) => Number::parse(digits, self.input_base),
                Expr::Variable(_) | Expr::Element(..) => self.place(expr).map(|place| self.load(place))?,
                Expr::Array(name) => return Err(Error::invalid(format!("{name}[] is no number"))),
                Expr::Call(name, arguments) => self.call(name, arguments)?,
                Expr::Bracketed(inner) => self.evaluate(inner)?,
                Expr::Negate(inner) => self.evaluate(inner)?.negated(),
                Expr::Not(inner) => usize::from(self.evaluate(inner)?.is_zero()).into(),
                Expr::Binary(operator, operands) => match (*operator, self.evaluate(&operands[0])?) {
                    ("&&", left) if left.is_zero() => Number::default(),
                    ("||", left) if !left.is_zero() => 1.into(),
                    (_, left) => self.evaluate(&operands[1]).and_then(|right| self.apply(operator, &left, right))?,
                },
                Expr::Assign(operator, operands) => {
                    let place = self.place(&operands[0])?;
                    let (old, operand) = (self.load(place), self.evaluate(&operands[1])?);
                    self.apply(operator, &old, operand).and_then(|new| self.store(place, new))?
                }
                Expr::Step(operator, place, gives_old) => {
                    let place = self.place(place)?;
                    let old = self.load(place);
                    let new = self.apply(operator, &old, 1.into()).and_then(|new| self.store(place, new))?;
                    if *gives_old { old } else { new }
                }
            })
        })
    }

    fn apply(&mut self, operator: &str, left: &Number, right: Number) -> Result<Number> {
        let holds = match operator {
            "" => return Ok(right),
            "+" => return Ok(left.add(&right)),
            "-" => return Ok(left.add(&right.negated())),
            "*" => return left.multiply(&right, self.scale),
            "/" => return left.divide(&right, self.scale),
            "%" => return left.remainder(&right, self.scale),
            "^" => {
                if right.scale > 0 {
                    self.cx.warn("Runtime warning: non-zero scale in exponent")?;
                }
                return left.power(&right, self.scale);
            }
            "&&" | "||" => !right.is_zero(),
            "!=" => left.compare(&right).is_ne(),
            _ => operator.contains(['<', '=', '>'][(left.compare(&right) as isize + 1) as usize]),
        };
        Ok(usize::from(holds).into())
    }

    /// A name, and for an element its index.
    fn place<'e>(&mut self, expr: &'e Expr) -> Result<(&'e str, Option<i64>)> {
        match expr {
            Expr::Variable(name) => Ok((name, None)),
            Expr::Element(name, index) => match self.evaluate(index)?.whole() {
                Some(index @ 0..0x100_0000) => Ok((name, Some(index))),
                _ => Err(Error::invalid(format!("Array {name} subscript out of bounds"))),
            },
            _ => Err(Error::invalid("only a variable or an element can be changed")),
        }
    }

    fn load(&self, place: (&str, Option<i64>)) -> Number {
        match place {
            ("scale", None) => self.scale.into(),
            ("ibase", None) => self.input_base.into(),
            ("obase", None) => self.output_base.into(),
            (name, None) => self.variables.get(name).cloned().unwrap_or_default(),
            (name, Some(index)) => {
                self.arrays.get(name).and_then(|array| array.get(&index)).cloned().unwrap_or_default()
            }
        }
    }

    fn store(&mut self, place: (&str, Option<i64>), value: Number) -> Result<Number> {
        let setting = || value.whole().unwrap_or(i64::MAX).max(0) as usize;
        match place {
            ("scale", None) if setting() > MOST_DIGITS => {
                return Err(Error::invalid(format!("scale is at most {MOST_DIGITS}")));
            }
            ("scale", None) => self.scale = setting(),
            ("ibase", None) => self.input_base = setting().clamp(2, 36),
            ("obase", None) => self.output_base = setting().clamp(2, i32::MAX as usize),
            (name, index) => {
                let old = match index {
                    None => self.variables.insert(name.to_owned(), value.clone()),
                    Some(index) => self.arrays.entry(name.to_owned()).or_default().insert(index, value.clone()),
                };
                self.held = (self.held + bytes(&value)).saturating_sub(old.as_ref().map_or(0, bytes));
                Limit::Memory.check(self.held)?;
            }
        }
        Ok(value)
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> Result<Number> {
        let Some(function) = self.functions.get(name).cloned() else { return self.call_builtin(name, arguments) };
        if arguments.len() != function.parameters {
            return Err(Error::invalid("Parameter number mismatch"));
        }
        check().and_then(|()| Limit::Recursion.check(self.depth + 1))?;
        let mut locals = Vec::with_capacity(function.locals.len());
        for (index, (_, is_array)) in function.locals.iter().enumerate() {
            locals.push(match (arguments.get(index), is_array) {
                (Some(Expr::Array(name)), true) => {
                    (Number::default(), self.arrays.get(name).cloned().unwrap_or_default())
                }
                (Some(_), true) => return Err(Error::invalid("Parameter type mismatch")),
                (argument, _) => (self.optional(argument)?, Array::default()),
            });
        }
        let size = |locals: &[(Number, Array)]| -> usize {
            locals.iter().flat_map(|(number, array)| array.values().chain([number])).map(bytes).sum()
        };
        self.held += size(&locals);
        Limit::Memory.check(self.held)?;
        self.exchange(&function, &mut locals);
        self.depth += 1;
        let flow = self.execute(&function.body);
        self.depth -= 1;
        self.exchange(&function, &mut locals);
        self.held = self.held.saturating_sub(size(&locals));
        Ok(if let Flow::Return(value) = flow? { value } else { Number::default() })
    }

    /// Swaps the values of a function's local names with those given.
    fn exchange(&mut self, function: &Function, values: &mut [(Number, Array)]) {
        for ((name, is_array), (number, array)) in function.locals.iter().zip(values) {
            match is_array {
                true => std::mem::swap(self.arrays.entry(name.clone()).or_default(), array),
                false => std::mem::swap(self.variables.entry(name.clone()).or_default(), number),
            }
        }
    }

    fn call_builtin(&mut self, name: &str, arguments: &[Expr]) -> Result<Number> {
        let values = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>>>()?;
        let result = match (name, &values[..]) {
            ("length", [value]) => Some(value.length().into()),
            ("scale", [value]) => Some(value.scale.into()),
            ("sqrt", [value]) => Some(value.square_root(self.scale)?),
            _ if self.has_library => math::call(name, &values, self.scale)?,
            _ => None,
        };
        result.ok_or_else(|| Error::invalid(format!("Function {name} not defined")))
    }
}
