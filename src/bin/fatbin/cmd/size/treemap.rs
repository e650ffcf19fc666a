//! The page of `size --html`: a tree of file, target, source and kernel, and a script that draws it.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::demangle;
use crate::output::text;

/// Keeps the page small and quick. No screen could show more of one node's children anyway.
const MOST_CHILDREN: usize = 300;
const LONGEST_NAME: usize = 200;

#[derive(Default)]
pub(super) struct Tree {
    root: Node,
    names: Vec<Rc<str>>,
    numbers: HashMap<Rc<str>, u32>,
}

#[derive(Default)]
struct Node {
    size: u64,
    children: HashMap<u32, Node>,
}

impl Tree {
    pub fn add(&mut self, path: &[&str], size: u64) {
        if size == 0 {
            return;
        }
        let mut node = &mut self.root;
        node.size += size;
        for &name in path {
            let number = self.numbers.get(name).copied().unwrap_or_else(|| {
                let (name, number): (Rc<str>, _) = (name.into(), self.names.len() as u32);
                self.names.push(name.clone());
                self.numbers.insert(name, number);
                number
            });
            node = node.children.entry(number).or_default();
            node.size += size;
        }
    }

    pub fn page(&self, title: &str) -> String {
        let mut names: Vec<String> = self
            .names
            .iter()
            .map(|name| {
                if name.starts_with('_') {
                    demangle::shorten(&demangle::full(name), LONGEST_NAME)
                } else {
                    name.to_string()
                }
            })
            .collect();
        names.extend(["(others)".into(), title.into()]);
        let mut tree = String::new();
        self.root.write(names.len() - 1, names.len() - 2, &mut tree);
        let names: Value = json!(
            names
                .iter()
                .map(|name| text::printable(name))
                .collect::<Vec<_>>()
        );
        // Inside a script element, only `<` can end the text.
        let data = format!(
            "{{\"names\":{},\"root\":{tree}}}",
            text::escape_json(&names.to_string(), |c| c == '<')
        );
        include_str!("treemap.html")
            .replace("/*SCRIPT*/", include_str!("treemap.js"))
            .replace("/*DATA*/", &data)
    }
}

impl Node {
    /// Writes `[name, size]` or `[name, size, [children]]`, largest child first.
    fn write(&self, name: usize, others: usize, output: &mut String) {
        *output += &format!("[{name},{}", self.size);
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by_key(|(name, child)| (std::cmp::Reverse(child.size), **name));
        let rest: u64 = children
            .split_off(MOST_CHILDREN.min(children.len()))
            .iter()
            .map(|(_, child)| child.size)
            .sum();
        for (position, (name, child)) in children.iter().enumerate() {
            *output += if position == 0 { ",[" } else { "," };
            child.write(**name as usize, others, output);
        }
        if rest > 0 {
            *output += &format!(",[{others},{rest}]");
        }
        *output += if children.is_empty() { "]" } else { "]]" };
    }
}
