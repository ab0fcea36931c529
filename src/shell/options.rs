//! The options of `set` and `shopt`.

/// One option, by its place in the two tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Setting(u8);

/// The names of the `set -o` options, each with its letter if it has one.
const SET: [(&str, u8); 27] = [
    ("allexport", b'a'),
    ("braceexpand", b'B'),
    ("emacs", 0),
    ("errexit", b'e'),
    ("errtrace", b'E'),
    ("functrace", b'T'),
    ("hashall", b'h'),
    ("histexpand", b'H'),
    ("history", 0),
    ("ignoreeof", 0),
    ("interactive-comments", 0),
    ("keyword", b'k'),
    ("monitor", b'm'),
    ("noclobber", b'C'),
    ("noexec", b'n'),
    ("noglob", b'f'),
    ("nolog", 0),
    ("notify", b'b'),
    ("nounset", b'u'),
    ("onecmd", b't'),
    ("physical", b'P'),
    ("pipefail", 0),
    ("posix", 0),
    ("privileged", b'p'),
    ("verbose", b'v'),
    ("vi", 0),
    ("xtrace", b'x'),
];

const SHOPT: [&str; 57] = [
    "autocd",
    "assoc_expand_once",
    "cdable_vars",
    "cdspell",
    "checkhash",
    "checkjobs",
    "checkwinsize",
    "cmdhist",
    "compat31",
    "compat32",
    "compat40",
    "compat41",
    "compat42",
    "compat43",
    "compat44",
    "complete_fullquote",
    "direxpand",
    "dirspell",
    "dotglob",
    "execfail",
    "expand_aliases",
    "extdebug",
    "extglob",
    "extquote",
    "failglob",
    "force_fignore",
    "globasciiranges",
    "globskipdots",
    "globstar",
    "gnu_errfmt",
    "histappend",
    "histreedit",
    "histverify",
    "hostcomplete",
    "huponexit",
    "inherit_errexit",
    "interactive_comments",
    "lastpipe",
    "lithist",
    "localvar_inherit",
    "localvar_unset",
    "login_shell",
    "mailwarn",
    "no_empty_cmd_completion",
    "nocaseglob",
    "nocasematch",
    "noexpand_translation",
    "nullglob",
    "patsub_replacement",
    "progcomp",
    "progcomp_alias",
    "promptvars",
    "restricted_shell",
    "shift_verbose",
    "sourcepath",
    "varredir_close",
    "xpg_echo",
];

const ON_AT_START: [&str; 16] = [
    "braceexpand",
    "hashall",
    "interactive-comments",
    "checkwinsize",
    "cmdhist",
    "complete_fullquote",
    "extquote",
    "force_fignore",
    "globasciiranges",
    "globskipdots",
    "hostcomplete",
    "interactive_comments",
    "patsub_replacement",
    "progcomp",
    "promptvars",
    "sourcepath",
];

const COUNT: u8 = (SET.len() + SHOPT.len()) as u8;

impl Setting {
    pub const ALLEXPORT: Setting = Setting::of("allexport");
    pub const BRACEEXPAND: Setting = Setting::of("braceexpand");
    pub const CDABLE_VARS: Setting = Setting::of("cdable_vars");
    pub const CHECKHASH: Setting = Setting::of("checkhash");
    pub const DOTGLOB: Setting = Setting::of("dotglob");
    pub const EMACS: Setting = Setting::of("emacs");
    pub const ERREXIT: Setting = Setting::of("errexit");
    pub const ERRTRACE: Setting = Setting::of("errtrace");
    pub const EXECFAIL: Setting = Setting::of("execfail");
    pub const EXPAND_ALIASES: Setting = Setting::of("expand_aliases");
    pub const EXTDEBUG: Setting = Setting::of("extdebug");
    pub const EXTGLOB: Setting = Setting::of("extglob");
    pub const FAILGLOB: Setting = Setting::of("failglob");
    pub const FUNCTRACE: Setting = Setting::of("functrace");
    pub const GLOBSKIPDOTS: Setting = Setting::of("globskipdots");
    pub const GLOBSTAR: Setting = Setting::of("globstar");
    pub const HASHALL: Setting = Setting::of("hashall");
    pub const HISTORY: Setting = Setting::of("history");
    pub const INHERIT_ERREXIT: Setting = Setting::of("inherit_errexit");
    pub const KEYWORD: Setting = Setting::of("keyword");
    pub const LASTPIPE: Setting = Setting::of("lastpipe");
    pub const LOCALVAR_INHERIT: Setting = Setting::of("localvar_inherit");
    pub const LOGIN_SHELL: Setting = Setting::of("login_shell");
    pub const MONITOR: Setting = Setting::of("monitor");
    pub const NOCASEGLOB: Setting = Setting::of("nocaseglob");
    pub const NOCASEMATCH: Setting = Setting::of("nocasematch");
    pub const NOCLOBBER: Setting = Setting::of("noclobber");
    pub const NOEXEC: Setting = Setting::of("noexec");
    pub const NOGLOB: Setting = Setting::of("noglob");
    pub const NOUNSET: Setting = Setting::of("nounset");
    pub const NULLGLOB: Setting = Setting::of("nullglob");
    pub const ONECMD: Setting = Setting::of("onecmd");
    pub const PATSUB_REPLACEMENT: Setting = Setting::of("patsub_replacement");
    pub const PHYSICAL: Setting = Setting::of("physical");
    pub const PIPEFAIL: Setting = Setting::of("pipefail");
    pub const POSIX: Setting = Setting::of("posix");
    pub const PROMPTVARS: Setting = Setting::of("promptvars");
    pub const SHIFT_VERBOSE: Setting = Setting::of("shift_verbose");
    pub const SOURCEPATH: Setting = Setting::of("sourcepath");
    pub const VARREDIR_CLOSE: Setting = Setting::of("varredir_close");
    pub const VERBOSE: Setting = Setting::of("verbose");
    pub const VI: Setting = Setting::of("vi");
    pub const XPG_ECHO: Setting = Setting::of("xpg_echo");
    pub const XTRACE: Setting = Setting::of("xtrace");
    // These say how the shell was started. They have no names, so no script can set them.
    pub const INTERACTIVE: Setting = Setting(COUNT);
    pub const FROM_STRING: Setting = Setting(COUNT + 1);
    pub const FROM_STDIN: Setting = Setting(COUNT + 2);

    /// For constants: a name that is not in the tables fails to compile.
    const fn of(name: &str) -> Setting {
        let mut index = 0;
        while !Setting(index).name().eq_ignore_ascii_case(name) {
            index += 1;
        }
        Setting(index)
    }

    pub const fn name(self) -> &'static str {
        let index = self.0 as usize;
        if index < SET.len() { SET[index].0 } else { SHOPT[index - SET.len()] }
    }

    /// The options of `set -o`, or those of `shopt`.
    pub fn all(of_set: bool) -> impl Iterator<Item = Setting> {
        if of_set { 0..SET.len() as u8 } else { SET.len() as u8..COUNT }.map(Setting)
    }

    pub fn named(name: &[u8], of_set: bool) -> Option<Setting> {
        Setting::all(of_set).find(|setting| setting.name().as_bytes() == name)
    }

    pub fn lettered(letter: u8) -> Option<Setting> {
        SET.iter().position(|option| option.1 == letter && letter != 0).map(|index| Setting(index as u8))
    }
}

#[derive(Clone, Copy)]
pub struct Options(u128);

impl Default for Options {
    fn default() -> Options {
        const {
            let (mut bits, mut index) = (0, 0);
            while index < ON_AT_START.len() {
                bits |= 1 << Setting::of(ON_AT_START[index]).0;
                index += 1;
            }
            Options(bits)
        }
    }
}

impl Options {
    #[inline]
    pub fn has(self, setting: Setting) -> bool {
        self.0 >> setting.0 & 1 == 1
    }

    pub fn set(&mut self, setting: Setting, on: bool) {
        self.0 = self.0 & !(1 << setting.0) | u128::from(on) << setting.0;
        if setting == Setting::EXTDEBUG {
            self.set(Setting::FUNCTRACE, on);
            self.set(Setting::ERRTRACE, on);
        }
        if on && (setting == Setting::VI || setting == Setting::EMACS) {
            self.set(if setting == Setting::VI { Setting::EMACS } else { Setting::VI }, false);
        }
        if setting == Setting::POSIX && on {
            self.set(Setting::EXPAND_ALIASES, true);
            self.set(Setting::INHERIT_ERREXIT, true);
        }
    }

    /// Takes back the `set -o` options from `saved`.
    pub fn restore(&mut self, saved: Options) {
        let mask = (1 << SET.len()) - 1;
        self.0 = self.0 & !mask | saved.0 & mask;
    }

    /// `$-`.
    pub fn letters(self) -> Vec<u8> {
        let setting = |letter| match letter {
            b'i' => Some(Setting::INTERACTIVE),
            b'c' => Some(Setting::FROM_STRING),
            b's' => Some(Setting::FROM_STDIN),
            _ => Setting::lettered(letter),
        };
        b"abefhikmnptuvxBCEHPTcs"
            .iter()
            .copied()
            .filter(|&letter| setting(letter).is_some_and(|on| self.has(on)))
            .collect()
    }

    /// `SHELLOPTS` or `BASHOPTS`.
    pub fn names(self, of_set: bool) -> Vec<u8> {
        bstr::join(":", Setting::all(of_set).filter(|&setting| self.has(setting)).map(Setting::name))
    }
}
