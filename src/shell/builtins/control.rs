//! Builtins that steer what runs next.

use super::flags::{Flags, operands, usage};
use crate::command::Status;
use crate::command::signal::EXIT;
use crate::error::{Error, Result};
use crate::shell::execute::integer;
use crate::shell::flow::invalid;
use crate::shell::{Flow, Interpreter, Setting, Stop};
use crate::syntax::{Parser, Text};
use crate::vfs::{Access, path};

/// The one number that `arguments` may hold. More than one abandons the line.
pub fn sole_number(shell: &Interpreter, arguments: &[Text]) -> Flow<Result<Option<i64>>> {
    let Some((first, rest)) = operands(arguments).split_first() else { return Ok(Ok(None)) };
    match integer(first) {
        None => Ok(Err(invalid(first, "numeric argument required"))),
        Some(_) if !rest.is_empty() => {
            Err(shell.complain(Error::invalid("too many arguments")).map_or_else(Stop::from, |_| shell.abandon()))
        }
        number => Ok(Ok(number)),
    }
}

fn status_argument(shell: &Interpreter, arguments: &[Text], usual: Status) -> Flow {
    match sole_number(shell, arguments)? {
        Ok(number) => Ok(number.map_or(usual, |number| number as Status)),
        Err(error) => Ok(shell.complain(error).map(|_| 2)?),
    }
}

pub fn exit(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let usual =
        shell.traps.status_before.filter(|_| !shell.traps.is_active(EXIT) && shell.traps.actions.contains_key(&EXIT));
    Err(Stop::Exit(status_argument(shell, arguments, usual.unwrap_or(shell.status))?))
}

pub fn logout(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    if shell.on(Setting::LOGIN_SHELL) {
        exit(shell, arguments)
    } else {
        Err(Error::invalid("not login shell: use `exit'").into())
    }
}

pub fn return_status(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let status = status_argument(shell, arguments, shell.status)?;
    if shell.frames.is_empty() {
        return Ok(shell.complain(Error::invalid("can only `return' from a function or sourced script")).map(|_| 2)?);
    }
    Err(Stop::Return(status))
}

pub fn break_loop(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    leave_loops(shell, arguments, |levels| Stop::Break(levels, 0))
}

pub fn continue_loop(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    leave_loops(shell, arguments, Stop::Continue)
}

fn leave_loops(shell: &mut Interpreter, arguments: &[Text], stop: fn(u32) -> Stop) -> Flow {
    let loops = shell.depth.loops;
    if loops == 0 {
        return Ok(shell
            .complain(Error::invalid("only meaningful in a `for', `while', or `until' loop"))
            .map(|_| 0)?);
    }
    Err(match sole_number(shell, arguments)?.map(|levels| levels.unwrap_or(1)) {
        Ok(levels @ 1..) => stop(levels.min(loops.into()) as u32),
        Ok(levels) => Stop::Break(loops, shell.complain(invalid(levels.to_string(), "loop count out of range"))?),
        Err(error) => shell.complain(error).map(|_| Stop::Exit(128))?,
    })
}

pub fn eval(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let text = bstr::join(" ", Flags::parse(arguments, "")?.1);
    shell.depth.trace += 1;
    let result = shell.called(|shell| shell.run_input(&mut Parser::new(&text, shell.line), false));
    shell.depth.trace -= 1;
    result
}

pub fn source(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let Some((name, arguments)) = Flags::parse(arguments, "")?.1.split_first() else {
        return Err(shell.complain(Error::invalid("filename argument required")).map(|_| usage())?.into());
    };
    let search = shell.search_path();
    let mut on_path = shell.find_programs(name, &search, Access::Read).filter_map(|found| found.file());
    let path = if shell.on(Setting::SOURCEPATH) { on_path.next() } else { None }.unwrap_or_else(|| name.clone());
    drop(on_path);
    match shell.fs.read(&path) {
        Ok(script) => shell.source(&path, &script, arguments),
        Err(error) if shell.on(Setting::POSIX) => Err(shell.report(error).map(|_| Stop::Exit(1))?),
        Err(error) => Ok(shell.report(error)?),
    }
}

pub fn exec(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let (flags, words) = Flags::parse(arguments, "cla:")?;
    let Some(name) = words.first() else { return Ok(0) };
    let stays = shell.on(Setting::EXECFAIL) || shell.on(Setting::INTERACTIVE);
    if !name.contains(&b'/') && shell.find_programs(name, &shell.search_path(), Access::Execute).next().is_none() {
        shell.complain(invalid(name, "not found").hint(shell.advice(name)))?;
        return if stays { Ok(127) } else { Err(Stop::Exit(127)) };
    }
    let mut program = shell.clone();
    program.distrust();
    program.traps.set(EXIT, None, &shell.process);
    program.depth.replaceable = true;
    program.program = Text::default();
    if flags.has(b'c') {
        program.set_exports(Vec::new());
    }
    let status = match flags.value(b'a') {
        // Only a shell can see the name that it was started by.
        Some(shown) if matches!(path::file_name(name), b"bash" | b"sh") && !shell.is_refused(words)? => {
            program.run_own(b"bash", &[&[shown.into()], &words[1..]].concat())?
        }
        _ => program.run_program(words, false)?,
    };
    shell.traps.set(EXIT, None, &shell.process);
    Err(Stop::Exit(status))
}

pub fn let_arithmetic(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    match operands(arguments) {
        [] => Err(Error::invalid("expression expected").into()),
        expressions => {
            expressions.iter().try_fold(0, |_, text| shell.evaluate_text(text).map(|value| (value == 0).into()))
        }
    }
}

pub fn caller(shell: &mut Interpreter, arguments: &[Text]) -> Flow {
    let calls = shell.call_stack();
    let line = match Flags::parse(arguments, "")?.1.first() {
        None => calls
            .first()
            .map(|call| format!("{} {}\n", call.line, calls.get(1).map_or("NULL".into(), |outer| outer.file.clone()))),
        Some(text) => {
            let level = integer(text)
                .and_then(|level| usize::try_from(level).ok())
                .ok_or_else(|| Error::usage("invalid number").about(text))?;
            calls.windows(2).nth(level).map(|pair| format!("{} {} {}\n", pair[0].line, pair[1].name, pair[1].file))
        }
    };
    Ok(line.map_or(Ok(1), |line| shell.print(line.as_bytes()).map(|()| 0))?)
}
