//! A C++ kernel's name as a template and its arguments, the same whichever profiler demangled it.

use crate::text::demangled;

/// Nsight Systems writes these casts before a template's numbers.
const CASTS: [&str; 4] = ["(int)", "(unsigned int)", "(unsigned long)", "(bool)"];

/// Demangles a name, and removes what only some demanglers write.
pub fn normalised(kernel: &str) -> String {
    let mut name = demangled(kernel).into_owned();
    for noise in CASTS.into_iter().chain(["(anonymous namespace)::", "<unnamed>::"]) {
        name = name.replace(noise, "");
    }
    name
}

/// A template's own name, without namespaces, and its arguments.
pub struct Template<'a> {
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
}

impl<'a> Template<'a> {
    /// Reads the first template in `text`. Gives `None` if there is none, or if the text ends inside its arguments.
    pub fn first_in(text: &'a str) -> Option<Self> {
        let (path, rest) = text.split_once('<')?;
        Some(Self { name: path.rsplit([':', ' ']).next()?, arguments: list(rest)? })
    }

    pub fn number(&self, position: usize) -> Option<u64> {
        self.arguments.get(position)?.trim_end_matches(['u', 'l']).parse().ok()
    }

    pub fn flag(&self, position: usize) -> Option<bool> {
        Some(matches!(*self.arguments.get(position)?, "true" | "1"))
    }
}

/// Splits the text after an opening bracket at its own commas, up to the bracket that closes it.
pub fn list(text: &str) -> Option<Vec<&str>> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, letter) in text.char_indices() {
        match letter {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' if depth > 0 => depth -= 1,
            '>' | ')' | ',' if depth == 0 => {
                items.push(text[start..at].trim());
                start = at + 1;
                if letter != ',' {
                    items.retain(|item| !item.is_empty());
                    return Some(items);
                }
            }
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outer_commas_divide() {
        let name =
            normalised("void at::loop<(int)4, f(a, b)::[lambda(float, bool) (instance 1)], Array<char *, 3>>(int)");
        let template = Template::first_in(&name).unwrap();
        assert_eq!((template.name, template.number(0)), ("loop", Some(4)));
        assert_eq!(template.arguments[1..], ["f(a, b)::[lambda(float, bool) (instance 1)]", "Array<char *, 3>"]);
        assert!(Template::first_in("loop<4, Cut<float").is_none());
    }
}
