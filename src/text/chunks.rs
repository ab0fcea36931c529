//! The named parts of a file: the functions and types of source code, and the sections of Markdown.

use std::ops::Range;

use bstr::ByteSlice;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// A named part of a file.
pub struct Chunk {
    /// Its name, which no other part of the file has: `total`, `Order.total`, `getting-started`.
    pub name: String,
    /// Its bytes.
    pub range: Range<usize>,
}

/// The parts of the file at `path`, in order. A file of no known language has none.
pub fn chunks(path: &[u8], text: &[u8]) -> Vec<Chunk> {
    let extension = path.rsplit_once_str(".").map(|(_, extension)| extension.to_ascii_lowercase()).unwrap_or_default();
    let mut found = match extension.as_slice() {
        b"md" | b"markdown" | b"mdx" => sections(text),
        #[cfg(feature = "chunk")]
        other => code::definitions(other, text),
        #[cfg(not(feature = "chunk"))]
        _ => Vec::new(),
    };
    let mut uses = foldhash::HashMap::<String, usize>::default();
    for chunk in &mut found {
        let count = uses.entry(chunk.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            chunk.name += &format!("~{count}");
        }
    }
    found
}

/// A heading as the name of its section.
pub fn slug(heading: &str) -> String {
    let words: Vec<&str> =
        heading.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "section".to_owned() } else { words.join("-").to_lowercase() }
}

/// Each runs from its heading to the next of the same level or a higher one.
fn sections(text: &[u8]) -> Vec<Chunk> {
    // Offsets must stay those of the bytes, so what is not UTF-8 is replaced byte for byte.
    let skipped = if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let valid: String =
        text[skipped..].utf8_chunks().flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]]).collect();
    let (mut headings, mut title) = (Vec::new(), None::<String>);
    for (event, range) in Parser::new_ext(&valid, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => title = Some(String::new()),
            Event::Text(words) | Event::Code(words) => title.iter_mut().for_each(|title| *title += &words),
            Event::End(TagEnd::Heading(level)) => {
                headings.push((level, skipped + range.start, title.take().unwrap_or_default()))
            }
            _ => {}
        }
    }
    let section = |(index, (level, start, title)): (usize, &(_, usize, String))| {
        let end = headings[index + 1..].iter().find(|next| next.0 <= *level).map_or(text.len(), |next| next.1);
        Chunk { name: slug(title), range: *start..end }
    };
    headings.iter().enumerate().map(section).collect()
}

#[cfg(feature = "chunk")]
mod code {
    use bstr::ByteSlice;
    use tree_sitter::{Node, Parser};

    use super::Chunk;

    const FUNCTIONS: [&str; 6] = [
        "function_item",
        "function_definition",
        "function_declaration",
        "generator_function_declaration",
        "method_definition",
        "method_declaration",
    ];
    const TYPES: [&str; 12] = [
        "struct_item",
        "enum_item",
        "union_item",
        "trait_item",
        "type_item",
        "class_definition",
        "class_declaration",
        "abstract_class_declaration",
        "interface_declaration",
        "enum_declaration",
        "type_alias_declaration",
        "type_spec",
    ];
    /// Nodes that belong to the definition inside them.
    const WRAPPERS: [&str; 5] =
        ["decorated_definition", "export_statement", "lexical_declaration", "variable_declaration", "type_declaration"];
    /// Nodes that belong to the definition after them.
    const PREAMBLES: [&str; 4] = ["attribute_item", "line_comment", "comment", "decorator"];

    pub fn definitions(extension: &[u8], text: &[u8]) -> Vec<Chunk> {
        let language = match extension {
            b"rs" => tree_sitter_rust::LANGUAGE,
            b"py" => tree_sitter_python::LANGUAGE,
            b"js" | b"jsx" | b"mjs" | b"cjs" => tree_sitter_javascript::LANGUAGE,
            b"ts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            b"tsx" => tree_sitter_typescript::LANGUAGE_TSX,
            b"go" => tree_sitter_go::LANGUAGE,
            _ => return Vec::new(),
        };
        let mut parser = Parser::new();
        let Some(tree) = parser.set_language(&language.into()).ok().and_then(|()| parser.parse(text, None)) else {
            return Vec::new();
        };
        let (mut found, mut pending) = (Vec::new(), vec![(tree.root_node(), String::new())]);
        while let Some((node, mut owner)) = pending.pop() {
            let field = |name| {
                node.child_by_field_name(name).map(|child| text[child.byte_range()].to_str_lossy().replace('/', "_"))
            };
            let holds_function = node
                .child_by_field_name("value")
                .is_some_and(|value| matches!(value.kind(), "arrow_function" | "function_expression"));
            let is_function = FUNCTIONS.contains(&node.kind()) || holds_function;
            if let Some(name) = field("name").filter(|_| is_function || TYPES.contains(&node.kind())) {
                let name = format!(
                    "{owner}{}{name}",
                    field("receiver").map(|receiver| type_name(&receiver)).unwrap_or_default()
                );
                owner = format!("{name}.");
                found.push(Chunk { name, range: extent(node, text) });
            } else if node.kind() == "impl_item" {
                owner += &type_name(&field("type").unwrap_or_default());
            }
            if !is_function {
                let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
                pending.extend(children.into_iter().rev().map(|child| (child, owner.clone())));
            }
        }
        found
    }

    /// `Order.` from `Order<T>` or from `(o *Order)`.
    fn type_name(text: &str) -> String {
        let plain = text.split(['<', '[']).next().unwrap_or(text);
        format!(
            "{}.",
            plain.rsplit(|c: char| !c.is_alphanumeric() && c != '_').find(|word| !word.is_empty()).unwrap_or_default()
        )
    }

    /// Whole lines, with the comments and attributes just above.
    fn extent(mut node: Node, text: &[u8]) -> std::ops::Range<usize> {
        while let Some(wrapper) = node.parent().filter(|parent| {
            WRAPPERS.contains(&parent.kind()) && (parent.named_child_count() == 1 || parent.kind() == WRAPPERS[0])
        }) {
            node = wrapper;
        }
        let end = node.end_byte().saturating_sub(1);
        while let Some(above) = node.prev_named_sibling().filter(|above| {
            PREAMBLES.contains(&above.kind()) && above.end_position().row + 1 >= node.start_position().row
        }) {
            node = above;
        }
        text[..node.start_byte()].rfind_byte(b'\n').map_or(0, |at| at + 1)
            ..text[end..].find_byte(b'\n').map_or(text.len(), |at| end + at + 1)
    }
}
