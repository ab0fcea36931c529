//! One page of a feed, as items.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::error::{Error, Result};

/// How many characters of a title go in a name.
const MAX_STEM: usize = 60;

/// Where a JSON reply has things, as dotted paths.
pub struct Fields {
    pub items: Option<String>,
    pub name: Option<String>,
    pub id: Option<String>,
}

pub struct Item {
    /// With none, it is known by its position.
    pub identity: Option<String>,
    pub stem: Option<String>,
    pub extension: &'static str,
    pub time: Option<Timestamp>,
    pub contents: Arc<Vec<u8>>,
}

/// The items of a page, and its link to the next.
pub fn page(body: &[u8], fields: &Fields) -> Result<(Vec<Item>, Option<String>)> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
    if !body.starts_with(b"{") && !body.starts_with(b"[") {
        return syndicated(body);
    }
    let json: Value = serde_json::from_slice(body).map_err(senseless)?;
    let is_json_feed = json["version"].as_str().is_some_and(|version| version.contains("jsonfeed.org"));
    let items = if is_json_feed && fields.items.is_none() { syndicated(body)?.0 } else { listed(&json, fields)? };
    let is_link = |next: &&str| next.starts_with(['/', '?']) || next.starts_with("http");
    let next = ["/next_url", "/next", "/links/next"].iter().find_map(|key| json.pointer(key)?.as_str().filter(is_link));
    Ok((items, next.map(String::from)))
}

fn senseless(cause: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the reply is not a whole feed: {cause}"))
}

fn slug(title: &str) -> String {
    let words: Vec<&str> = title.split(|letter: char| !letter.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let slug: String = words.join("-").to_lowercase().chars().take(MAX_STEM).collect();
    if slug.is_empty() { "untitled".to_owned() } else { slug.trim_end_matches('-').to_owned() }
}

fn syndicated(body: &[u8]) -> Result<(Vec<Item>, Option<String>)> {
    // The parser's own stand-in for a missing id can be random.
    let parser = feed_rs::parser::Builder::new().id_generator(|_, _, _| String::new()).sanitize_content(false).build();
    let feed = parser.parse(body).map_err(senseless)?;
    let next = feed.links.into_iter().find(|link| link.rel.as_deref() == Some("next")).map(|link| link.href);
    Ok((feed.entries.into_iter().map(entry).collect(), next))
}

fn entry(entry: feed_rs::model::Entry) -> Item {
    let title = entry.title.map(|title| title.content).unwrap_or_default();
    let title = Vec::from_iter(title.split_whitespace()).join(" ");
    let own = entry.links.iter().find(|link| link.rel.as_deref().is_none_or(|rel| rel == "alternate"));
    let link = own.or(entry.links.first()).map_or("", |link| link.href.as_str());
    let time = entry.published.or(entry.updated).and_then(|time| Timestamp::from_second(time.timestamp()).ok());
    let body = entry.content.and_then(|content| content.body).or(entry.summary.map(|summary| summary.content));
    let date = time.map(|time| time.to_string()).unwrap_or_default();
    let headers = [("Title", title.as_str()), ("Link", link), ("Date", &date)].into_iter();
    let headers: String =
        headers.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\n")).collect();
    Item {
        identity: [entry.id.as_str(), link, &title].into_iter().find(|text| !text.is_empty()).map(String::from),
        stem: Some(slug(&title)),
        extension: "txt",
        time,
        contents: Arc::new(format!("{headers}\n{}\n", body.unwrap_or_default().trim()).into_bytes()),
    }
}

fn field<'a>(json: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(json, |json, key| json.get(key)).filter(|value| !value.is_null())
}

fn listed(json: &Value, fields: &Fields) -> Result<Vec<Item>> {
    let only_list = || {
        let mut lists = json.as_object()?.values().filter_map(Value::as_array);
        lists.next().filter(|_| lists.next().is_none())
    };
    let list = match &fields.items {
        Some(path) => field(json, path).and_then(Value::as_array),
        None => json.as_array().or_else(only_list),
    };
    let list = list.ok_or_else(|| {
        Error::invalid("cannot tell where the reply has its list").hint("set items, such as items = \"data.posts\"")
    })?;
    let item = |element: &Value| {
        let text = |path: &Option<String>| {
            let value = field(element, path.as_deref()?)?;
            Some(value.as_str().map_or_else(|| value.to_string(), String::from))
        };
        Item {
            identity: text(&fields.id).or_else(|| text(&fields.name)),
            stem: text(&fields.name).or_else(|| text(&fields.id)).map(|name| slug(&name)),
            extension: "json",
            time: None,
            contents: Arc::new(format!("{element:#}\n").into_bytes()),
        }
    };
    Ok(list.iter().map(item).collect())
}
