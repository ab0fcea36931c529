//! The options of `diff`.

use crate::command::{Opt, options};

options! {
    BRIEF = Opt::flag('q', "brief", "say only whether the files differ");
    REPORT_SAME = Opt::flag('s', "report-identical-files", "say when they are the same");
    NORMAL = Opt::flag(Opt::LONG, "normal", "use the normal format (the default)");
    UNIFIED = Opt::flag('u', "", "use the unified format");
    UNIFIED_LINES = Opt::value('U', "", "N", "the same with N lines of context");
    UNIFIED_LONG = Opt::optional(Opt::LONG, "unified", "N", "the same");
    AROUND = Opt::value(Opt::LONG, "around", "N", "the lines of context for -u or -c").or_number();
    CONTEXT = Opt::flag('c', "", "use the context format");
    CONTEXT_LINES = Opt::value('C', "", "N", "the same with N lines of context");
    CONTEXT_LONG = Opt::optional(Opt::LONG, "context", "N", "the same");
    SIDE_BY_SIDE = Opt::flag('y', "side-by-side", "use two columns");
    WIDTH = Opt::value('W', "width", "N", "the width of both columns together (130)");
    LEFT_ONLY = Opt::flag(Opt::LONG, "left-column", "show common lines only on the left");
    NO_COMMON = Opt::flag(Opt::LONG, "suppress-common-lines", "leave common lines out");
    EXPAND_TABS = Opt::flag('t', "expand-tabs", "print spaces in place of tabs");
    ED = Opt::flag('e', "ed", "print a script for ed");
    RCS = Opt::flag('n', "rcs", "use the format of RCS");
    IFDEF = Opt::value('D', "ifdef", "NAME", "print both files as one, with #ifdef NAME around their differences");
    LINE_FORMAT = Opt::value(Opt::LONG, "line-format", "FORMAT", "print each line as FORMAT, with %L, %l or %dn");
    OLD_LINE = Opt::value(Opt::LONG, "old-line-format", "FORMAT", "the same for lines of the first file only");
    NEW_LINE = Opt::value(Opt::LONG, "new-line-format", "FORMAT", "the same for lines of the second file only");
    SAME_LINE = Opt::value(Opt::LONG, "unchanged-line-format", "FORMAT", "the same for common lines");
    CHANGED_GROUP = Opt::value(Opt::LONG, "changed-group-format", "FORMAT", "print each change as FORMAT, with %< and %>");
    OLD_GROUP = Opt::value(Opt::LONG, "old-group-format", "FORMAT", "the same for lines that were only removed");
    NEW_GROUP = Opt::value(Opt::LONG, "new-group-format", "FORMAT", "the same for lines that were only added");
    SAME_GROUP = Opt::value(Opt::LONG, "unchanged-group-format", "FORMAT", "print each common run as FORMAT, with %=");
    FUNCTION = Opt::flag('p', "show-c-function", "name the function that each hunk is in");
    HEADING = Opt::value('F', "show-function-line", "REGEX", "show the latest line that matches");
    LABEL = Opt::value('L', "label", "TEXT", "show TEXT in place of a file's name and time");
    COLOR = Opt::optional(Opt::LONG, "color", "WHEN", "use colour: always, never or auto");
    RECURSIVE = Opt::flag('r', "recursive", "compare the folders within too");
    NO_FOLLOW = Opt::flag(Opt::LONG, "no-dereference", "compare symbolic links themselves");
    NEW_FILE = Opt::flag('N', "new-file", "treat a missing file as empty");
    NEW_FIRST = Opt::flag('P', "unidirectional-new-file", "the same for the first of the two only");
    FIRST_NAME = Opt::value('S', "starting-file", "NAME", "in folders, start at NAME");
    EXCLUDE = Opt::value('x', "exclude", "PATTERN", "leave out names that match");
    EXCLUDE_FROM = Opt::value('X', "exclude-from", "FILE", "read such patterns from FILE");
    FROM_FILE = Opt::value(Opt::LONG, "from-file", "FILE", "compare FILE with every operand");
    TO_FILE = Opt::value(Opt::LONG, "to-file", "FILE", "compare every operand with FILE");
    IGNORE_CASE = Opt::flag('i', "ignore-case", "ignore case");
    IGNORE_SPACE = Opt::flag('w', "ignore-all-space", "ignore white space");
    IGNORE_AMOUNT = Opt::flag('b', "ignore-space-change", "ignore the amount of white space");
    IGNORE_TRAILING = Opt::flag('Z', "ignore-trailing-space", "ignore white space at the ends of lines");
    IGNORE_TABS = Opt::flag('E', "ignore-tab-expansion", "take a tab to be the spaces that it stands for");
    IGNORE_BLANK = Opt::flag('B', "ignore-blank-lines", "ignore changes of blank lines");
    IGNORE_MATCHING = Opt::value('I', "ignore-matching-lines", "REGEX", "ignore changes of lines that match");
    STRIP_CR = Opt::flag(Opt::LONG, "strip-trailing-cr", "drop carriage returns at the ends of lines");
    TEXT = Opt::flag('a', "text", "treat every file as text");
    LARGE_FILES = Opt::flag('H', "speed-large-files", "no effect");
    BINARY = Opt::flag(Opt::LONG, "binary", "keep carriage returns (always so)");
    MINIMAL = Opt::flag('d', "minimal", "look for the fewest changes (the default, up to 4,096 in a row)");
}
