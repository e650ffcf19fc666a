//! The page of `size --html`: a tree of file, target, source and kernel, and a script that draws
//! it.

use std::collections::HashMap;

use fatbinkit::demangle;
use fatbinkit::size::Node;
use serde_json::{Value, json};

use super::{escape, fit};

/// Keeps the page small and quick. No screen could show more of one node's children anyway.
const MOST_CHILDREN: usize = 300;
const LONGEST_NAME: usize = 200;

pub fn page(root: &Node, title: &str) -> String {
    let mut names = Names::default();
    let root = names.encode(title, root);
    let data = json!({ "names": names.shown, "root": root });
    // Inside a script element, only `<` can end the text.
    let data = data.to_string().replace('<', "\\u003c");
    let template = include_str!("treemap.html").replace("/*SCRIPT*/", include_str!("treemap.js"));
    template.replace("/*DATA*/", &data)
}

/// A kernel appears under every target, so nodes refer to their names by number.
#[derive(Default)]
struct Names<'a> {
    shown: Vec<String>,
    numbers: HashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn number(&mut self, name: &'a str) -> usize {
        *self.numbers.entry(name).or_insert_with(|| {
            let is_mangled = name.starts_with('_');
            let readable = if is_mangled {
                fit::cpp_name(&demangle::full(name), LONGEST_NAME)
            } else {
                name.to_owned()
            };
            self.shown.push(escape::printable(&readable).into_owned());
            self.shown.len() - 1
        })
    }

    /// `[name, size]` or `[name, size, [children]]`, largest child first.
    fn encode(&mut self, name: &'a str, node: &'a Node) -> Value {
        let mut children = node.children();
        if children.is_empty() {
            return json!([self.number(name), node.size()]);
        }
        let rest = children.split_off(MOST_CHILDREN.min(children.len()));
        let mut encoded: Vec<_> = children
            .into_iter()
            .map(|(name, child)| self.encode(name, child))
            .collect();
        if !rest.is_empty() {
            let size: u64 = rest.iter().map(|(_, child)| child.size()).sum();
            encoded.push(json!([self.number("(others)"), size]));
        }
        Value::Array(vec![
            self.number(name).into(),
            node.size().into(),
            encoded.into(),
        ])
    }
}
