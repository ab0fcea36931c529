//! A command of your own. Its table gives it `--help`, completion and errors for unknown options.

use grasp::{Args, Command, Context, Namespace, Opt, Result, Status};

const SHOUT: Command = Command::new("shout", "print each line in capitals", shout).options(&[MARKS]);
const MARKS: Opt = Opt::value('n', "marks", "N", "end each line with N exclamation marks");

fn shout(cx: &mut Context, args: &Args) -> Result<Status> {
    let marks = "!".repeat(args.number::<u8>(&MARKS, "number of marks")?.unwrap_or(1).into());
    cx.for_each_input(args.operands(), |cx, _name, input| {
        input.each_line(b'\n', &mut cx.out, |line, _ended, out| {
            out.line(&[&line.to_ascii_uppercase(), marks.as_bytes()].concat())
        })
    })
}

fn main() -> Result<()> {
    let session = Namespace::builder().command(SHOUT).build()?.session();
    let reply = session.call("printf 'b\\na\\n' | shout -n 2 - missing | sort");
    assert_eq!(reply.stdout, "A!!\nB!!\n");
    assert_eq!(reply.errors[0].kind, "not_found");
    print!("{}{}", reply.stdout, reply.stderr);
    Ok(())
}

#[test]
fn it_runs() -> Result<()> {
    main()
}
