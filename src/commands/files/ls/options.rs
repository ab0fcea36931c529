//! What `ls` is asked to show, and how.

use crate::command::{Args, Context, Opt, parse_number};
use crate::commands::files::describe::{HUMAN, KIBIBYTES, SI, TimeStyle, Unit};
use crate::commands::files::paint::Colors;
use crate::error::Result;
use crate::text::glob::Pattern;

pub const OPTIONS: &[Opt] = &[
    Opt::flag('a', "all", "show names that start with a dot"),
    Opt::flag('A', "almost-all", "the same, without . and .."),
    Opt::flag('B', "ignore-backups", "leave out names that end with ~"),
    Opt::value('I', "ignore", "PATTERN", "leave out names that match"),
    HIDE,
    Opt::flag('d', "directory", "show folders themselves, not their contents"),
    Opt::flag('R', "recursive", "show the folders within too"),
    Opt::flag('L', "dereference", "describe what links point to"),
    Opt::flag('H', "dereference-command-line", "the same for operands only"),
    Opt::flag('l', "", "use the long format"),
    Opt::flag('g', "", "the long format without the owner"),
    Opt::flag('o', "", "the long format without the group"),
    Opt::flag('n', "numeric-uid-gid", "the long format with numeric ids"),
    Opt::flag('G', "no-group", "leave out the group"),
    Opt::flag('1', "", "one name a line"),
    Opt::flag('C', "", "names in columns"),
    Opt::flag('x', "", "names in rows"),
    Opt::flag('m', "", "names separated by commas"),
    FORMAT,
    ZERO,
    Opt::value('w', "width", "COLS", "the width of the output; 0 is no limit"),
    Opt::value('T', "tabsize", "COLS", "where tab stops are; 0 uses spaces"),
    Opt::flag('i', "inode", "show inode numbers"),
    Opt::flag('s', "size", "show the blocks that each file takes up"),
    HUMAN,
    SI,
    KIBIBYTES,
    BLOCK_SIZE,
    Opt::flag('t', "", "sort by time, newest first"),
    Opt::flag('S', "", "sort by size, largest first"),
    Opt::flag('X', "", "sort by extension"),
    Opt::flag('v', "", "sort numbers within names by value"),
    Opt::flag('U', "", "do not sort"),
    Opt::flag('f', "", "the same as -aU"),
    SORT,
    Opt::flag('r', "reverse", "reverse the order"),
    FOLDERS_FIRST,
    Opt::flag('c', "", "use the time of the last change of attributes"),
    Opt::flag('u', "", "use the time of the last read"),
    TIME,
    TIME_STYLE,
    FULL_TIME,
    CLASSIFY,
    Opt::flag('F', "", "mark each kind of file with one of */=@|"),
    Opt::flag('p', "", "mark folders with /"),
    FILE_TYPE,
    INDICATOR_STYLE,
    Opt::flag('b', "escape", "use C's escapes for what can't be shown"),
    Opt::flag('N', "literal", "do not quote names"),
    Opt::flag('Q', "quote-name", "put names in double quotes"),
    Opt::flag('q', "hide-control-chars", "print ? for what can't be shown"),
    SHOW_CONTROLS,
    QUOTING_STYLE,
    COLOR,
];

const HIDE: Opt = Opt::value(Opt::LONG, "hide", "PATTERN", "leave out names that match, unless -a or -A is given");
const FORMAT: Opt = Opt::value(Opt::LONG, "format", "WORD", "long, single-column, vertical, across or commas");
const ZERO: Opt = Opt::flag(Opt::LONG, "zero", "end each line with NUL");
const BLOCK_SIZE: Opt = Opt::value(Opt::LONG, "block-size", "SIZE", "count in blocks of SIZE");
const SORT: Opt = Opt::value(Opt::LONG, "sort", "WORD", "name, none, size, time, version, extension or width");
const FOLDERS_FIRST: Opt = Opt::flag(Opt::LONG, "group-directories-first", "put folders before files");
const TIME: Opt = Opt::value(Opt::LONG, "time", "WORD", "which time to use: mtime, atime or ctime");
const TIME_STYLE: Opt = Opt::value(Opt::LONG, "time-style", "STYLE", "full-iso, long-iso, iso, locale or +FORMAT");
const FULL_TIME: Opt = Opt::flag(Opt::LONG, "full-time", "the same as -l --time-style=full-iso");
const CLASSIFY: Opt = Opt::optional(Opt::LONG, "classify", "WHEN", "the same as -F: always, never or auto");
const FILE_TYPE: Opt = Opt::flag(Opt::LONG, "file-type", "the same as -F, without *");
const INDICATOR_STYLE: Opt = Opt::value(Opt::LONG, "indicator-style", "WORD", "none, slash, file-type or classify");
const SHOW_CONTROLS: Opt = Opt::flag(Opt::LONG, "show-control-chars", "print control characters as they are");
const QUOTING_STYLE: Opt = Opt::value(Opt::LONG, "quoting-style", "WORD", "literal, shell, shell-always, c or escape");
const COLOR: Opt = Opt::optional(Opt::LONG, "color", "WHEN", "colour names: always, never or auto");

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Lines,
    Long,
    Columns,
    Rows,
    Commas,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sort {
    Name,
    None,
    Size,
    Time,
    Version,
    Extension,
    Width,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Clock {
    Modified,
    Accessed,
    Changed,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Marks {
    None,
    Folders,
    Kinds,
    All,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Literal,
    Shell,
    ShellAlways,
    C,
    Escape,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hidden {
    Skip,
    AlmostAll,
    All,
}

pub struct Settings {
    pub format: Format,
    pub sort: Sort,
    pub clock: Clock,
    pub marks: Marks,
    pub quoting: Quoting,
    pub hidden: Hidden,
    pub ignored: Vec<Pattern>,
    pub folders_as_files: bool,
    pub recursive: bool,
    pub follow_all: bool,
    pub follow_operands: bool,
    pub reverse: bool,
    pub folders_first: bool,
    pub show_inode: bool,
    pub show_blocks: bool,
    pub hide_controls: bool,
    /// The owner and group columns of the long format.
    pub owner: String,
    pub size_unit: Unit,
    pub block_unit: Unit,
    pub times: Option<TimeStyle>,
    pub colors: Option<Colors>,
    pub width: usize,
    pub tab: usize,
    pub terminator: u8,
}

impl Settings {
    pub fn new(cx: &Context, args: &Args) -> Result<Settings> {
        let has = |letter: char| args.given().iter().any(|given| given.opt.short == letter);
        let terminal = cx.terminal_width();
        let unit = Unit::from_args(args)?;
        let scales_sizes = args.has(&HUMAN) || args.has(&SI) || args.has(&BLOCK_SIZE);
        let colored = (args.has(&COLOR) && args.value(&COLOR).is_none()) || cx.color(args, &COLOR)?;
        let owner =
            if has('n') { crate::commands::files::describe::OWNER_ID.to_string() } else { cx.system().user().into() };
        let mut settings = Settings {
            format: if terminal.is_some() { Format::Columns } else { Format::Lines },
            sort: Sort::Name,
            clock: Clock::Modified,
            marks: Marks::None,
            quoting: if terminal.is_some() { Quoting::Shell } else { Quoting::Literal },
            hidden: Hidden::Skip,
            ignored: Vec::new(),
            folders_as_files: has('d'),
            recursive: has('R'),
            follow_all: has('L'),
            follow_operands: has('L') || has('H'),
            reverse: has('r'),
            folders_first: args.has(&FOLDERS_FIRST),
            show_inode: has('i'),
            show_blocks: has('s'),
            hide_controls: has('q') || (terminal.is_some() && !args.has(&SHOW_CONTROLS)),
            owner: (owner + " ").repeat(usize::from(!has('g')) + usize::from(!has('o') && !has('G'))),
            size_unit: unit.clone().filter(|_| scales_sizes).unwrap_or(Unit::of(1)),
            block_unit: unit.unwrap_or(Unit::of(1024)),
            times: None,
            colors: colored.then(|| Colors::new(cx)),
            width: terminal.or_else(|| parse_number(&cx.env("COLUMNS")?, "width").ok()).unwrap_or(80),
            tab: if colored { 0 } else { 8 },
            terminator: if args.has(&ZERO) { 0 } else { b'\n' },
        };
        let implied = [("dir", "Cb"), ("vdir", "lb")].into_iter().filter(|(name, _)| *name == cx.command.name);
        implied.flat_map(|(_, letters)| letters.chars()).try_for_each(|letter| settings.take_letter(letter, b""))?;
        for given in args.given() {
            settings.take_letter(given.opt.short, given.value.unwrap_or_default())?;
        }
        settings.take_words(cx, args)?;
        if settings.hidden == Hidden::Skip {
            settings.ignored.extend(args.values(&HIDE).map(Pattern::new));
        }
        if settings.format == Format::Long {
            let style = args.value(&TIME_STYLE).or(args.has(&FULL_TIME).then_some(b"full-iso"));
            let style = style.map(Into::into).or_else(|| cx.env("TIME_STYLE")).unwrap_or_else(|| "locale".into());
            settings.times = Some(TimeStyle::parse(&style, cx.time_zone())?);
        } else if settings.clock != Clock::Modified && settings.sort == Sort::Name && !args.has(&SORT) {
            settings.sort = Sort::Time;
        }
        Ok(settings)
    }

    /// The options of which the last one given wins.
    fn take_letter(&mut self, letter: char, value: &[u8]) -> Result<()> {
        match letter {
            'a' => self.hidden = Hidden::All,
            'A' => self.hidden = Hidden::AlmostAll,
            'B' => self.ignored.push(Pattern::new(b"*~")),
            'I' => self.ignored.push(Pattern::new(value)),
            'l' | 'g' | 'o' | 'n' => self.format = Format::Long,
            '1' if self.format != Format::Long => self.format = Format::Lines,
            'C' => self.format = Format::Columns,
            'x' => self.format = Format::Rows,
            'm' => self.format = Format::Commas,
            'w' => self.width = parse_number(value, "line width")?,
            'T' => self.tab = parse_number(value, "tab size")?,
            't' => self.sort = Sort::Time,
            'S' => self.sort = Sort::Size,
            'X' => self.sort = Sort::Extension,
            'v' => self.sort = Sort::Version,
            'U' => self.sort = Sort::None,
            'f' => (self.sort, self.hidden) = (Sort::None, Hidden::All),
            'c' => self.clock = Clock::Changed,
            'u' => self.clock = Clock::Accessed,
            'F' => self.marks = Marks::All,
            'p' => self.marks = Marks::Folders,
            'b' => self.quoting = Quoting::Escape,
            'N' => self.quoting = Quoting::Literal,
            'Q' => self.quoting = Quoting::C,
            _ => {}
        }
        Ok(())
    }

    fn take_words(&mut self, cx: &Context, args: &Args) -> Result<()> {
        self.format = args.choice(&FORMAT, FORMATS)?.unwrap_or(self.format);
        self.sort = args.choice(&SORT, SORTS)?.unwrap_or(self.sort);
        self.clock = args.choice(&TIME, CLOCKS)?.unwrap_or(self.clock);
        self.marks = args.choice(&INDICATOR_STYLE, MARKS)?.unwrap_or(self.marks);
        self.quoting = args.choice(&QUOTING_STYLE, QUOTINGS)?.unwrap_or(self.quoting);
        if args.has(&FILE_TYPE) {
            self.marks = Marks::Kinds;
        }
        if args.has(&CLASSIFY) && (args.value(&CLASSIFY).is_none() || cx.color(args, &CLASSIFY)?) {
            self.marks = Marks::All;
        }
        if args.has(&FULL_TIME) {
            self.format = Format::Long;
        }
        Ok(())
    }

    /// Whether a listing needs more of a file than its name and kind.
    pub fn needs_metadata(&self) -> bool {
        let shows_more = self.format == Format::Long || self.show_inode || self.show_blocks;
        shows_more || matches!(self.sort, Sort::Size | Sort::Time) || self.marks == Marks::All || self.colors.is_some()
    }
}

const FORMATS: &[(&str, Format)] = &[
    ("long", Format::Long),
    ("verbose", Format::Long),
    ("single-column", Format::Lines),
    ("vertical", Format::Columns),
    ("across", Format::Rows),
    ("horizontal", Format::Rows),
    ("commas", Format::Commas),
];

const SORTS: &[(&str, Sort)] = &[
    ("name", Sort::Name),
    ("none", Sort::None),
    ("size", Sort::Size),
    ("time", Sort::Time),
    ("version", Sort::Version),
    ("extension", Sort::Extension),
    ("width", Sort::Width),
];

const CLOCKS: &[(&str, Clock)] = &[
    ("mtime", Clock::Modified),
    ("modification", Clock::Modified),
    ("atime", Clock::Accessed),
    ("access", Clock::Accessed),
    ("use", Clock::Accessed),
    ("ctime", Clock::Changed),
    ("status", Clock::Changed),
];

const MARKS: &[(&str, Marks)] =
    &[("none", Marks::None), ("slash", Marks::Folders), ("file-type", Marks::Kinds), ("classify", Marks::All)];

const QUOTINGS: &[(&str, Quoting)] = &[
    ("literal", Quoting::Literal),
    ("shell", Quoting::Shell),
    ("shell-escape", Quoting::Shell),
    ("shell-always", Quoting::ShellAlways),
    ("shell-escape-always", Quoting::ShellAlways),
    ("c", Quoting::C),
    ("escape", Quoting::Escape),
];
