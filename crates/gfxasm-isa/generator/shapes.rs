//! `shapes/*.tbl`: named lists of words with parameters, which expand to the operand lists of forms.

use crate::class::Class;
use crate::source::{self, Line};
use std::collections::HashMap;

/// Each definition's lines, the first without its head.
pub struct Shapes(HashMap<String, Vec<Line>>);

impl Shapes {
    pub fn read() -> Self {
        let mut shapes = HashMap::new();
        for block in source::blocks(&source::read_folder("shapes")) {
            let (head, mut body) = (&block[0], block.to_vec());
            if head.word(0) != "define" {
                head.fail("expected `define`");
            }
            let name = head.word(1).to_owned();
            body[0].words.drain(..2);
            if shapes.insert(name, body).is_some() {
                head.fail("this name is defined already");
            }
        }
        Self(shapes)
    }

    /// Replaces every `@name(arguments)` among the words, and drops those whose condition fails.
    pub fn expand(&self, class: Class, line: &Line, text: &str, out: &mut Vec<String>) {
        for word in class.select(line, text.split(' ')) {
            let Some(call) = word.strip_prefix('@') else {
                out.push(word.into());
                continue;
            };
            let (name, arguments) = source::call(call);
            for part in self.0.get(name).unwrap_or_else(|| line.fail(format!("`{name}` is not defined"))) {
                let mut text = part.words.join(" ");
                for number in 1..=8 {
                    let parameter = ["$1", "$2", "$3", "$4", "$5", "$6", "$7", "$8"][number - 1];
                    if text.contains(parameter) {
                        text = text.replace(parameter, arguments.get(number - 1).unwrap_or(&""));
                    }
                }
                self.expand(class, part, &text, out);
            }
        }
    }

    /// The same for the comma-separated options of an operand.
    pub fn expand_options(&self, class: Class, line: &Line, options: &[&str], out: &mut Vec<String>) {
        for option in options.iter().filter_map(|option| class.admit(line, option)) {
            if option.starts_with('@') {
                let mut words = Vec::new();
                self.expand_one_list(class, line, option, &mut words);
                self.expand_options(class, line, &words.iter().map(String::as_str).collect::<Vec<_>>(), out);
            } else if !option.is_empty() {
                out.push(option.into());
            }
        }
    }

    fn expand_one_list(&self, class: Class, line: &Line, call: &str, out: &mut Vec<String>) {
        let mut words = Vec::new();
        self.expand(class, line, call, &mut words);
        out.extend(words.iter().flat_map(|word| source::split_arguments(word)).map(String::from));
    }
}
