//! The only way that text from a `Report` enters the Markdown.
//!
//! A character is escaped only where it could act as markup, so that names such as `aten::copy_` read the same raw
//! and rendered. Emphasis needs an opening and a closing mark, so a paragraph or cell is escaped in one call.

/// Plain text, such as a name.
pub fn text(text: &str) -> String {
    let mut writer = Writer::default();
    writer.text(text);
    writer.finish()
}

/// Text in which backticks mark names.
pub fn sentence(sentence: &str) -> String {
    let mut writer = Writer::default();
    writer.sentence(sentence);
    writer.finish()
}

/// An attribute value in a marker comment.
pub fn attribute(value: &str) -> String {
    value.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// Lines of code in a fence. Our own code has no backtick, no `<` and no line that starts with `#`. A reopened export
/// may have, and they could close the fence or pass for a marker or a heading with a tool that reads lines.
pub fn fenced(language: &str, code: &str) -> String {
    let line = |line: &str| {
        let line = printable(line).replace(['`', '<'], "\u{fffd}");
        if line.starts_with('#') { format!(" {line}") } else { line }
    };
    format!("```{}\n{}\n```", attribute(language), code.lines().map(line).collect::<Vec<_>>().join("\n"))
}

fn printable(text: &str) -> String {
    let visible = |character: char| match character {
        _ if character.is_whitespace() => ' ',
        // These reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(visible).collect()
}

/// Escapes one paragraph or cell that is made of several parts.
#[derive(Default)]
pub struct Writer {
    output: String,
    /// The paired marks that may have opened a span.
    opened: Vec<char>,
}

impl Writer {
    pub fn text(&mut self, text: &str) {
        self.plain(printable(text).trim());
    }

    /// Adds plain texts, one below the other.
    pub fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        for (index, line) in lines.into_iter().enumerate() {
            if index > 0 {
                self.output.push_str("<br>");
            }
            self.text(line.as_ref());
        }
    }

    pub fn sentence(&mut self, sentence: &str) {
        // An empty name would hide from each other the characters on either side of it.
        let sentence = printable(sentence).replace("``", "");
        let mut rest = sentence.trim();
        while let Some((before, opened)) = rest.split_once('`')
            && let Some((name, after)) = opened.split_once('`')
        {
            self.plain(before);
            self.code(name);
            rest = after;
        }
        self.plain(rest);
    }

    /// Adds a space, and a sentence in brackets.
    pub fn bracketed(&mut self, sentence: &str) {
        self.output.push(' ');
        self.sentence(&format!("({sentence})"));
    }

    pub fn finish(self) -> String {
        self.output
    }

    fn code(&mut self, name: &str) {
        // A code span cannot hold an escape, and parsers of the raw text would take these for our own markup.
        if ["<", "|", "-->", "**", "]("].iter().any(|markup| name.contains(markup)) {
            self.output.push_str("<code>");
            self.plain(name);
            self.output.push_str("</code>");
        } else {
            self.output.extend(["`", name, "`"]);
        }
    }

    fn plain(&mut self, text: &str) {
        let mut at = 0;
        while let Some(character) = text[at..].chars().next() {
            let is_paired = "_*~".contains(character);
            let (before, rest) = text.split_at(at);
            let after = if is_paired { rest.trim_start_matches(character) } else { &rest[character.len_utf8()..] };
            let run = &rest[..rest.len() - after.len()];
            at += run.len();
            if let Some(entity) = entity(before, character, after) {
                self.output.push_str(entity);
            } else if (self.output.is_empty() && opens_block(character, after))
                || (is_paired && self.closes_span(before, character, after))
                || is_inline_markup(before, character, after)
            {
                self.output.extend(run.chars().flat_map(|character| ['\\', character]));
            } else {
                self.output.push_str(run);
            }
        }
    }

    /// Also notes a mark that may open one. The ends of the text count as punctuation, since a tag may be next.
    fn closes_span(&mut self, before: &str, mark: char, after: &str) -> bool {
        let in_word = |neighbour: char| mark == '_' && neighbour.is_alphanumeric();
        let is_open = self.opened.contains(&mark);
        if !is_open && !after.starts_with(' ') && !before.ends_with(in_word) {
            self.opened.push(mark);
        }
        is_open && !before.ends_with(' ') && !after.starts_with(in_word)
    }
}

fn entity(before: &str, character: char, after: &str) -> Option<&'static str> {
    let looks_like_entity = || after.trim_start_matches(|c: char| c.is_ascii_alphanumeric()).starts_with(';');
    match character {
        '<' => Some("&lt;"),
        '>' if !before.ends_with('-') || before.ends_with("--") => Some("&gt;"),
        '|' => Some("&#124;"),
        '&' if after.starts_with('#') || looks_like_entity() => Some("&amp;"),
        // A spreadsheet would take it for a formula.
        '=' if before.is_empty() => Some("&#61;"),
        _ => None,
    }
}

/// Whether this character, first on a line, would start a list, rule, fence or link definition.
fn opens_block(character: char, after: &str) -> bool {
    match character {
        '-' | '+' | '*' | '_' => !after.starts_with(char::is_alphanumeric),
        '~' => true,
        '[' => !after
            .split_once("] ")
            .is_some_and(|(label, _)| label.len() > 1 && label.bytes().all(|byte| byte.is_ascii_uppercase())),
        _ => false,
    }
}

fn is_inline_markup(before: &str, character: char, after: &str) -> bool {
    let is_list_number = || (1..10).contains(&before.len()) && before.bytes().all(|byte| byte.is_ascii_digit());
    match character {
        '`' | '$' => true,
        '\\' => after.is_empty() || after.starts_with(|next: char| next.is_ascii_punctuation()),
        '(' => before.ends_with(']'),
        '#' => (before.is_empty() || before.ends_with(' ')) && !after.starts_with(char::is_alphanumeric),
        // Bare addresses become links.
        ':' => after.starts_with("//"),
        '.' if before.ends_with("www") => true,
        '.' | ')' => (after.is_empty() || after.starts_with(' ')) && is_list_number(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_names_are_left_alone() {
        for name in [
            "aten::_softmax",
            "aten::copy_",
            "_C::rms_norm",
            "torch/nn/modules/linear.py(124): forward",
            r"C:\models\net.py",
            "Memcpy HtoD (Pageable -> Device)",
            "(8944,1024) bf16",
            "ProfilerStep#6 [up] 2 * 3 & x=1",
            "[ANOMALY] cudaGraphLaunch->gemm",
            "-3.5 ms",
        ] {
            assert_eq!(text(name), name);
        }
    }

    #[test]
    fn markup_becomes_text() {
        for (hostile, escaped) in [
            ("<img src=x onerror=f()>", "&lt;img src=x onerror=f()&gt;"),
            ("a|b --> c", "a&#124;b --&gt; c"),
            ("a\r\n## b\u{2028}c\u{1b}[0m\u{202e}", "a  \\## b c\u{fffd}[0m\u{fffd}"),
            ("=SUM(A1)", "&#61;SUM(A1)"),
            ("![a](//b) http://c www.d", r"![a]\(//b) http\://c www\.d"),
            ("[a]: b", r"\[a]: b"),
            ("aten::_foreach_add_", r"aten::_foreach_add\_"),
            ("x **a** ~~b~~ $c$ `d`", r"x **a\*\* ~~b\~\~ \$c\$ \`d\`"),
            ("&lt; &#60;", "&amp;lt; &amp;#60;"),
            (r"a\|b\", r"a\\&#124;b\\"),
            ("---", r"\---"),
            ("    1. a", r"1\. a"),
        ] {
            assert_eq!(text(hostile), escaped);
        }
    }

    #[test]
    fn emphasis_cannot_span_the_parts_of_a_cell_or_sentence() {
        let mut cell = Writer::default();
        cell.lines(["aten::_softmax", "aten::copy_"]);
        cell.bracketed("add_");
        assert_eq!(cell.finish(), r"aten::_softmax<br>aten::copy\_ (add\_)");
        assert_eq!(sentence("_a `b` c_"), r"_a `b` c\_");
    }

    #[test]
    fn a_name_is_a_code_span_unless_it_holds_markup() {
        assert_eq!(sentence("Call `aten::_foreach_add_` less."), "Call `aten::_foreach_add_` less.");
        assert_eq!(sentence("In `f<a|b>`."), "In <code>f&lt;a&#124;b&gt;</code>.");
        assert_eq!(sentence("`a`<b>`"), r"`a`&lt;b&gt;\`");
        assert_eq!(sentence("a [b]``(c)"), r"a [b]\(c)");
        assert_eq!(sentence(&crate::text::whole_code("a`b")), "`a'b`");
        assert_eq!(attribute("a b-->"), "a_b___");
    }
}
