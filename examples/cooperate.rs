//! Several sessions working through one queue of files. A move is atomic, so each job is taken once.

use grasp::{Namespace, Result};

const WORKER: &str = r#"
mkdir "$name"
for job in todo/*; do
    mv "$job" "$name/" 2>/dev/null || continue
    n=$(< "$name/${job#*/}")
    echo $((n * n)) >> squares
done"#;

fn main() -> Result<()> {
    let namespace = Namespace::builder().mount("/queue:memfs").build()?;
    let lead = namespace.session();
    lead.call("mkdir todo; for n in {1..100}; do echo $n > todo/$n; done");
    std::thread::scope(|threads| {
        for name in ["ada", "bob", "cyd"] {
            let worker = namespace.session();
            threads.spawn(move || worker.call(format!("name={name}{WORKER}")));
        }
    });
    let reply = lead.call("awk '{ sum += $1 } END { print NR, sum }' squares");
    assert_eq!(reply.stdout, "100 338350\n");
    print!("{}", reply.stdout);
    Ok(())
}

#[test]
fn it_runs() -> Result<()> {
    main()
}
