//! The program's command line.

use std::ffi::OsString;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, CommandFactory, FromArgMatches, Parser, ValueHint};

use super::{json, repl, script, setup};
use crate::command::Status;
use crate::error::{Error, Result};
use crate::session::Namespace;
use crate::stream::{Limit, Limits};
use crate::text::size;

const USAGE: &str = "grasp [OPTIONS]                            a REPL, or the commands on stdin
       grasp [OPTIONS] -c SCRIPT [NAME [ARG]...]
       grasp [OPTIONS] FILE [ARG]...
       grasp [OPTIONS] --json
       grasp [OPTIONS] serve --mcp
       grasp [OPTIONS] serve [--http ADDR] [--9p ADDR]";

/// Mounts folders, databases, object stores and services into one tree, with a bash-compatible shell on top.
#[derive(Clone, Parser)]
#[command(name = "grasp", version, override_usage = USAGE, args_override_self = true)]
#[command(group = ArgGroup::new("listener").multiple(true))]
pub(super) struct Cli {
    /// Run the first operand as a script
    #[arg(short = 'c', conflicts_with = "json", requires = "operands")]
    pub command: bool,
    /// Take one agent call from each line of stdin, and reply with one line of JSON
    #[arg(long, conflicts_with = "operands")]
    pub json: bool,
    /// Mount SOURCE at PATH; MODE is ro, rw, cow or cow=FILE
    #[arg(short, long, value_name = "PATH:SOURCE[:MODE]")]
    pub mount: Vec<String>,
    /// Start in this folder [default: the first mount]
    #[arg(short = 'C', long, value_name = "PATH")]
    pub cwd: Option<OsString>,
    /// Set a variable, or pass in the host's
    #[arg(long, value_name = "NAME[=VALUE]")]
    pub env: Vec<OsString>,
    /// Read mounts from FILE [default: ~/.config/grasp/mounts.toml]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, overrides_with = "no_config")]
    pub config: Option<PathBuf>,
    /// Read no configuration
    #[arg(long)]
    pub no_config: bool,
    /// Let scripts mount, unmount, apply changes and prune versions
    #[arg(long, overrides_with = "no_admin")]
    pub admin: bool,
    /// Allow those not even at the REPL's prompt
    #[arg(long)]
    pub no_admin: bool,
    /// Append a line of JSON to FILE for each call
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub audit: Option<PathBuf>,
    /// A script or a script file, then its arguments
    #[arg(trailing_var_arg = true, value_hint = ValueHint::FilePath)]
    pub operands: Vec<OsString>,

    /// Stop at the first command that fails
    #[arg(short = 'e', help_heading = "Shell")]
    pub errexit: bool,
    /// Make an unset variable an error
    #[arg(short = 'u', help_heading = "Shell")]
    pub nounset: bool,
    /// Print each command as it runs
    #[arg(short = 'x', help_heading = "Shell")]
    pub xtrace: bool,
    /// Check the syntax and run nothing
    #[arg(short = 'n', help_heading = "Shell")]
    pub noexec: bool,
    /// Read /etc/profile first
    #[arg(short, long, help_heading = "Shell")]
    pub login: bool,
    /// Read commands from stdin, and take the operands as arguments
    #[arg(short = 's', help_heading = "Shell", conflicts_with = "command")]
    pub from_stdin: bool,
    /// Turn on an option of `set -o`, such as pipefail
    #[arg(short = 'o', value_name = "NAME", help_heading = "Shell")]
    pub shell_options: Vec<String>,

    /// Serve MCP on stdin and stdout
    #[arg(long, help_heading = "With serve", conflicts_with = "listener")]
    pub mcp: bool,
    /// Serve the HTTP API, MCP, AFS and the playground at [HOST:]PORT. The token is $GRASP_TOKEN, or is made up
    #[arg(long, value_name = "ADDR", help_heading = "With serve", group = "listener")]
    pub http: Option<String>,
    /// Serve 9P2000.L at [HOST:]PORT, or on the Unix socket at a path with a / in it
    #[arg(long = "9p", value_name = "ADDR", help_heading = "With serve", group = "listener")]
    pub ninep: Option<String>,
    /// Ask for no token; only on a loopback address
    #[arg(long, help_heading = "With serve", requires = "listener")]
    pub no_auth: bool,
    /// Also answer requests for this host name, as behind a proxy
    #[arg(long, value_name = "NAME", help_heading = "With serve", requires = "http")]
    pub allow_host: Vec<String>,
    /// At most N bytes in the body of a request
    #[arg(long, value_name = "N", help_heading = "With serve", default_value = "10M", value_parser = amount)]
    pub max_body: u64,
    /// At most N connections to each address; more wait
    #[arg(long, value_name = "N", help_heading = "With serve", default_value = "1024", value_parser = amount)]
    pub max_connections: u64,
    /// At most N lasting sessions, and as many of MCP
    #[arg(long, value_name = "N", help_heading = "With serve", default_value = "1024", value_parser = amount)]
    pub max_sessions: u64,
    /// End a session that has been idle for N seconds
    #[arg(long, value_name = "N", help_heading = "With serve", default_value = "1800", value_parser = amount)]
    pub session_idle: u64,

    #[arg(skip)]
    pub serve: bool,
    #[arg(skip)]
    pub limits: Limits,
}

/// The definition that gives the parser, `--help`, the man page and the completions.
pub fn definition() -> clap::Command {
    let defaults = Limits::default();
    Cli::command().args(Limit::all().map(|limit| {
        Arg::new(limit.option())
            .long(limit.option())
            .value_name("N")
            .action(ArgAction::Set)
            .value_parser(amount)
            .help(format!("At most N {} [default: {}]", limit.counts(), defaults[limit]))
            .help_heading("Limits")
    }))
}

fn amount(text: &str) -> Result<u64, &'static str> {
    size::parse(text.as_bytes()).filter(|&n| n > 0).ok_or("expected a number such as 500 or 64M")
}

/// Runs the program with this command line.
pub fn main(words: Vec<OsString>) -> ExitCode {
    let status = parse(words).and_then(|cli| run(&cli));
    #[cfg(feature = "mcp")]
    crate::providers::mcp::stop_servers();
    ExitCode::from(status.unwrap_or_else(|error| {
        // With stderr gone, the status is all that can be said.
        let _ = writeln!(stderr(), "grasp: {error}");
        error.fatal_status().unwrap_or(2)
    }))
}

fn parse(mut words: Vec<OsString>) -> Result<Cli> {
    let mut cli = read(&definition().get_matches_from(&words));
    // Options may come on either side of `serve`, so it is taken out and the line is read again.
    if !cli.command && !cli.from_stdin && cli.operands.first().is_some_and(|first| first == "serve") {
        words.remove(words.len() - cli.operands.len());
        cli = Cli { serve: true, ..read(&definition().get_matches_from(&words)) };
    }
    if cli.command
        && cli
            .operands
            .get(1)
            .is_some_and(|name| ["-m", "--mount", "-C", "--env", "--config"].iter().any(|option| name == option))
    {
        return Err(Error::usage("options go before the script; the words after it are its name and arguments"));
    }
    Ok(cli)
}

fn read(matches: &ArgMatches) -> Cli {
    let mut cli = Cli::from_arg_matches(matches).unwrap_or_else(|error| error.exit());
    for limit in Limit::all() {
        if let Some(&value) = matches.get_one::<u64>(limit.option()) {
            cli.limits[limit] = value;
        }
    }
    cli
}

/// The REPL on a namespace of your own, on this process's terminal.
pub fn interact(namespace: &Namespace) -> Result<Status> {
    repl::run(&read(&definition().get_matches_from(["grasp", "--no-config"])), namespace)
}

fn run(cli: &Cli) -> Result<Status> {
    let listens = cli.http.is_some() || cli.ninep.is_some();
    if cli.serve != (cli.mcp || listens) || cli.serve && (cli.json || cli.command || !cli.operands.is_empty()) {
        return Err(Error::usage(
            "to serve, write: grasp serve --mcp, grasp serve --http ADDR or grasp serve --9p ADDR",
        ));
    }
    let namespace = setup::namespace(cli)?;
    if listens {
        #[cfg(feature = "serve")]
        return super::serve::run(cli, namespace).map(|()| 0);
        #[cfg(not(feature = "serve"))]
        return Err(Error::unsupported("this build has no HTTP or 9P server").hint("build with the serve feature"));
    }
    if cli.mcp {
        #[cfg(feature = "mcp")]
        return super::mcp::serve_stdio(setup::session(cli, &namespace)?).map(|()| 0);
        #[cfg(not(feature = "mcp"))]
        return Err(Error::unsupported("this build has no MCP server").hint("build with the mcp feature"));
    }
    if cli.json {
        json::serve(&setup::session(cli, &namespace)?).map(|()| 0)
    } else if cli.operands.is_empty() && stdin().is_terminal() && stderr().is_terminal() {
        repl::run(cli, &namespace)
    } else {
        script::run(cli, &namespace)
    }
}
