//! YAML, with anchors, merge keys and several documents.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::flatten::{Flattener, check_depth, too_deep};
use super::{Document, Malformed};

/// How many nodes all the aliases of a file may stand for.
const MAX_ALIASED_NODES: usize = 100_000;
/// A long text counts as several nodes.
const BYTES_IN_A_NODE: usize = 64;
const MERGE_KEY: &str = "<<";

pub(super) fn parse(text: &str) -> Result<Vec<Document>, Malformed> {
    let mut reader = Reader { parser: Parser::new_from_str(text), anchors: HashMap::new(), aliased: 0 };
    let mut flat = Flattener::default();
    let mut documents = Vec::new();
    loop {
        match reader.event()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (Event::DocumentStart(_), _) => {
                let Some(root) = reader.node(0)? else { continue };
                match &root.shape {
                    Shape::Mapping(_) => walk(&root, root.line, &mut flat)?,
                    Shape::Scalar(text) if text.is_empty() => {}
                    _ => {
                        return Err(Malformed::at(
                            root.line,
                            "expected `key: value` lines, with a blank after the colon",
                        ));
                    }
                }
                documents.push(flat.take_document());
            }
            _ => {}
        }
    }
}

struct Node {
    shape: Shape,
    line: usize,
    /// The count of nodes with every alias written out, known without doing so.
    weight: usize,
}

enum Shape {
    Scalar(Rc<str>),
    Sequence(Vec<Rc<Node>>),
    Mapping(Vec<Member>),
}

#[derive(Clone)]
struct Member {
    key: Rc<str>,
    line: usize,
    value: Rc<Node>,
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Rc<Node>>,
    aliased: usize,
}

impl<'a> Reader<'a> {
    fn event(&mut self) -> Result<(Event<'a>, usize), Malformed> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => {
                let reason = match error.info() {
                    "recursion limit exceeded" => too_deep(),
                    info if info.starts_with("unexpected character") => {
                        "not valid YAML: put quotes around a value that starts with @, % or `".to_owned()
                    }
                    info => format!("not valid YAML: {info}"),
                };
                Err(Malformed::at(error.marker().line(), reason))
            }
            None => Ok((Event::StreamEnd, 0)),
        }
    }

    /// The next node, or `None` at the end of the collection around it.
    fn node(&mut self, depth: usize) -> Result<Option<Rc<Node>>, Malformed> {
        let (event, line) = self.event()?;
        check_depth(depth, line)?;
        let (shape, anchor, below) = match event {
            Event::Alias(anchor) => return self.alias(anchor, line).map(Some),
            Event::Scalar(text, style, anchor, _) => {
                let null = style == ScalarStyle::Plain && matches!(&*text, "~" | "null" | "Null" | "NULL");
                (Shape::Scalar(if null { "" } else { &text }.into()), anchor, text.len() / BYTES_IN_A_NODE)
            }
            Event::SequenceStart(anchor, _) => {
                let items = self.children(depth)?;
                let below = weight(&items);
                (Shape::Sequence(items), anchor, below)
            }
            Event::MappingStart(anchor, _) => {
                let children = self.children(depth)?;
                (Shape::Mapping(members(&children)?), anchor, weight(&children))
            }
            _ => return Ok(None),
        };
        let node = Rc::new(Node { shape, line, weight: below + 1 });
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn children(&mut self, depth: usize) -> Result<Vec<Rc<Node>>, Malformed> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn alias(&mut self, anchor: usize, line: usize) -> Result<Rc<Node>, Malformed> {
        let node =
            self.anchors.get(&anchor).ok_or_else(|| Malformed::at(line, "an alias stands inside its own anchor"))?;
        self.aliased += node.weight;
        if self.aliased > MAX_ALIASED_NODES {
            return Err(Malformed::at(line, format!("its aliases expand past the limit of {MAX_ALIASED_NODES} nodes")));
        }
        Ok(node.clone())
    }
}

fn weight(nodes: &[Rc<Node>]) -> usize {
    nodes.iter().map(|node| node.weight).sum()
}

/// Pairs up keys and values. A mapping's own keys win over merged ones, and earlier merges over later.
fn members(children: &[Rc<Node>]) -> Result<Vec<Member>, Malformed> {
    let mut own = Vec::new();
    let mut merged = Vec::new();
    let mut lines = HashMap::new();
    for [key, value] in children.as_chunks().0 {
        // A list or mapping as a key, as in a template's `{{ name }}`, spells no setting.
        let Shape::Scalar(text) = &key.shape else { continue };
        if &**text == MERGE_KEY {
            collect_merged(value, &mut merged)?;
        } else if let Some(first) = lines.insert(text.clone(), key.line) {
            return Err(Malformed::at(key.line, format!("repeats the key of line {first}; keep one of them")));
        } else {
            own.push(Member { key: text.clone(), line: key.line, value: value.clone() });
        }
    }
    let mut taken: HashSet<_> = lines.into_keys().collect();
    merged.retain(|member| taken.insert(member.key.clone()));
    merged.append(&mut own);
    Ok(merged)
}

fn collect_merged(source: &Rc<Node>, merged: &mut Vec<Member>) -> Result<(), Malformed> {
    let sources = match &source.shape {
        Shape::Sequence(items) => items,
        _ => std::slice::from_ref(source),
    };
    for source in sources {
        let Shape::Mapping(members) = &source.shape else {
            return Err(Malformed::at(source.line, "`<<` takes a mapping or a list of mappings"));
        };
        merged.extend_from_slice(members);
    }
    Ok(())
}

fn walk(node: &Node, line: usize, flat: &mut Flattener) -> Result<(), Malformed> {
    match &node.shape {
        Shape::Scalar(text) => flat.value(text, line),
        Shape::Sequence(items) if !items.is_empty() => items.iter().enumerate().try_for_each(|(index, item)| {
            flat.under(&index.to_string(), item.line, |flat| walk(item, item.line, flat))
        }),
        Shape::Mapping(members) if !members.is_empty() => members
            .iter()
            .try_for_each(|member| flat.under(&member.key, member.line, |flat| walk(&member.value, member.line, flat))),
        _ => flat.value("", line),
    }
}
