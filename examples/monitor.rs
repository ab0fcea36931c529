//! Watching a session: each command before it runs, its output as it comes, and each change that it makes.

use std::time::Duration;

use grasp::{Call, Code, Error, Namespace, Result};

fn main() -> Result<()> {
    let namespace = Namespace::builder()
        .mount("/work:memfs")
        .before_command(|words| {
            println!("command: {words:?}");
            if words[0] == "rm" { Err(Error::new(Code::NotPermitted, "this monitor allows no rm")) } else { Ok(()) }
        })
        .build()?;
    let watch = namespace.watch("/work");

    let call = Call::new("mkdir d; echo hi | tee d/f; rm d/f")
        .on_output(|channel, bytes| println!("{channel:?}: {}", bytes.escape_ascii()));
    assert_eq!(namespace.session().call(call).exit_code, 126);

    let events: Vec<String> = std::iter::from_fn(|| watch.next(Duration::ZERO))
        .map(|event| format!("{} {}", event.change.name(), event.path))
        .collect();
    assert_eq!(events, ["mkdir /work/d", "create /work/d/f", "write /work/d/f"]);
    println!("{}", events.join("\n"));
    Ok(())
}

#[test]
fn it_runs() -> Result<()> {
    main()
}
