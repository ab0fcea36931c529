//! Fitting a tree to a device that draws only some kinds of node.

use serde_json::Value;

/// What stands in for each kind of node, best first.
const FALLBACKS: [(&str, &[&str]); 8] = [
    ("chart", &["table", "text"]),
    ("calendar", &["table", "text"]),
    ("map", &["media", "text"]),
    ("canvas", &["media", "text"]),
    ("editor", &["input", "text"]),
    ("time", &["text"]),
    ("overlay", &["text"]),
    ("nav", &["view", "text"]),
];

/// A render or a patch as it is sent to a device with these capabilities. With none, it draws everything.
pub fn degrade(mut message: Value, caps: &Value) -> Value {
    let Some(primitives) = caps["primitives"].as_object() else { return message };
    let draws = |kind: &str| primitives.get(kind).is_some_and(|support| support != "unsupported");
    let mut waiting = vec![&mut message];
    while let Some(value) = waiting.pop() {
        if let Some(&(kind, fallbacks)) = FALLBACKS.iter().find(|(kind, _)| value["type"] == *kind && !draws(kind)) {
            match fallbacks.iter().find(|fallback| draws(fallback)) {
                Some(&fallback) => (value["type"], value["props"]["_degradedFrom"]) = (fallback.into(), kind.into()),
                None => value["props"]["_unsupported"] = true.into(),
            }
        }
        for (key, inner) in value.as_object_mut().into_iter().flatten() {
            match (key.as_str(), inner) {
                ("ops" | "children", Value::Array(items)) => waiting.extend(items),
                ("root" | "node", node) => waiting.push(node),
                _ => {}
            }
        }
    }
    message
}
