//! The manual's examples do what it says, and its links lead somewhere.

use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::support::{Run, Sandbox, project_path};

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = std::fs::read_dir(project_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([project_path("README.md")])
        .map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

/// Each `$ command` of a page's `console` blocks, with the output shown under it.
fn examples(page: &str) -> Vec<(String, String)> {
    let (mut found, mut in_console) = (Vec::<(String, String)>::new(), false);
    for event in Parser::new(page) {
        match event {
            Event::Text(text) if in_console => {
                for line in text.split_inclusive('\n') {
                    match line.strip_prefix("$ ") {
                        Some(command) => found.push((command.to_owned(), String::new())),
                        None => found.last_mut().unwrap().1.push_str(line),
                    }
                }
            }
            other => in_console = other == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced("console".into()))),
        }
    }
    found
}

#[test]
fn examples_print_what_is_shown() {
    let programs = Path::new(env!("CARGO_BIN_EXE_grasp")).parent().unwrap();
    let mut count = 0;
    for (path, page) in pages() {
        let sandbox = Sandbox::new();
        for (command, shown) in examples(&page) {
            let script = format!("PATH=$0:$PATH; {command}");
            let run = Run::of(sandbox.prepare(Command::new("bash").args(["-c", &script]).arg(programs)));
            assert_eq!((run.stdout.to_string(), run.stderr.to_string()), (shown, String::new()), "{path:?}: {command}");
            count += 1;
        }
    }
    assert!(count > 10);
}

#[test]
fn links_lead_to_files() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && !dest_url.contains("://")
                && !path.with_file_name(dest_url.split('#').next().unwrap()).exists()
            {
                broken.push(format!("{}: {dest_url}", path.display()));
            }
        }
    }
    assert_eq!(broken, Vec::<String>::new());
}
