//! `completions/`, `man/` and the list of commands are made from the definitions, and must be current.
//! `cargo test regenerate -- --ignored` makes them again.

use clap_complete::Shell;
use clap_mangen::roff::{Roff, bold, roman};
use grasp::frontends::cli::definition;
use grasp::providers::{KINDS, host};
use grasp::session::config::SETTINGS;

use crate::support::{Sandbox, project_path};

fn page(title: &str, section: &str, summary: &str) -> Roff {
    let mut page = Roff::new();
    page.control("TH", [title, section]).control("SH", ["NAME"]).text([roman(format!("{title} - {summary}"))]);
    page
}

fn term(page: &mut Roff, name: &str, meaning: &str) {
    page.control("TP", []).text([bold(name)]).text([roman(meaning)]);
}

fn configuration_page() -> String {
    let mut page = page("grasp-mounts.toml", "5", "the mounts that grasp starts with");
    let about = "~/.config/grasp/mounts.toml, or the file that --config names, has a [[mount]] table for each mount.";
    page.control("SH", ["DESCRIPTION"]).text([roman(about)]).control("SH", ["SETTINGS"]);
    SETTINGS.iter().for_each(|(key, meaning)| term(&mut page, key, meaning));
    page.control("SH", ["SOURCES"]);
    for kind in [&host::KIND].into_iter().chain(KINDS) {
        page.control("SS", [kind.summary.0])
            .text([roman(format!("{} ({} by default)", kind.summary.1, kind.default_mode))]);
        kind.settings.iter().for_each(|(key, meaning)| term(&mut page, key, meaning));
    }
    page.render()
}

/// Each command's name and `help`, as the program itself gives them.
fn commands() -> Vec<(String, String)> {
    let all =
        Sandbox::new().script(&[], r#"for c in $(ls /bin); do help "$c" 2>/dev/null && printf '\0'; done; true"#).ok();
    let named = |help: &str| (help.split_whitespace().nth(1).unwrap().to_owned(), help.to_owned());
    all.split_terminator('\0').map(named).collect()
}

fn commands_page() -> String {
    let mut page = page("grasp-commands", "7", "the commands that are built into grasp");
    page.control("SH", ["COMMANDS"]);
    for (name, help) in commands() {
        page.control("SS", [name.as_str()]).control("nf", []);
        help.lines().for_each(|line| _ = page.text([roman(line)]));
        page.control("fi", []);
    }
    page.render()
}

fn files() -> Vec<(&'static str, Vec<u8>)> {
    let mut program = Vec::new();
    clap_mangen::Man::new(definition()).render(&mut program).unwrap();
    let mut files = vec![
        ("man/grasp.1", program),
        ("man/grasp-mounts.toml.5", configuration_page().into()),
        ("man/grasp-commands.7", commands_page().into()),
    ];
    for (shell, name) in [
        (Shell::Bash, "completions/grasp.bash"),
        (Shell::Zsh, "completions/_grasp"),
        (Shell::Fish, "completions/grasp.fish"),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut definition(), "grasp", &mut script);
        files.push((name, script));
    }
    files
}

#[test]
#[cfg_attr(not(feature = "serve"), ignore = "they describe a build with every feature")]
fn generated_files_are_current() {
    for (name, contents) in files() {
        assert!(
            std::fs::read(project_path(name)).is_ok_and(|stored| stored == contents),
            "{name}: run `cargo test regenerate -- --ignored`"
        );
    }
}

#[test]
#[ignore = "rewrites files of the project"]
fn regenerate() {
    for (name, contents) in files() {
        std::fs::create_dir_all(project_path(name).parent().unwrap()).unwrap();
        std::fs::write(project_path(name), contents).unwrap();
    }
}
